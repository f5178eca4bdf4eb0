#include "core/diversity/swap_pool.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/diversity/assignment.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Work is counted in the multiplications of a blocked product. A step outside one costs about this
// many, and a call that allocates this many.
constexpr double kScalarWork = 12;
constexpr double kCallWork = 1e4;

Indices sorted_by_cell(Indices rows, const FeasibleSet& feasible) {
  feasible.sort_by_cell(rows);
  return rows;
}

bool holds(const Indices& rows, Index row) {
  return std::find(rows.begin(), rows.end(), row) != rows.end();
}

}  // namespace

SwapPool::SwapPool(Basis& basis, const SwapRules& rules, Indices rows, Context& context)
    : basis_(basis),
      rules_(rules),
      context_(context),
      batch_(basis.points().batch(sorted_by_cell(std::move(rows), rules.feasible))),
      feasible_(rules.feasible.subset(batch_.rows())),
      starts_(feasible_->cells() + 1, 0) {
  for (Index i = 0; i < batch_.size(); ++i) ++starts_[feasible_->cell_of(i) + 1];
  for (int g = 0; g < feasible_->cells(); ++g) starts_[g + 1] += starts_[g];
}

double SwapPool::projection_work(Index rows) const {
  const auto slots = static_cast<double>(basis_.size());
  return static_cast<double>(rows) * slots * (basis_.points().entry_cost() + slots + kScalarWork);
}

void SwapPool::load() {
  coefficients_.resize(batch_.size(), basis_.size());
  residuals_.resize(batch_.size());
  const auto fill = [&](Index first, const Batch& batch) {
    const Projection projection = basis_.project(batch);
    coefficients_.middleRows(first, batch.size()) = basis_.coefficients(projection.coordinates);
    residuals_.segment(first, batch.size()) = projection.residuals;
  };
  const double work = projection_work(batch_.size());
  if (work < 1e8) {
    fill(0, batch_);
  } else {
    basis_.points().for_batches(batch_.rows(), basis_.size(), context_, fill);
  }
  inverse_ = basis_.inverse();
  work_ += work + 2 * kCallWork;
}

// Every move is judged by a fresh factorization, so round-off in the updates can waste time but
// never lose ground.
bool SwapPool::move_to(const Indices& rows) {
  work_ += 4 * projection_work(basis_.size()) + kCallWork * static_cast<double>(basis_.size()) / 2;
  Basis moved = basis_;
  if (!moved.assign(rows, context_)) return false;
  if (!(moved.log_det() > basis_.log_det() + std::log(rules_.zeta) / 2)) return false;
  basis_ = std::move(moved);
  return true;
}

SwapPool::Swap SwapPool::best_swap(const Indices& rows, const Indices& barred) {
  const Tally tally = rules_.tally(rows);
  Swap best{-1, -1, rules_.zeta};
  for (Index slot = rules_.fixed; slot < size_of(rows); ++slot) {
    const int leaving = rules_.feasible.cell_of(rows[slot]);
    const Cells cells = tally.replacements(leaving);
    const Index first = starts_[cells.begin];
    const Index count = starts_[cells.end] - first;
    const auto ratio = ratios(slot, first, count);
    if (!(ratio.maxCoeff() > best.ratio)) continue;
    for (Index i = 0; i < count; ++i) {
      if (ratio[i] > best.ratio && tally.can_swap(leaving, feasible_->cell_of(first + i)) &&
          !holds(barred, batch_.rows()[first + i]) && !holds(rows, batch_.rows()[first + i])) {
        best = {first + i, slot, ratio[i]};
      }
    }
  }
  work_ += kScalarWork * static_cast<double>(coefficients_.size() + feasible_->cells()) / 2;
  return best;
}

// Takes the slot's row out and puts the new one in, as one update of rank two.
void SwapPool::apply(const Swap& swap, Indices& rows) {
  const Points& points = basis_.points();
  const Index entering = batch_.rows()[swap.row];
  // The inner products of the rows' parts outside the span with that of the entering row.
  Vector outside = Vector::Zero(batch_.size());
  if (residuals_[swap.row] > 0) {
    const KernelMatrix::Columns column = points.kernel().columns({entering});
    times_vector(coefficients_, points.kernel().block(rows, column).col(0), outside);
    if (points.has_features()) {
      Vector products(batch_.size());
      times_vector(batch_.gathered.points, column.points.transpose(), products);
      outside = products - outside;
    } else {
      outside = points.kernel().block(batch_.gathered, column).col(0) - outside;
    }
  }
  const double pivot = inverse_(swap.slot, swap.slot);
  const Vector dual = inverse_.col(swap.slot) / pivot;
  const Vector lost = coefficients_.col(swap.slot);
  const double residual = swap.ratio / pivot;
  const Vector gained = (outside + lost * (lost[swap.row] / pivot)) / residual;
  Vector own = coefficients_.row(swap.row).transpose() - lost[swap.row] * dual;
  own[swap.slot] = -1;
  for (Index j = 0; j < own.size(); ++j) {
    coefficients_.col(j) -= dual[j] * lost + own[j] * gained;
    inverse_.col(j) += (own[j] / residual) * own - (pivot * dual[j]) * dual;
  }
  if (basis_.size() < points.dimension()) {
    residuals_ =
        (residuals_ + lost.cwiseAbs2() / pivot - residual * gained.cwiseAbs2()).cwiseMax(0);
  }
  rows[swap.slot] = entering;
  work_ += kScalarWork * static_cast<double>(coefficients_.size() + inverse_.size()) / 2 +
           3 * static_cast<double>(batch_.size()) * points.entry_cost() + kCallWork;
}

