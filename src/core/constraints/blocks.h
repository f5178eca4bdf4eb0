#ifndef DETPICK_CONSTRAINTS_BLOCKS_H
#define DETPICK_CONSTRAINTS_BLOCKS_H

#include <vector>

#include "core/linalg/types.h"

namespace detpick {

// How a design's runs fall into blocks. With nested strata these are the innermost ones.
struct Blocks {
  // The runs of one plot share a setting, of this stratum's hard-to-change factors and of those
  // above it.
  struct Stratum {
    std::vector<int> plot_of_block;
    std::vector<int> setting_of_candidate;
  };

  Index count() const { return size_of(sizes); }
  bool split() const { return !strata.empty(); }
  int setting(Index candidate) const {
    return split() ? strata.back().setting_of_candidate[candidate] : 0;
  }

  Indices sizes;                  // empty without blocks
  bool limits_per_block = false;  // a candidate's limits hold in each block, and not over all
  std::vector<Stratum> strata;    // outermost first, for split plots only
};

}  // namespace detpick

#endif
