#include "core/diversity/survey.h"

#include <algorithm>

#include "core/diversity/row_sums.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// The slots that may change, sorted by leaf, so that those inside any group are together.
class OpenSlots {
 public:
  OpenSlots(const Basis& basis, const SwapRules& rules)
      : quotas_(rules.quotas), tally_(rules.tally(basis.rows())), starts_(quotas_.size() + 1, 0) {
    for (Index slot = rules.fixed; slot < basis.size(); ++slot) {
      const int leaf = quotas_.leaf_of(basis.rows()[slot]);
      slots_.push_back({slot, leaf, tally_.leaving_scope(leaf)});
      ++starts_[leaf + 1];
    }
    std::sort(slots_.begin(), slots_.end(),
              [](const Slot& a, const Slot& b) { return a.leaf < b.leaf; });
    for (int g = 0; g < quotas_.size(); ++g) starts_[g + 1] += starts_[g];
  }

  // The largest ratio(slot) among the slots that the row may take.
  template <class Ratio>
  double best(Index row, const Ratio& ratio) const {
    const int leaf = quotas_.leaf_of(row);
    const int within = tally_.entering_scope(leaf);
    double most = 0;
    for (Index i = starts_[within]; i < starts_[quotas_.end(within)]; ++i) {
      if (quotas_.contains(slots_[i].scope, leaf)) most = std::max(most, ratio(slots_[i].index));
    }
    return most;
  }

 private:
  struct Slot {
    Index index;
    int leaf;
    int scope;
  };

  const Quotas& quotas_;
  Tally tally_;
  std::vector<Slot> slots_;
  Indices starts_;
};

}  // namespace

Survey survey_swaps(const Basis& basis, const SwapRules& rules, const Vector& bounds,
                    Context& context) {
  const Points& points = basis.points();
  const bool constrained = rules.quotas.constrained();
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
      survey.allowed[row] = open.best(row, [&](Index slot) {
        return coefficients(i, slot) * coefficients(i, slot) + residuals[i] * inverse[slot];
      });
    }
  };

  // Reading features in place beats gathering most of them, but finds residuals by subtraction.
  if (points.has_features() && 2 * survey.examined > points.size() &&
      reach * points.diagonal().maxCoeff() < 1e5) {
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
  Indices rows;
  rows.reserve(survey.examined);
  for (Index row = 0; row < bounds.size(); ++row) {
    if (bounds[row] > shortest) rows.push_back(row);
  }
  points.for_batches(rows, basis.size(), context, [&](Index /*first*/, const Batch& batch) {
    const Projection projection = basis.project(batch);
    record(basis.coefficients(projection.coordinates), projection.residuals,
           [&](Index i) { return batch.rows()[i]; });
  });
  return survey;
}

}  // namespace detpick
