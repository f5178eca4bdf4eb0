#include "core/constraints/intersection.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Distances are measured along an explicit basis of the complement. Subtracting squared lengths
// would lose half the digits.
class RowSpan final : public Span {
 public:
  explicit RowSpan(const MatrixView& rows) : rows_(rows) {}

  Index dimension() const override { return rows_.cols(); }
  double resolution() const override { return 1e-10; }

  void clear() override {
    size_ = 0;
    axes_.setIdentity(dimension(), dimension());
  }

  bool add(Index row, double tolerance) override {
    const Index rest = dimension() - size_;
    Vector along(dimension());
    cross_times_vector(axes_, unit_rows({row}).transpose(), along);
    // Reflect the complement so that its first axis is the row's new direction.
    Vector mirror = along.tail(rest);
    const double length = -std::copysign(mirror.norm(), mirror[0]);
    if (!(std::abs(length) > tolerance)) return false;
    mirror[0] -= length;
    mirror.normalize();
    Vector image(dimension());
    times_vector(axes_.rightCols(rest), mirror, image);
    for (Index j = 0; j < rest; ++j) axes_.col(size_ + j) -= 2 * mirror[j] * image;
    axes_.col(size_) /= length;
    for (Index j = 0; j < size_; ++j) axes_.col(j) -= along[j] * axes_.col(size_);
    ++size_;
    return true;
  }

  Vector distances(const Indices& rows) const override {
    Vector squares(size_of(rows));
    product_row_norms(unit_rows(rows), axes_.rightCols(dimension() - size_), false, squares);
    return squares.cwiseSqrt();
  }

  Matrix pivots(const Indices& rows, const Indices& slots) const override {
    Matrix directions(dimension(), size_of(slots));
    for (Index j = 0; j < size_of(slots); ++j) directions.col(j) = axes_.col(slots[j]).normalized();
    return product(unit_rows(rows), directions).cwiseAbs();
  }

 private:
  Matrix unit_rows(const Indices& rows) const {
    Matrix unit = gather_rows(rows_, rows);
    // Scaling by the largest entry first keeps the squares in range.
    Eigen::ArrayXd scale = Eigen::ArrayXd::Constant(unit.rows(), 1e-300);
    for (Index j = 0; j < unit.cols(); ++j) scale = scale.max(unit.col(j).array().abs());
    scale = scale.inverse();
    Eigen::ArrayXd squares = Eigen::ArrayXd::Constant(unit.rows(), 1e-100);
    for (Index j = 0; j < unit.cols(); ++j) squares += (unit.col(j).array() *= scale).square();
    scale = squares.rsqrt();
    for (Index j = 0; j < unit.cols(); ++j) unit.col(j).array() *= scale;
    return unit;
  }

  const MatrixView& rows_;
  Index size_ = 0;
  Matrix axes_;  // the dual basis of the slots, then an orthonormal basis of the complement
};

class Intersection {
 public:
  Intersection(Span& span, const FeasibleSet& feasible, Context& context)
      : span_(span),
        feasible_(feasible),
        context_(context),
        tally_(feasible),
        target_(std::min(span.dimension(), feasible.picks())) {
    span_.clear();
  }

  Indices solve(const VectorView& preference) {
    const Tally empty(feasible_);
    const auto unavailable = [&](Index row) {
      return !(preference[row] > -kInfinity) || !empty.can_add(feasible_.cell_of(row));
    };
    // The best few rows nearly always suffice, and spare a pass over the table.
    candidates_ = top_indices(preference, 256 + 8 * target_);
    erase_if(candidates_, unavailable);
    add_greedily(candidates_, kClearAngle);
    if (full()) return chosen_;

    Indices rest = all_indices(preference.size());
    std::vector<bool> listed(rest.size(), false);
    for (const Index row : candidates_) listed[row] = true;
    erase_if(rest, [&](Index row) { return listed[row] || unavailable(row); });
    candidates_.insert(candidates_.end(), rest.begin(), rest.end());
    outside_ = candidates_;
    // Wide angles first, so that round-off in a poor basis is never taken for a new direction.
    for (const double angle : {kClearAngle, 1e-6, 1e-10, 0.0}) {
      const double tolerance = std::max(angle, span_.resolution());
      drop_spanned();
      std::stable_sort(outside_.begin(), outside_.end(),
                       [&](Index a, Index b) { return preference[a] > preference[b]; });
      add_greedily(outside_, tolerance);
      while (!full() && augment(tolerance)) drop_spanned();
      if (full() || angle <= span_.resolution()) break;
    }
    return chosen_;
  }

 private:
  static constexpr double kClearAngle = 1e-3;
  static constexpr Index kNone = -1;

  // A row that enters, and the slot whose direction it takes over, or kNone for a new direction.
  struct Step {
    Index row = kNone;
    Index slot = kNone;
  };

  // A breadth-first search of the exchange graph. Only a shortest path keeps both kinds of
  // independence.
  struct Search {
    std::vector<Step> evicted_by;  // for each slot, the step that needs its place in the quotas
    std::vector<bool> cell_seen;
    Indices frontier;
    Step last;  // a step that the quotas have room for
  };

