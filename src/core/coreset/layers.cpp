#include "core/coreset/layers.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/coreset/whitening.h"
#include "core/diversity/search.h"
#include "core/linalg/column_basis.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// A copy of a layer's row has leverage one, up to round-off.
constexpr double kSpanned = 1 + 1e-9;
// Shares of the rows that are long enough to need checking. Above the first, coordinates that suit
// the pool are worth a pass. Above the second, reading every row in place beats gathering. Above
// the third, length says nothing.
constexpr double kWorthRefitting = 0.03;
constexpr double kWorthReadingAll = 0.15;
constexpr double kUnscreened = 0.5;

Indices positions_above(const VectorView& values, double floor) {
  return positions_where(values.size(), [&](Index i) { return values[i] > floor; });
}

// Four columns at a time, so that `out` is seldom written.
void largest_squares(const Matrix& x, VectorSpan out) {
  const auto square = [&](Index j) { return x.col(std::min(j, x.cols() - 1)).cwiseAbs2(); };
  out.setZero();
  for (Index j = 0; j < x.cols(); j += 4) {
    out = out.cwiseMax(square(j).cwiseMax(square(j + 1)))
              .cwiseMax(square(j + 2).cwiseMax(square(j + 3)));
  }
}

Index pool_size(Index columns) { return 500 + 50 * columns; }

// The `count` best scores, and as many of the others at random: the best are often all alike.
Indices best_and_spread(const VectorView& scores, Index count) {
  Indices spread(std::min(count, scores.size()));
  Random random(0, 0);
  for (Index& i : spread) i = random.below(scores.size());
  Indices chosen = sorted_union(top_indices(scores, count), spread);
  const auto gone = [&](Index i) { return scores[i] == -kInfinity; };
  chosen.erase(std::remove_if(chosen.begin(), chosen.end(), gone), chosen.end());
  return chosen;
}

}  // namespace

Layers::Layers(const Points& all, Indices rows, const LayerOptions& options, Context& context)
    : all_(all),
      options_(options),
      context_(context),
      spanning_(all.has_features() && options.size >= all.dimension()),
      rows_(std::move(rows)),
      left_(size_of(rows_)) {
  if (spanning_) {
    whiten();
    return;
  }
  lengths_ = gather(all.diagonal(), rows_);
  pool_ = all_indices(left_);
  available_.assign(left_, true);
  points_ = &all_;
  if (left_ == all_.size()) return;
  const KernelMatrix::Spec& given = all_.kernel().spec();
  data_ = gather_rows(all_.kernel().data(), rows_);
  kernel_.emplace(
      MatrixMap(data_.data(), data_.rows(), data_.cols()),
      KernelMatrix::Spec{given.type, given.bandwidth, given.ridge,
                         given.quality.size() > 0 ? gather(given.quality, rows_) : Vector()},
      context_);
  points_ = &own_points_.emplace(*kernel_, context_);
}

void Layers::whiten() {
  if (left_ < size_of(rows_)) rows_ = entries_at(rows_, positions_above(lengths_, -kInfinity));
  const KernelMatrix& kernel = all_.kernel();
  const bool as_is = left_ == kernel.size() && kernel.row_scale().size() == 0;
  transform_ = as_is ? rough_whitening(kernel.data(), context_)
                     : rough_whitening(kernel.columns(rows_).points, context_);
  if (transform_.cols() == 0) transform_.setZero(all_.dimension(), 1);
  lengths_.setZero(left_);
  fresh_ = true;
  refitted_ = false;
  measure_lengths();
}

void Layers::measure_lengths() {
  const bool upper = transform_.isUpperTriangular(0);
  for_features(rows_, [&](Index first, const MatrixView& features) {
    Vector lengths(features.rows());
    product_row_norms(features, transform_, upper, lengths);
    auto old = lengths_.segment(first, features.rows());
    old = (old.array() > -kInfinity).select(lengths, old);
  });
  start_pool(false);
}

