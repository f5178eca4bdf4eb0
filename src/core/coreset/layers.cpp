#include "core/coreset/layers.h"

#include <algorithm>
#include <utility>

#include "core/coreset/whitening.h"
#include "core/diversity/search.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// A copy of a layer's row has leverage one, up to round-off.
constexpr double kSpanned = 1 + 1e-9;

Indices pick(const Indices& from, Indices at) {
  for (Index& i : at) i = from[i];
  return at;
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
    whiten(false);
    return;
  }
  lengths_ = gather(all.diagonal(), rows_);
  fill_pool(left_);
}

// Layers are made of the longest rows, and lengths screen best in coordinates that suit those rows.
// An intercept, above all, has too little weight in coordinates that suit the average row.
void Layers::whiten(bool by_pool) {
  const KernelMatrix& kernel = all_.kernel();
  const bool as_is = size_of(rows_) == kernel.size() && kernel.row_scale().size() == 0;
  const Matrix copy = as_is ? Matrix() : kernel.columns(rows_).points;
  const MatrixView features = as_is ? MatrixView(kernel.data()) : MatrixView(copy);
  if (by_pool) {
    transform_ = product(transform_, enclosing_whitening(data_, context_));
  } else {
    transform_ = rough_whitening(features, context_);
    if (transform_.cols() == 0) transform_.setZero(features.cols(), 1);
  }
  Vector lengths = tall_row_norms(features, transform_, transform_.isUpperTriangular(0), context_);
  if (by_pool) lengths = (lengths_.array() > -kInfinity).select(lengths, lengths_);
  lengths_ = std::move(lengths);
  refitted_ = by_pool;
  fill_pool(500 + 50 * transform_.cols());
}

void Layers::fill_pool(Index count) {
  pool_.clear();
  longest_outside_ = 0;
  if (2 * count < left_) {
    pool_ = top_indices(lengths_, count);
    longest_outside_ = lengths_[pool_.back()];
    std::sort(pool_.begin(), pool_.end());
  } else {
    for (Index i = 0; i < lengths_.size(); ++i) {
      if (lengths_[i] > -kInfinity) pool_.push_back(i);
    }
  }
  available_.assign(pool_.size(), true);
  points_ = &all_;
  if (!spanning_ && size_of(pool_) == all_.size()) return;

  const KernelMatrix& kernel = all_.kernel();
  const Indices rows = pick(rows_, pool_);
  KernelMatrix::Spec spec;
  if (spanning_) {
    data_.resize(size_of(rows), transform_.cols());
    all_.for_batches(rows, transform_.cols(), context_, [&](Index first, const Batch& batch) {
      multiply(batch.gathered.points, transform_, data_.middleRows(first, batch.size()));
    });
  } else {
    const KernelMatrix::Spec& given = kernel.spec();
    data_ = gather_rows(kernel.data(), rows);
    spec = {given.type, given.bandwidth, given.ridge,
            given.quality.size() > 0 ? gather(given.quality, rows) : Vector()};
  }
  kernel_.emplace(MatrixMap(data_.data(), data_.rows(), data_.cols()), std::move(spec), context_);
  points_ = &own_points_.emplace(*kernel_, context_);
}

