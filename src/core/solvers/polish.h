#ifndef DETPICK_SOLVERS_POLISH_H
#define DETPICK_SOLVERS_POLISH_H

#include "core/solvers/shortlist.h"

namespace detpick {

// The final check: tries every candidate against a design, and takes the exchanges that help.
class Polisher {
 public:
  // Once passes over the candidates have cost `budget`, they go on only while they pay.
  Polisher(Problem& problem, double budget, Context& context)
      : problem_(problem), context_(context), budget_(budget) {}

  // `goal` is a loss that cannot be beaten. `everything` is a shortlist that holds all usable
  // candidates, or null if there is none.
  Design polish(const Indices& start, double goal, const Shortlist* everything);

  double bound = -kInfinity;  // the best certificate taken at a design itself
  Indices contenders;         // the candidates that last came closest to entering

 private:
  bool find_contenders(const Indices& design, double goal, bool screen);
  Vector best_gains(const Indices& entering, const Indices& leaving, const Tally& tally,
                    const Sensitivity& at) const;

  Problem& problem_;
  Context& context_;
  const double budget_;
  double pass_work_ = 0, spent_ = 0;  // of the last pass's trials, and of all passes so far
  Random random_ = context_.random(3);
};

}  // namespace detpick

#endif