void Layers::for_features(const Indices& rows,
                          const std::function<void(Index, const MatrixView&)>& body) const {
  const KernelMatrix& kernel = all_.kernel();
  if (size_of(rows) == kernel.size() && kernel.row_scale().size() == 0) {
    for_row_blocks(kernel.size(), all_.dimension(), context_, [&](Index first, Index count, int) {
      body(first, kernel.data().middleRows(first, count));
    });
    return;
  }
  all_.for_batches(rows, transform_.cols(), context_,
                   [&](Index first, const Batch& batch) { body(first, batch.gathered.points); });
}

void Layers::start_pool(bool everything) {
  const Index count = pool_size(transform_.cols());
  pool_.clear();
  available_.clear();
  pooled_.assign(rows_.size(), false);
  data_.resize(0, transform_.cols());
  add_to_pool(everything || left_ <= 3 * count ? positions_above(lengths_, -kInfinity)
                                               : best_and_spread(lengths_, count / 2));
  longest_outside_ = 0;
  for (Index i = 0; i < lengths_.size(); ++i) {
    if (lengths_[i] > longest_outside_ && !pooled_[i]) longest_outside_ = lengths_[i];
  }
}

// `positions` are sorted.
void Layers::add_to_pool(const Indices& positions) {
  Matrix added(size_of(positions), transform_.cols());
  for_features(entries_at(rows_, positions), [&](Index first, const MatrixView& features) {
    multiply(features, transform_, added.middleRows(first, features.rows()));
  });
  data_ = stack_rows(data_, added);
  for (const Index i : positions) pooled_[i] = true;
  pool_.insert(pool_.end(), positions.begin(), positions.end());
  available_.resize(pool_.size(), true);
  kernel_.emplace(MatrixMap(data_.data(), data_.rows(), data_.cols()), KernelMatrix::Spec(),
                  context_);
  points_ = &own_points_.emplace(*kernel_, context_);
}

// Adds the row of highest leverage until none exceeds one.
void Layers::extend_to_spanner(Indices& layer) const {
  Basis basis(*points_, size_of(layer));
  basis.assign(layer, context_);
  const double reach = symmetric_eigen(basis.inverse(), false).values[0];
  const Indices rows = positions_where(points_->size(), [&](Index i) {
    return available_[i] && points_->diagonal()[i] * reach > kSpanned;
  });
  Leverages leverages = basis.leverages(rows, context_);
  for (Index best = 0; !rows.empty() && leverages.values.maxCoeff(&best) > kSpanned;) {
    context_.check();
    layer.push_back(rows[best]);
    leverages.add(best);
  }
}

// Scores the rows outside the pool that are longer than `length`, by the sum of the squares of
// their whitened coordinates times `factor`, or by the largest. If any score is above one, the high
// scorers join the pool.
bool Layers::admit_violators(double length, const Matrix& factor, bool by_largest) {
  constexpr double kNearMiss = 0.8;
  if (longest_outside_ <= length) return false;
  // Reading every row in place is faster than gathering many.
  const bool all = share_longer_than(length) > kWorthReadingAll;
  const Indices suspects = all ? Indices() : positions_above(lengths_, length);
  const Indices gathered = entries_at(rows_, suspects);
  const Matrix combined = product(transform_, factor);
  Vector scores(size_of(all ? rows_ : suspects));
  for_features(all ? rows_ : gathered, [&](Index first, const MatrixView& features) {
    auto out = scores.segment(first, features.rows());
    if (by_largest) {
      largest_squares(product(features, combined), out);
    } else {
      product_row_norms(features, combined, false, out);
    }
  });
  Indices high = positions_above(scores, kNearMiss);
  const auto known = [&](Index i) {
    const Index position = all ? i : suspects[i];
    return pooled_[position] || lengths_[position] == -kInfinity;
  };
  high.erase(std::remove_if(high.begin(), high.end(), known), high.end());
  scores = gather(scores, high);
  if (high.empty() || scores.maxCoeff() <= kSpanned) return false;
  high = entries_at(high, best_and_spread(scores, pool_size(transform_.cols()) / 4));
  add_to_pool(all ? high : entries_at(suspects, high));
  return true;
}

// An estimate, which only chooses between ways to the same guarantee.
double Layers::share_longer_than(double length) const {
  constexpr int kDraws = 400;
  Random random(0, 0);
  int count = 0;
  for (int draw = 0; draw < kDraws; ++draw) {
    if (lengths_[random.below(lengths_.size())] > length) ++count;
  }
  return static_cast<double>(count) / kDraws;
}

