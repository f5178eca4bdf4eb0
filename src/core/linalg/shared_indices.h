#ifndef DETPICK_LINALG_SHARED_INDICES_H
#define DETPICK_LINALG_SHARED_INDICES_H

#include <algorithm>
#include <utility>

#include "core/linalg/types.h"

namespace detpick {

// Every pair of positions (i, j) with a[i] == b[j]. It is quickest if b is the shorter list.
inline std::vector<std::pair<Index, Index>> shared_indices(const Indices& a, const Indices& b) {
  std::vector<std::pair<Index, Index>> sorted;
  sorted.reserve(b.size());
  // Nearly all of a is ruled out by its last bits, without a search.
  constexpr Index kLastBits = (1 << 14) - 1;
  std::vector<bool> possible(kLastBits + 1, false);
  for (Index j = 0; j < size_of(b); ++j) {
    sorted.emplace_back(b[j], j);
    possible[b[j] & kLastBits] = true;
  }
  std::sort(sorted.begin(), sorted.end());
  std::vector<std::pair<Index, Index>> pairs;
  for (Index i = 0; i < size_of(a); ++i) {
    if (!possible[a[i] & kLastBits]) continue;
    auto at = std::lower_bound(sorted.begin(), sorted.end(), std::pair<Index, Index>(a[i], 0));
    for (; at != sorted.end() && at->first == a[i]; ++at) pairs.emplace_back(i, at->second);
  }
  return pairs;
}

}  // namespace detpick

#endif
