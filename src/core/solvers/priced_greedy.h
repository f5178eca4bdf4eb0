#ifndef DETPICK_SOLVERS_PRICED_GREEDY_H
#define DETPICK_SOLVERS_PRICED_GREEDY_H

#include "core/solvers/relaxation.h"
#include "core/solvers/shortlist.h"

// Greedy designs under a budget or crossing quotas, where a pick is ranked by its gain over its
// price in the relaxed optimum. With a budget alone, that is gain per cost.

namespace detpick {

// The idle run's point, or kNone.
Index idle_point(const Shortlist& shortlist);

// Each point's positive price, with a mean of about one. Empty under nested quotas, where gain
// alone is the right ranking.
Vector point_prices(const Shortlist& shortlist, const Relaxation& relaxation);

// greedy_search() for any feasible set. Where greedy picks end in a dead end, it completes cheap
// candidates that span the model by integer programming.
Design priced_greedy_search(Problem problem, const Relaxation& relaxation, Context& context);

// Candidates that have feasible weights together, some of them outside the span of these runs. None
// if no weights leave that span.
Indices beyond_span(const Problem& problem, const Matrix& runs, Context& context);

}  // namespace detpick

#endif
