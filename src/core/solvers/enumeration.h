#ifndef DETPICK_SOLVERS_ENUMERATION_H
#define DETPICK_SOLVERS_ENUMERATION_H

#include "core/solvers/problem.h"

namespace detpick {

// If a blocked problem has few designs, replaces `best` by the best of them all. With a handful of
// candidates, most exchanges are forbidden or singular, and no search can be relied on.
void enumerate_small_blocks(Problem problem, Design& best, Context& context);

}  // namespace detpick

#endif
