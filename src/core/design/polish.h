#ifndef DETPICK_DESIGN_POLISH_H
#define DETPICK_DESIGN_POLISH_H

#include "core/design/chain.h"
#include "core/design/scanner.h"

namespace detpick {

struct Polished {
  double bound = -kInfinity;  // the certificate taken at the design itself
  Indices contenders;         // the rows that came closest to entering
  double work = 0;
};

// The final check: tries every row of x against the design, and takes the swaps that help. It stops
// when none does, or when a pass costs more than `budget` and closes little of the gap to `bound`.
Polished polish(Problem& problem, Design& design, double bound, double budget, Scanner& scanner,
                Context& context);

}  // namespace detpick

#endif
