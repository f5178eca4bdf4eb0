#include "core/solvers/shortlist.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "core/linalg/shared_indices.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Candidates are taken for copies if these 64 bits agree: of their points, cells, settings and
// limits.
std::vector<std::uint64_t> fingerprints(const Problem& problem, const Indices& candidates) {
  std::vector<std::uint64_t> hashes(candidates.size(), 0);
  const auto mix = [&](Index i, double value) {
    std::uint64_t bits = 0;
    value += 0.0;  // minus zero becomes zero
    std::memcpy(&bits, &value, sizeof bits);
    const std::uint64_t mixed = (hashes[i] ^ bits ^ bits >> 32U) * 0x9e3779b97f4a7c15;
    hashes[i] = (mixed ^ mixed >> 29U) + 1;
  };
  const Matrix points = problem.candidates->points(candidates);
  for (Index i = 0; i < points.rows(); ++i) {
    mix(i, problem.feasible->cell_of(candidates[i]));
    mix(i, problem.blocks.setting(candidates[i]));
    mix(i, static_cast<double>(problem.feasible->limits.at_most(candidates[i])));
  }
  for (Index j = 0; j < points.cols(); ++j) {
    for (Index i = 0; i < points.rows(); ++i) mix(i, points(i, j));
  }
  return hashes;
}

}  // namespace

Shortlist::Shortlist(const Problem& problem, const Indices& required, const Indices& ranked,
                     Index most)
    : blocks_(problem.blocks), block_of_run_(blocks_.count() > 0 ? 0 : problem.picks()) {
  const FeasibleSet& all = *problem.feasible;
  const Indices given = sorted_union(required, {});
  // An open hash table of fingerprints and points. A node for each would cost as much as a scan.
  std::vector<std::pair<std::uint64_t, Index>> table(
      2 * (given.size() + std::min(most, size_of(ranked))) + 1, {0, kNone});
  const auto entry_for = [&](std::uint64_t hash) -> auto& {
    std::size_t at = (hash >> 32U) * table.size() >> 32U;
    while (table[at].second != kNone && table[at].first != hash) at = (at + 1) % table.size();
    return table[at];
  };
  Index limit = size_of(given);
  const auto add = [&](const Indices& batch, bool optional) {
    const std::vector<std::uint64_t> hashes = fingerprints(problem, batch);
    for (Index i = 0; i < size_of(batch); ++i) {
      if (optional && std::binary_search(given.begin(), given.end(), batch[i])) continue;
      auto& entry = entry_for(hashes[i]);
      if (entry.second != kNone) {
        Indices& copies = members_[entry.second].second;
        // More copies than any design could use are spare.
        const bool spare = (1 + size_of(copies)) * all.limits.at_most(batch[i]) >= all.picks();
        if (!optional || !spare) copies.push_back(batch[i]);
      } else if ((complete_ = complete_ && size_of(members_) < limit)) {
        entry = {hashes[i], size_of(members_)};
        members_.emplace_back(batch[i], Indices());
      }
    }
  };
  add(given, false);
  limit = size_of(members_) + most;
  const Index batch = std::clamp<Index>(most, 256, 8192);
  for (Index first = 0; first < size_of(ranked) && complete_; first += batch) {
    const auto last = ranked.begin() + std::min(first + batch, size_of(ranked));
    add(sorted_union({ranked.begin() + first, last}, {}), true);  // reads the source in order
  }

  const auto key = [&](Index c) { return std::pair(blocks_.setting(c), all.cell_of(c)); };
  const auto before = [&](const auto& a, const auto& b) { return key(a.first) < key(b.first); };
  if (!std::is_sorted(members_.begin(), members_.end(), before)) {
    std::stable_sort(members_.begin(), members_.end(), before);
  }
  Indices firsts, upper;
  for (const auto& [first, others] : members_) {
    firsts.push_back(first);
    upper.push_back((1 + size_of(others)) * all.limits.at_most(first));
  }
  points_ = problem.candidates->points(firsts);
  feasible_ = all.subset(firsts);
  feasible_->limits.upper = std::move(upper);
  for (Index b = 0; b < blocks_.count(); ++b) {
    block_of_run_.insert(block_of_run_.end(), blocks_.sizes[b], b);
  }
}

std::pair<Indices, Indices> Shortlist::members() const {
  Indices listed, owner;
  for (Index point = 0; point < size(); ++point) {
    listed.push_back(candidate(point));
    listed.insert(listed.end(), members_[point].second.begin(), members_[point].second.end());
    owner.resize(listed.size(), point);
  }
  return {listed, owner};
}

Runs Shortlist::to_points(const Indices& candidates) const {
  const auto [listed, owner] = members();
  Runs runs(candidates.size());
  for (const auto& [at, run] : shared_indices(listed, candidates)) runs[run] = owner[at];
  return runs;
}

// Copies take turns.
Indices Shortlist::to_candidates(const Runs& runs) const {
  Indices turns(size(), 0);
  Indices candidates;
  for (const Index point : runs) {
    const auto& [first, others] = members_[point];
    const Index turn = turns[point]++ % (1 + size_of(others));
    candidates.push_back(turn == 0 ? first : others[turn - 1]);
  }
  return candidates;
}

Matrix Shortlist::matrix(const Runs& runs) const {
  const Indices filled = positions_where(size_of(runs), [&](Index r) { return runs[r] != kNone; });
  Matrix rows = gather_rows(points_, entries_at(runs, filled));
  if (blocks_.count() == 0) return rows;
  rows.conservativeResizeLike(Matrix::Zero(rows.rows(), points_.cols() + blocks_.count()));
  for (Index i = 0; i < rows.rows(); ++i) rows(i, points_.cols() + block_of(filled[i])) = 1;
  return rows;
}

}  // namespace detpick
