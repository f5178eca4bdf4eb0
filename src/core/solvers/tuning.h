#ifndef DETPICK_SOLVERS_TUNING_H
#define DETPICK_SOLVERS_TUNING_H

#include "core/linalg/types.h"

// The solvers' tuning constants. Check a change with bench/corpus.R. "Work" is in nanoseconds,
// roughly, and is counted and not timed, so that results repeat.

namespace detpick::tuning {

// Differences in the loss.
constexpr double kOptimalGap = 1e-6;   // a design this close to its bound is called optimal
constexpr double kTie = 1e-10;         // designs this close are equally good
constexpr double kProvableGap = 1e-4;  // further off, a design's own certificate seldom helps
constexpr double kSmallGap = 1e-2;     // below this there is little to find, and the search shrinks

// The relaxation.
constexpr double kRelaxedRidge = 1e-11;  // per pick, under weights that may be singular
constexpr Index kMostInterior = 3000;    // candidates: a Newton step costs their cube
constexpr int kIdleRounds = 8;           // without gain, before round-off is blamed for the gap

// The exchange search, at effort 1.
constexpr double kLeastWork = 6e6, kSmallProblemWork = 2e7;  // nobody minds waiting this long
constexpr double kFirstRound = 0.2;     // of the effort; its polish tells later rounds what matters
constexpr double kConfirmations = 8;    // fresh starts in a row that end at the best design
constexpr Index kLongShortlist = 3000;  // candidates; the others are left to the polish
constexpr Index kSplitPlotShortlist = 20000;  // candidates: every setting needs its share
constexpr Index kFailuresBeforeRestart = 6;   // episodes
// A greedy refill shrinks each gain by a random share up to this.
constexpr double kRestartNoise = 0.9, kRepairNoise = 0.3;
// Or, in half the fresh starts of a blocked design with fewer pairs of a run and a point than
// kCrampedSize, it multiplies the gain by this power of a random share: picks are nearly random.
constexpr double kWildNoise = 1, kWildPower = 8;
constexpr Index kCrampedSize = 600;
constexpr double kMostEnumerated = 2e4;  // blocked designs: trying them costs as much as a search

// The tabu search.
constexpr Index kPatience = 100;           // moves without a gain
constexpr Index kBlockedPatience = 20;     // interchanges follow, and have three times as many
constexpr Index kCostlyMovePatience = 15;  // without a table, a move costs many of D's
constexpr Index kSplitPlotPatience = 10;   // new whole plots gain more than long searches do
constexpr Index kLongestBar = 7;           // moves for which a candidate that left stays out
constexpr Index kWindowPoints = 400;       // and four per parameter; fewer trap it under quotas
constexpr Index kRoamingWindowLife = 30;   // moves, when the window holds only part of the problem
constexpr Index kWindowLife = 200;         // moves, after which the tables have drifted
constexpr Index kMostWindowRuns = 600;     // runs: tables grow with their square

// Branch and bound.
constexpr double kProofGap = 1e-9;   // in the loss: a box that cannot gain this much is closed
constexpr double kDiveWork = 1e7;    // between returns to the box of lowest bound
constexpr Index kDivesPerRound = 4;  // a fixed number, so that threads cannot change the result
constexpr double kMostOpenMembers = 5e6;   // of all open boxes together, at 40 bytes each
constexpr double kMostProofEntries = 2e8;  // numbers in the tables along one dive

}  // namespace detpick::tuning

#endif
