#ifndef DETPICK_SOLVERS_EXCHANGE_H
#define DETPICK_SOLVERS_EXCHANGE_H

#include <optional>

#include "core/solvers/relaxation.h"

namespace detpick {

// The work of a search at effort 1.
double standard_work(const Problem& problem);
// How closely to solve a relaxation that is only rounded.
Accuracy accuracy_for_rounding(const Problem& problem, std::optional<double> early_gap = {});

// Rounds the relaxation, and improves the result by iterated tabu search and a final check of all
// candidates. The design is no worse than `start`, and is empty if none was found. It may raise the
// relaxation's bound.
Design exchange_search(Problem problem, Relaxation& relaxation, const Indices& start,
                       Context& context);

}  // namespace detpick

#endif
