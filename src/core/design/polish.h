#ifndef DETPICK_DESIGN_POLISH_H
#define DETPICK_DESIGN_POLISH_H

#include "core/design/scanner.h"
#include "core/design/shortlist.h"

namespace detpick {

// The final check: tries every row of x against a design, and takes the swaps that help.
class Polisher {
 public:
  // A pass over the rows that costs more than `budget` is repeated only while it pays.
  Polisher(Problem& problem, Scanner& scanner, double budget, Context& context)
      : problem_(problem), scanner_(scanner), context_(context), budget_(budget) {}

  // `goal` is a loss that cannot be beaten. `everything` is a shortlist that holds all usable rows,
  // or null if there is none.
  void polish(Design& design, double goal, const Shortlist* everything);

  double bound = -kInfinity;  // the best certificate taken at a design itself
  Indices contenders;         // the rows that last came closest to entering

 private:
  bool find_contenders(const Design& design, bool screen);
  void measure(Design& design);

  Problem& problem_;
  Scanner& scanner_;
  Context& context_;
  const double budget_;
  double pass_work_ = 0;
  Random random_ = context_.random(3);
};

}  // namespace detpick

#endif