// Adds the row of highest leverage until none exceeds one. Returns the largest leverage that a row
// of unit length can then have.
double Layers::extend_to_spanner(Indices& layer) const {
  Basis basis(*points_, size_of(layer));
  basis.assign(layer, context_);
  const Index rank = basis.size();
  const Vector inverse_spectrum = symmetric_eigen(basis.inverse(), false).values;
  Indices rows;
  for (Index i = 0; i < points_->size(); ++i) {
    if (available_[i] && points_->diagonal()[i] * inverse_spectrum[0] > kSpanned) rows.push_back(i);
  }
  // In these coordinates W'W starts as the identity.
  Matrix local(size_of(rows), rank);
  Vector leverage(size_of(rows));
  points_->for_batches(rows, rank, context_, [&](Index first, const Batch& batch) {
    const Matrix coefficients = basis.coefficients(basis.project(batch).coordinates);
    local.middleRows(first, batch.size()) = coefficients;
    leverage.segment(first, batch.size()) = coefficients.rowwise().squaredNorm();
  });
  Matrix inverse = Matrix::Identity(rank, rank);
  Vector direction(rank);
  for (Index best = 0; !rows.empty() && leverage.maxCoeff(&best) > kSpanned;) {
    context_.check();
    layer.push_back(rows[best]);
    times_vector(inverse, local.row(best).transpose(), direction);
    direction /= std::sqrt(1 + leverage[best]);
    multiply(direction, direction, inverse, {-1, true, true, false});
    Vector lost(local.rows());
    times_vector(local, direction, lost);
    leverage -= lost.cwiseAbs2();
    // Leverages only fall, so rows at or below one are done with.
    if (2 * (leverage.array() > kSpanned).count() > leverage.size()) continue;
    Indices above;
    for (Index i = 0; i < leverage.size(); ++i) {
      if (leverage[i] > kSpanned) above.push_back(i);
    }
    rows = pick(rows, above);
    local = gather_rows(local, above);
    leverage = gather(leverage, above);
  }
  return 1 / symmetric_eigen(gram(gather_rows(data_, layer)), false).values[rank - 1];
}

// How many rows are long enough to spoil a layer whose first `size` rows are the pool's local
// optimum, or zero if all of those are in the pool.
Index Layers::rivals(const Indices& layer, Index size, double spanner_reach) const {
  if (longest_outside_ == 0) return 0;
  Basis basis(*points_, size);
  if (size < transform_.cols() || !basis.assign({layer.begin(), layer.begin() + size}, context_)) {
    return left_;
  }
  // A swap multiplies the determinant by at most |x|^2 H_jj.
  const double reach = std::max(basis.inverse_diagonal().maxCoeff() / options_.zeta, spanner_reach);
  return longest_outside_ * reach <= 1 ? 0 : (lengths_.array() * reach > 1).count() + 1;
}

Indices Layers::next() {
  Indices layer;
  Index size = 0;
  for (;;) {
    const bool any = std::find(available_.begin(), available_.end(), true) != available_.end();
    layer = any ? local_optimum(*points_, available_, options_.size, options_.zeta, context_)
                : Indices();
    size = size_of(layer);
    const double reach = options_.spanner && size > 0 ? extend_to_spanner(layer) : 0;
    const Index wanted = rivals(layer, size, reach);
    if (wanted == 0) break;
    if (!refitted_ && size == transform_.cols() && wanted > 10 * size_of(pool_)) {
      whiten(true);
    } else {
      fill_pool(std::clamp(2 * wanted, 2 * size_of(pool_), 6 * size_of(pool_)));
    }
  }
  if (layer.empty()) {
    Index filler = 0;
    lengths_.maxCoeff(&filler);
    const auto at = std::lower_bound(pool_.begin(), pool_.end(), filler);
    if (at != pool_.end() && *at == filler) available_[at - pool_.begin()] = false;
    layer = {filler};
  } else {
    for (const Index i : layer) available_[i] = false;
    layer = pick(pool_, layer);
  }
  for (const Index i : layer) lengths_[i] = -kInfinity;
  left_ -= size_of(layer);
  layer = pick(rows_, layer);

  // A rare level has run out. Without its direction a small pool will do again.
  if (spanning_ && size > 0 && size < transform_.cols() && left_ > 0) {
    Indices rest;
    for (Index i = 0; i < lengths_.size(); ++i) {
      if (lengths_[i] > -kInfinity) rest.push_back(rows_[i]);
    }
    rows_ = std::move(rest);
    whiten(false);
  }
  return layer;
}

void Layers::remove(const std::function<bool(Index)>& gone) {
  for (Index i = 0; i < lengths_.size(); ++i) {
    if (lengths_[i] == -kInfinity || !gone(rows_[i])) continue;
    lengths_[i] = -kInfinity;
    --left_;
  }
  for (Index i = 0; i < size_of(pool_); ++i) available_[i] = lengths_[pool_[i]] > -kInfinity;
}

}  // namespace detpick
