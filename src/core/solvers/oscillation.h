#ifndef DETPICK_SOLVERS_OSCILLATION_H
#define DETPICK_SOLVERS_OSCILLATION_H

#include "core/solvers/shortlist.h"

namespace detpick {

// Strategic oscillation: a tabu walk that may break linear limits, at fines which rise while a
// limit is broken and fall while all hold. Single exchanges cannot change the counts of cells under
// exact margins, nor save on one run to spend on another.
//
// `prices` are from point_prices(). It replaces `runs` with the best feasible design seen, and
// returns the work spent, which stays near `most_work` at most.
double oscillate(const Shortlist& shortlist, const Objective& objective, const Vector& prices,
                 double most_work, Runs& runs, Random& random, Context& context);

}  // namespace detpick

#endif
