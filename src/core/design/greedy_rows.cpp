// Greedy picks among all the rows of x.

#include <algorithm>
#include <cmath>

#include "core/constraints/intersection.h"
#include "core/design/greedy.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// The new directions of all rows. Rows that may not be used are zero.
Matrix usable_directions(const Problem& problem) {
  Matrix outside = new_directions(problem, product(problem.x, problem.transform));
  const Tally tally(problem.quotas);
  for (Index i = 0; i < outside.rows(); ++i) {
    if (!tally.can_add(problem.quotas.leaf_of(i))) outside.row(i).setZero();
  }
  for (const Index row : problem.excluded) outside.row(row).setZero();
  return outside;
}

// Adds up to `count` picks from `candidates` to `picked`. False if it adds fewer.
bool add_picks(const Problem& problem, const Indices& candidates, Index count, double floor,
               Indices& picked, Context& context) {
  const Shortlist shortlist(problem, picked, candidates, size_of(candidates));
  Slots slots = shortlist.to_slots(picked);
  slots.resize(size_of(picked) + count, kEmpty);
  const bool filled = fill_greedily(shortlist, all_indices(shortlist.size()),
                                    Vector::Ones(shortlist.size()), floor, slots, context);
  slots.erase(std::remove(slots.begin(), slots.end(), kEmpty), slots.end());
  picked = shortlist.to_rows(slots);
  return filled;
}

// For D a row's gain only falls. So after one scan the leading rows are picked among themselves,
// for as long as the winner beats what the best of the others had. Where ties make that too short a
// while, the pool grows, and at a quarter of the rows this gives up.
void pick_lazily(const Problem& problem, Indices& picked, Context& context) {
  const Index d = problem.columns();
  for (Index size = 500 + 20 * d; 4 * size < problem.size() && size_of(picked) < problem.picks();) {
    const Matrix runs = problem.rows(picked);
    const Matrix span = extend_span(problem.fixed_span, runs, problem.tolerance);
    Index count = problem.picks() - size_of(picked);
    Matrix factor;
    if (span.cols() < d) {
      factor = extend_span(span, Matrix::Identity(d, d), 0).rightCols(d - span.cols());
      count = std::min(count, factor.cols());
    } else if (!information_root(stack_rows(problem.fixed, runs), factor)) {
      return;
    }
    Vector gains = problem.scan(factor, span.cols() == d, context);
    Tally tally(problem.quotas);
    for (const Index row : picked) {
      tally.add(problem.quotas.leaf_of(row));
      if (problem.uses == 1) gains[row] = -kInfinity;
    }
    for (Index row = 0; problem.quotas.constrained() && row < gains.size(); ++row) {
      if (!tally.can_add(problem.quotas.leaf_of(row))) gains[row] = -kInfinity;
    }
    Indices leaders = top_indices(gains, size);
    const double floor = gains[leaders.back()];
    while (!leaders.empty() && gains[leaders.back()] == -kInfinity) leaders.pop_back();
    const Index before = size_of(picked);
    const bool filled =
        add_picks(problem, sorted_union(leaders, {}), count, floor, picked, context);
    if (!filled && size_of(picked) - before < 2 + d / 8) size *= 4;
  }
}

Design complete_greedily(Problem& problem, Indices picked, Context& context) {
  if (problem.criterion.kind == Criterion::Kind::determinant && problem.blocks.count() == 0) {
    pick_lazily(problem, picked, context);
  }
  const Index left = problem.picks() - size_of(picked);
  Indices usable;
  const Indices excluded = sorted_union(problem.excluded, {});
  for (Index row = 0; left > 0 && row < problem.size(); ++row) {
    if (!std::binary_search(excluded.begin(), excluded.end(), row)) usable.push_back(row);
  }
  if (!add_picks(problem, usable, left, -kInfinity, picked, context)) return {};
  const Matrix runs = problem.in_blocks(problem.rows(picked));
  problem.admit_targets(runs, context);
  return {picked, problem.loss(runs)};
}

}  // namespace

Design greedy_rows(Problem& problem, Context& context) {
  Design design = complete_greedily(problem, {}, context);
  if (std::isfinite(design.loss) || problem.blocks.count() > 0) return design;
  const Matrix outside = usable_directions(problem);
  return complete_greedily(
      problem,
      independent_selection(outside, problem.quotas, outside.rowwise().squaredNorm(), context),
      context);
}

Indices admissible_span(const Problem& problem, Context& context) {
  const Matrix outside = usable_directions(problem);
  return independent_selection(outside, Quotas(std::min(outside.cols(), outside.rows())),
                               outside.rowwise().squaredNorm(), context);
}

}  // namespace detpick
