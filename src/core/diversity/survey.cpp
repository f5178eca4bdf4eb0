#include "core/diversity/survey.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/diversity/row_sums.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// How much a ratio may magnify the round-off of a residual that is found by subtraction.
constexpr double kMostMagnified = 1e5;

// For each cell, the slots that its rows may take. Cells with the same slots share one list.
class OpenSlots {
 public:
  OpenSlots(const Basis& basis, const SwapRules& rules) {
    const Tally tally = rules.tally(basis.rows());
    for (int cell = 0; cell < rules.feasible.cells(); ++cell) {
      const Cells replaceable = tally.replaceable(cell);
      Indices open;
      for (Index slot = rules.fixed; slot < basis.size(); ++slot) {
        const int leaving = rules.feasible.cell_of(basis.rows()[slot]);
        if (replaceable.contains(leaving) && tally.can_swap(leaving, cell)) open.push_back(slot);
      }
      of_cell_.push_back(&*lists_.insert(std::move(open)).first);
    }
  }

  const Indices& of(int cell) const { return *of_cell_[cell]; }

 private:
  std::set<Indices> lists_;
  std::vector<const Indices*> of_cell_;
};

}  // namespace

Survey survey_swaps(const Basis& basis, const SwapRules& rules, const Vector& bounds,
                    Context& context) {
  const Points& points = basis.points();
  const bool constrained = rules.feasible.constrained();
  const Index movable = basis.size() - rules.fixed;
  const Vector inverse = basis.inverse_diagonal();
  // A ratio is at most L_ii H_jj.
  const double reach = inverse.tail(movable).maxCoeff();
  const double shortest = rules.zeta / reach;
  Survey survey{bounds * (reach / 4), {}, (bounds.array() > shortest).count()};
  if (constrained) survey.any = survey.allowed;

  const OpenSlots open(basis, rules);
  const auto record = [&](const Matrix& coefficients, const Vector& residuals, const auto& row_at) {
    const Vector best =
        best_ratios(coefficients.rightCols(movable), residuals, inverse.tail(movable));
    for (Index i = 0; i < best.size(); ++i) {
      const Index row = row_at(i);
      if (!(bounds[row] > shortest)) continue;
      survey.allowed[row] = best[i];
      if (!constrained) continue;
      survey.any[row] = best[i];
      double most = 0;
      for (const Index slot : open.of(rules.feasible.cell_of(row))) {
        most = std::max(
            most, coefficients(i, slot) * coefficients(i, slot) + residuals[i] * inverse[slot]);
      }
      survey.allowed[row] = most;
    }
  };

  // Reading features in place beats gathering most of them, but finds residuals by subtraction.
  if (points.has_features() && 2 * survey.examined > points.size() &&
      reach * points.diagonal().maxCoeff() < kMostMagnified) {
    const bool spanning = basis.size() == points.dimension();
    const Matrix axes = spanning ? basis.coefficients(basis.axes(0)) : Matrix(basis.axes(0));
    const Index width = points.dimension() + 2 * basis.size();
    for_row_blocks(points.size(), width, context, [&](Index first, Index count, int /*worker*/) {
      const auto row_at = [&](Index i) { return first + i; };
      const Matrix along = points.times(first, count, axes);
      if (spanning) {
        record(along, Vector::Zero(count), row_at);
      } else {
        record(basis.coefficients(along),
               points.diagonal().segment(first, count) - sum_of_squares(along), row_at);
      }
    });
    return survey;
  }
  const Indices rows =
      positions_where(bounds.size(), [&](Index row) { return bounds[row] > shortest; });
  points.for_batches(rows, basis.size(), context, [&](Index /*first*/, const Batch& batch) {
    const Projection projection = basis.project(batch);
    record(basis.coefficients(projection.coordinates), projection.residuals,
           [&](Index i) { return batch.rows()[i]; });
  });
  return survey;
}

}  // namespace detpick