// The pool lacks some direction. Either rows outside have it, or a rare level has run out.
void Layers::repair_rank(Indices& base) {
  constexpr double kShare = 1e-6;  // of the longest row's length, below which a residual is ignored
  const Index columns = transform_.cols();
  const Matrix span = extend_span(Matrix(columns, 0), gather_rows(data_, base), 0);
  const Matrix residual = (Matrix::Identity(columns, columns) - product_transposed(span, span)) /
                          (kShare * std::sqrt(longest_outside_));
  if (admit_violators(0, residual, false)) return;
  base.clear();
  if (fresh_) {
    start_pool(true);
  } else {
    whiten();
  }
}

// False if no row outside the pool improves the layer, whose first rows are `base`.
bool Layers::repair_swaps(Indices& base, const Indices& layer) {
  // With W the layer, a swap's ratio is the square of an entry of x W^-1, and a leverage is
  // |x R^-1|^2 for W = Q R. Either is at most |x|^2 times `reach`.
  const Matrix rows = gather_rows(data_, layer);
  Matrix factor = invert_upper(qr_factor(rows));
  if (!options_.spanner) {
    factor = product_transposed(factor, product(rows, factor)) / std::sqrt(options_.zeta);
  }
  const double reach = options_.spanner ? symmetric_eigen(gram(factor), false).values[0]
                                        : factor.colwise().squaredNorm().maxCoeff();
  const double suspects = share_longer_than(1 / reach);
  if (!refitted_ && (!fresh_ || options_.single) && suspects > kWorthRefitting) {
    // Layers are made of the longest rows, and lengths screen best in coordinates that suit those.
    // An intercept, above all, has too little weight in coordinates that suit the average row.
    transform_ = product(transform_, enclosing_whitening(data_, context_));
    refitted_ = true;
    measure_lengths();
    base.clear();
    return true;
  }
  if (options_.single && !options_.spanner && suspects > kUnscreened) {
    // Length says nothing here, and greedy over all the rows starts from a far larger determinant.
    start_pool(true);
    base.clear();
    return true;
  }
  return admit_violators(1 / reach, factor, !options_.spanner);
}

Indices Layers::next() {
  if (longest_outside_ > 0 && size_of(pool_) > 4 * pool_size(transform_.cols())) start_pool(false);
  for (Indices base;;) {
    // A layer with room to spare in the pool is less often improved from outside.
    const double zeta = longest_outside_ > 0 ? std::pow(options_.zeta, 0.25) : options_.zeta;
    if (std::find(available_.begin(), available_.end(), true) != available_.end()) {
      base = local_optimum(*points_, available_, options_.size, zeta, context_, base);
    }
    if (longest_outside_ > 0 && size_of(base) < transform_.cols()) {
      repair_rank(base);
      continue;
    }
    Indices layer = base;
    if (options_.spanner && !base.empty()) extend_to_spanner(layer);
    if (longest_outside_ == 0 || !repair_swaps(base, layer)) return take_out(std::move(layer));
  }
}

// From positions in the pool to rows.
Indices Layers::take_out(Indices layer) {
  for (const Index i : layer) available_[i] = false;
  layer = entries_at(pool_, layer);
  if (layer.empty()) {
    Index filler = 0;
    lengths_.maxCoeff(&filler);
    const auto at = std::find(pool_.begin(), pool_.end(), filler);
    if (at != pool_.end()) available_[at - pool_.begin()] = false;
    layer = {filler};
  }
  for (const Index i : layer) lengths_[i] = -kInfinity;
  left_ -= size_of(layer);
  fresh_ = false;
  return entries_at(rows_, layer);
}

void Layers::remove(const std::function<bool(Index)>& gone) {
  for (Index i = 0; i < lengths_.size(); ++i) {
    if (lengths_[i] == -kInfinity || !gone(rows_[i])) continue;
    lengths_[i] = -kInfinity;
    --left_;
    fresh_ = false;
  }
  for (Index i = 0; i < size_of(pool_); ++i) available_[i] = lengths_[pool_[i]] > -kInfinity;
}

}  // namespace detpick