  template <class Predicate>
  static void erase_if(Indices& rows, const Predicate& unwanted) {
    rows.erase(std::remove_if(rows.begin(), rows.end(), unwanted), rows.end());
  }

  // Calls visit(block) on ever longer pieces of `rows`, until it returns false.
  template <class Visit>
  void scan(const Indices& rows, const Visit& visit) {
    for (Index first = 0, count = 48; first < size_of(rows);
         count = std::min<Index>(2 * count, 768)) {
      context_.check();
      const Index last = std::min(first + count, size_of(rows));
      if (!visit(Indices(rows.begin() + first, rows.begin() + last))) return;
      first = last;
    }
  }

  bool full() const { return size_of(chosen_) == target_; }

  bool add(Index row, double tolerance) {
    context_.check();
    if (!tally_.can_add(feasible_.cell_of(row)) || !span_.add(row, tolerance)) return false;
    tally_.add(feasible_.cell_of(row));
    chosen_.push_back(row);
    return true;
  }

  void add_greedily(const Indices& rows, double tolerance) {
    scan(rows, [&](Indices block) {
      erase_if(block, [&](Index row) { return !tally_.can_add(feasible_.cell_of(row)); });
      if (full() || block.empty()) return !full();
      // Distances only shrink, so those from before the block can screen its rows.
      const Vector before = span_.distances(block);
      for (Index i = 0; i < size_of(block) && !full(); ++i) {
        if (before[i] > tolerance) add(block[i], tolerance);
      }
      return !full();
    });
  }

  // The span only grows, so a row inside it never starts a path again.
  void drop_spanned() {
    if (full()) return;
    Indices still_outside;
    scan(outside_, [&](const Indices& block) {
      const Vector distances = span_.distances(block);
      for (Index i = 0; i < size_of(block); ++i) {
        if (distances[i] > span_.resolution()) still_outside.push_back(block[i]);
      }
      return true;
    });
    outside_ = std::move(still_outside);
  }

  // False once the path is complete.
  bool reach(Step step, Search& search) {
    const int cell = feasible_.cell_of(step.row);
    if (search.cell_seen[cell]) return true;
    if (std::find(chosen_.begin(), chosen_.end(), step.row) != chosen_.end()) return true;
    search.cell_seen[cell] = true;
    if (tally_.can_add(cell)) {
      search.last = step;
      return false;
    }
    for (Index slot = 0; slot < size_of(chosen_); ++slot) {
      if (search.evicted_by[slot].row != kNone) continue;
      tally_.remove(feasible_.cell_of(chosen_[slot]));
      if (tally_.can_add(cell)) {
        search.evicted_by[slot] = step;
        search.frontier.push_back(slot);
      }
      tally_.add(feasible_.cell_of(chosen_[slot]));
    }
    return true;
  }

  // Reaches the rows that can take over one of `slots`, or with no slots a new direction.
  void reach_layer(const Indices& slots, double tolerance, Search& search) {
    scan(slots.empty() ? outside_ : candidates_, [&](Indices block) {
      erase_if(block, [&](Index row) { return search.cell_seen[feasible_.cell_of(row)]; });
      if (block.empty()) return true;
      const Matrix lengths =
          slots.empty() ? Matrix(span_.distances(block)) : span_.pivots(block, slots);
      for (Index i = 0; i < size_of(block); ++i) {
        Index best = 0;
        if (lengths.row(i).maxCoeff(&best) <= tolerance) continue;
        if (!reach({block[i], slots.empty() ? kNone : slots[best]}, search)) return false;
      }
      return true;
    });
  }

  bool augment(double tolerance) {
    Search search{std::vector<Step>(chosen_.size()), std::vector<bool>(feasible_.cells()), {}, {}};
    do {
      reach_layer(std::exchange(search.frontier, {}), tolerance, search);
    } while (search.last.row == kNone && !search.frontier.empty());
    if (search.last.row == kNone) return false;

    const Indices before = chosen_;
    Indices after = chosen_;
    Step step = search.last;
    for (; step.slot != kNone; step = search.evicted_by[step.slot]) after[step.slot] = step.row;
    after.push_back(step.row);
    // Entries below the tolerance were taken for zero, and may yet make the new set singular.
    if (restart(after, span_.resolution() / 16)) return true;
    restart(before, 0);
    return false;
  }

  bool restart(const Indices& rows, double tolerance) {
    span_.clear();
    tally_ = Tally(feasible_);
    chosen_.clear();
    return std::all_of(rows.begin(), rows.end(), [&](Index row) { return add(row, tolerance); });
  }

  Span& span_;
  const FeasibleSet& feasible_;
  Context& context_;
  Tally tally_;
  Index target_;
  Indices chosen_;
  Indices candidates_;  // the preferred rows in order, then the other available ones
  Indices outside_;     // the candidates that may lie outside the span
};

}  // namespace

Indices independent_selection(Span& span, const FeasibleSet& feasible, const VectorView& preference,
                              Context& context) {
  return Intersection(span, feasible, context).solve(preference);
}

Indices independent_selection(const MatrixView& rows, const FeasibleSet& feasible,
                              const VectorView& preference, Context& context) {
  RowSpan span(rows);
  return independent_selection(span, feasible, preference, context);
}

}  // namespace detpick