// Leaves the pool's state matching the basis, unless time runs out.
bool SwapPool::swap_repeatedly(Indices& barred) {
  bool moved = false;
  for (Index limit = 16 + 4 * basis_.size();;) {
    load();
    Indices rows = basis_.rows();
    double expected = basis_.log_det();
    Index swaps = 0;
    while (swaps < limit && !rules_.out_of_time(context_)) {
      const Swap swap = best_swap(rows, barred);
      if (swap.row < 0 && barred.empty()) break;
      if (swap.row < 0) {
        barred.clear();
        continue;
      }
      apply(swap, rows);
      expected += std::log(swap.ratio);
      ++swaps;
    }
    if (swaps == 0) return moved;
    if (move_to(rows)) {
      moved = true;
      if (swaps < limit && std::abs(basis_.log_det() - expected) < 1e-7) return true;
    } else if (limit == 1) {
      load();
      return moved;
    } else {
      limit = 1;  // the updates lost too many digits
    }
    if (rules_.out_of_time(context_)) return moved;
  }
}

// Entry (b, a) is minus the log of the best ratio in slot b, among rows that the quotas would admit
// in place of slot a's. That row is entering[a][b]. Slots are counted after the fixed ones.
Matrix SwapPool::exchange_costs(std::vector<Indices>& entering) {
  const Index slots = basis_.size() - rules_.fixed;
  const Tally tally = rules_.tally(basis_.rows());
  Matrix best = Matrix::Constant(slots, slots, 1e-300);
  entering.assign(slots, Indices(slots, -1));
  Vector ratio(slots);
  Indices row(slots);
  for (int cell = 0; cell < feasible_->cells(); ++cell) {
    const Index count = starts_[cell + 1] - starts_[cell];
    if (count == 0) continue;
    context_.check();
    for (Index b = 0; b < slots; ++b) {
      ratio[b] = ratios(rules_.fixed + b, starts_[cell], count).maxCoeff(&row[b]);
    }
    for (Index a = 0; a < slots; ++a) {
      if (!tally.can_swap(rules_.feasible.cell_of(basis_.rows()[rules_.fixed + a]), cell)) continue;
      work_ += kScalarWork * static_cast<double>(slots);
      for (Index b = 0; b < slots; ++b) {
        if (!(ratio[b] > best(b, a) && ratio[b] < kInfinity)) continue;
        best(b, a) = ratio[b];
        entering[a][b] = batch_.rows()[starts_[cell] + row[b]];
      }
    }
  }
  best.diagonal().setOnes();
  work_ += kScalarWork * static_cast<double>(coefficients_.size() + 16 * best.size()) + kCallWork;
  return -best.array().log();
}

// Multi-step exchange. Each row of a cycle takes one slot's place in the quotas and the next slot's
// direction. The product of their ratios estimates the gain, which is then checked.
bool SwapPool::rotate() {
  std::vector<Indices> entering;
  const Indices next = cheapest_assignment(exchange_costs(entering), context_);
  std::vector<bool> seen(next.size(), false);
  bool moved = false;
  for (Index start = 0; start < size_of(next) && !rules_.out_of_time(context_); ++start) {
    if (seen[start] || next[start] == start) continue;
    Indices rows = basis_.rows();
    for (Index a = start; !seen[a]; a = next[a]) {
      seen[a] = true;
      rows[rules_.fixed + next[a]] = entering[a][next[a]];
    }
    // Under nested quotas, swaps that are each allowed may not be allowed together.
    Tally tally(rules_.feasible);
    const bool allowed = std::all_of(rows.begin() + rules_.fixed, rows.end(), [&](Index row) {
      if (row < 0 || !tally.can_add(rules_.feasible.cell_of(row))) return false;
      tally.add(rules_.feasible.cell_of(row));
      return true;
    });
    if (allowed && move_to(rows)) moved = true;
  }
  return moved;
}

bool SwapPool::descend(Indices barred) {
  bool moved = swap_repeatedly(barred);
  while (feasible_->constrained() && !rules_.out_of_time(context_) && rotate()) {
    swap_repeatedly(barred);
    moved = true;
  }
  return moved;
}

void SwapPool::restart(Random& random) {
  const Basis before = basis_;
  Indices leaving(before.rows().begin() + rules_.fixed, before.rows().end());
  random.shuffle(leaving);
  // Mostly a few rows, and now and then a new start.
  const double share = std::pow(random.uniform(), 3);
  const Index count = 2 + static_cast<Index>(share * static_cast<double>(leaving.size()));
  Indices staying(leaving.begin() + std::min(count, size_of(leaving)), leaving.end());
  leaving.resize(leaving.size() - staying.size());
  std::sort(staying.begin(), staying.end());
  std::sort(leaving.begin(), leaving.end());

  Vector preference(batch_.size());
  for (Index i = 0; i < preference.size(); ++i) {
    preference[i] = random.uniform();
    if (std::binary_search(staying.begin(), staying.end(), batch_.rows()[i])) preference[i] += 1;
    if (std::binary_search(leaving.begin(), leaving.end(), batch_.rows()[i])) preference[i] -= 1;
  }
  BasisSpan span(basis_, rules_.fixed, batch_.rows());
  independent_selection(span, *feasible_, preference, context_);
  work_ += 6 * projection_work(before.size()) + kCallWork * static_cast<double>(before.size()) +
           50 * kScalarWork * static_cast<double>(batch_.size());
  if (basis_.size() == before.size()) {
    descend(std::move(leaving));
    if (basis_.log_det() > before.log_det() + std::log(rules_.zeta)) return;
  }
  basis_ = before;
}

}  // namespace detpick
