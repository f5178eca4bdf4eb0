#ifndef DETPICK_REGION_REGION_PROBLEM_H
#define DETPICK_REGION_REGION_PROBLEM_H

#include "core/region/lattice.h"
#include "core/region/sparse_information.h"

namespace detpick {

// Blocks or whole plots of one size class.
struct Stratum {
  std::vector<Indices> units;  // the runs of each
  Indices factors;             // those that are constant within its units, and no larger ones
};

// Bounds on how many runs fall in each of some groups, which may cross.
struct LevelQuotas {
  bool empty() const { return lower.empty(); }

  Lookup cell;
  std::vector<Indices> groups_of_cell;
  Indices lower, upper;
};

struct RegionProblem {
  bool distinct() const { return !scope.empty(); }
  Index runs() const { return copies.size(); }

  Lattice lattice;
  TabulatedModel model;
  TabulatedModel potential;
  WorkingWeight weight;
  RegionCriterion criterion;
  std::vector<Stratum> strata;  // outermost first, with an indicator column for each unit
  LevelQuotas quotas;
  Vector copies;         // how many times each run is made
  LatticePoints locked;  // each run's required levels, or -1
  Indices scope;         // two runs of one scope may not be equal; empty if any may repeat
  LatticePoints pool;    // some points of the region
  // For each factor, each level's mirror image. Empty if foldovers are not to be tried.
  std::vector<std::vector<int>> mirrors;
};

}  // namespace detpick

#endif
