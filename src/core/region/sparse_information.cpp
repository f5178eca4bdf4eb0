#include "core/region/sparse_information.h"

#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/objective/exchange_formulas.h"
#include "core/region/padded_kernels.h"
#include "core/runtime/failure.h"

namespace detpick {
namespace {

// A change that keeps less of the determinant than this would leave too few digits in M^-1.
constexpr double kLeastRatio = 1e-4;
// A design whose mean prediction variance is this many times its parameters counts as singular,
constexpr double kSingularVariance = 1e6;
// and is steadied by this share of an average run.
constexpr double kSteadyingShare = 1e-3;
// Loss per unit by which D's loss is above its ceiling.
constexpr double kCeilingPenalty = 20;

double sparse_dot(const Indices& columns, const double* sparse, const double* dense) {
  double total = 0;
  for (std::size_t c = 0; c < columns.size(); ++c) total += sparse[c] * dense[columns[c]];
  return total;
}

Matrix padded(const Matrix& square, Index size) {
  Matrix out = Matrix::Zero(size, size);
  out.topLeftCorner(square.rows(), square.cols()) = square;
  return out;
}

}  // namespace

void SparseInformation::Form::open(const Matrix& all_rows, const Indices& runs) {
  const Index n = size_of(runs);
  const Index size = kernel.rows();
  images.setZero(size, 2 * n);
  inner.resize(2 * n, 2 * n);
  for (Index a = 0; a < n; ++a) {
    add_columns(kernel.data(), size, nullptr, &all_rows(0, runs[a]), size, &images(0, a));
    images.col(n + a) = images.col(a);
    for (Index b = 0; b <= a; ++b) {
      const double product = images.col(a).dot(all_rows.col(runs[b]));
      for (const Index i : {a, n + a}) {
        for (const Index j : {b, n + b}) inner(i, j) = inner(j, i) = product;
      }
    }
  }
}

void SparseInformation::Form::try_change(const RunChange& change, Index n) {
  const Indices& columns = *change.columns;
  trial_inner = inner;
  scratch.resize(kernel.rows(), 1);
  for (Index a = 0; a < n; ++a) {
    const double* difference = &change.difference(0, a);
    for (Index b = 0; b < 2 * n; ++b) {
      const double product = sparse_dot(columns, difference, &images(0, b));
      trial_inner(a, b) += product;
      trial_inner(b, a) += product;
    }
    for (const Index j : columns) scratch(j) = sparse_dot(columns, difference, &kernel(0, j));
    for (Index b = 0; b < n; ++b) {
      trial_inner(a, b) += sparse_dot(columns, &change.difference(0, b), scratch.data());
    }
  }
}

void SparseInformation::Form::accept(const RunChange& change, Index n) {
  const Indices& columns = *change.columns;
  // With d the change and f a row: f'K d before it, plus d'K (f + d) after it.
  const auto add_products = [&](bool after) {
    for (Index a = 0; a < n; ++a) {
      for (Index b = 0; b < 2 * n; ++b) {
        const double product = sparse_dot(columns, &change.difference(0, a), &images(0, b));
        (after ? inner(a, b) : inner(b, a)) += product;
      }
    }
  };
  add_products(false);
  for (Index a = 0; a < n; ++a) {
    add_columns(kernel.data(), kernel.rows(), columns.data(), &change.difference(0, a),
                size_of(columns), &images(0, a));
  }
  add_products(true);
}

void SparseInformation::Form::prepare_line(const Indices& columns, const Indices& starts,
                                           const double* others) {
  const Index count = size_of(starts) - 1;
  for (Index g = 0; g < count; ++g) {
    double own = 0, cross = 0;
    Steps bend{};
    for (Index p = starts[g]; p < starts[g + 1]; ++p) {
      if (others[p] == 0) continue;
      const double* column = &kernel(0, columns[p]);
      own += others[p] * images(columns[p], 0);
      cross += others[p] * images(columns[p], 1);
      double within = 0.5 * others[p] * column[columns[p]];
      for (Index q = starts[g]; q < p; ++q) within += others[q] * column[columns[q]];
      bend[g] += others[p] * within;
      for (Index h = 0; h < g; ++h) {
        double between = 0;
        for (Index q = starts[h]; q < starts[h + 1]; ++q) between += others[q] * column[columns[q]];
        bend[h] += others[p] * between;
      }
    }
    own_slope[g] = own;
    cross_slope[g] = cross;
    curvature[g] = bend;
  }
}

void SparseInformation::Form::along(const Steps& steps, Index count, double& own,
                                    double& cross) const {
  own = inner(0, 0);
  cross = inner(0, 1);
  for (Index g = 0; g < count; ++g) {
    double rate = own_slope[g];
    for (Index h = 0; h <= g; ++h) rate += curvature[g][h] * steps[h];
    own += 2 * steps[g] * rate;
    cross += steps[g] * cross_slope[g];
  }
}

SparseInformation::SparseInformation(const RegionCriterion& criterion, Index runs)
    : weights(runs),
      potential(criterion.potential, runs),
      criterion_(criterion),
      size_((criterion.fixed.rows() + kPadding - 1) / kPadding * kPadding),
      weighted_(criterion.targets.size() > 0),
      targets_(padded(criterion.targets, size_)) {
  rows.setZero(size_, runs);
}

void SparseInformation::reset() {
  const Index d = criterion_.fixed.rows();
  const Matrix scaled = rows.topRows(d) * weights.cwiseSqrt().asDiagonal();
  const Matrix information = criterion_.fixed + gram(scaled.transpose());
  Matrix inverse;
  for (const double share : {0.0, kSteadyingShare}) {
    Matrix lower = information + share * criterion_.typical;
    singular_ = share > 0;
    if (!cholesky(lower)) {
      if (singular_) throw Failure("The model's columns are too badly scaled to be searched.");
      continue;
    }
    log_determinant_ = 2 * lower.diagonal().array().log().sum();
    const Matrix root = invert_upper(lower.transpose());
    inverse = product_transposed(root, root);
    if (inverse.cwiseProduct(criterion_.typical).sum() < kSingularVariance * d) break;
  }
  leverage_.kernel = padded(inverse, size_);
  if (weighted_) {
    const Matrix half = product(leverage_.kernel, targets_);
    benefit_.kernel = product(half, leverage_.kernel);
    trace_ = half.trace();
  }
  if (criterion_.potential > 0) {
    Matrix cross = product_transposed(potential * weights.asDiagonal(), rows);
    cross.leftCols(d) += criterion_.fixed_cross;
    alias_ = product(cross, leverage_.kernel);
    alias_slope_ = product(cross, benefit_.kernel);
    aliasing_ = std::max(alias_slope_.cwiseProduct(cross).sum(), 0.0);
  }
  loss_ = combined_loss(log_determinant_, trace_, aliasing_);
  work += 2000 + 0.2 * d * d * (rows.cols() + (weighted_ ? 4 : 2) * d);
}

double SparseInformation::plain_loss() const {
  return criterion_.is_trace() ? std::log(trace_) : -log_determinant_ / criterion_.parameters;
}

double SparseInformation::combined_loss(double log_determinant, double trace,
                                        double aliasing) const {
  if (criterion_.is_trace()) return trace > 0 ? std::log(trace) : kInfinity;
  const double plain = -log_determinant / criterion_.parameters;
  if (criterion_.potential == 0) return plain;
  return plain + alias_share * std::log1p(aliasing) +
         kCeilingPenalty * std::max(plain - criterion_.ceiling, 0.0);
}

void SparseInformation::open(const Indices& runs) {
  open_ = runs;
  changed_ = false;
  const Index n = size_of(runs);
  leverage_.open(rows, runs);
  if (weighted_) benefit_.open(rows, runs);
  original_weights_.resize(n);
  for (Index a = 0; a < n; ++a) original_weights_[a] = weights[runs[a]];
  work += (weighted_ ? 2 : 1) * n * (60 + 0.1 * size_ * size_);
  if (criterion_.potential == 0) return;
  residuals_.resize(criterion_.potential, 2 * n);
  slopes_.resize(criterion_.potential, 2 * n);
  for (Index a = 0; a < n; ++a) {
    times_vector(alias_, rows.col(runs[a]), residuals_.col(a));
    residuals_.col(n + a) = residuals_.col(a) = potential.col(runs[a]) - residuals_.col(a);
    times_vector(alias_slope_, rows.col(runs[a]), slopes_.col(a));
    slopes_.col(n + a) = slopes_.col(a);
  }
  work += 0.3 * n * size_ * criterion_.potential;
}

// Gauss-Jordan elimination needs no pivoting here: the present rows' block is positive definite,
// and what they leave of the originals' is negative definite unless the design turns singular.
double SparseInformation::evaluate(const Matrix& leverage, const Matrix& benefit,
                                   const Vector& new_weights) {
  const Index n = size_of(open_);
  const Index size = 2 * n;
  core_ = leverage;
  for (Index a = 0; a < n; ++a) {
    core_(a, a) += 1 / new_weights[a];
    core_(n + a, n + a) -= 1 / original_weights_[a];
  }
  double ratio = 1;
  double* core = core_.data();
  for (Index p = 0; p < size; ++p) {
    double* pivots = core + p * size;
    const double share = pivots[p] * (p < n ? new_weights[p] : -original_weights_[p - n]);
    if (!(share > kSingularRatio)) return kInfinity;
    ratio *= share;
    const double inverse = 1 / pivots[p];
    pivots[p] = 1;
    for (Index i = 0; i < size; ++i) pivots[i] *= inverse;
    for (Index j = 0; j < size; ++j) {
      if (j == p) continue;
      double* column = core + j * size;
      const double multiple = column[p];
      column[p] = 0;
      for (Index i = 0; i < size; ++i) column[i] -= multiple * pivots[i];
    }
  }
  work += 30 + 0.6 * size * size * size;
  if (ratio < kLeastRatio) return kInfinity;
  trial_log_determinant_ = log_determinant_ + std::log(ratio);
  if (weighted_) trial_trace_ = trace_ - core_.cwiseProduct(benefit).sum();
  return combined_loss(trial_log_determinant_, trial_trace_, aliasing_);
}

// A' grows by R C U' M^-1, for the residuals R and the core C.
double SparseInformation::try_aliasing(const RunChange& change) {
  const Index n = size_of(open_);
  trial_residuals_ = residuals_;
  trial_slopes_ = slopes_;
  for (Index a = 0; a < n; ++a) {
    trial_residuals_.col(a) += change.potential.col(a) - potential.col(open_[a]);
    for (Index c = 0; c < size_of(*change.columns); ++c) {
      const Index j = (*change.columns)[c];
      trial_residuals_.col(a) -= change.difference(c, a) * alias_.col(j);
      trial_slopes_.col(a) += change.difference(c, a) * alias_slope_.col(j);
    }
  }
  gains_.noalias() = trial_residuals_.lazyProduct(core_);
  double total = aliasing_ + 2 * gains_.cwiseProduct(trial_slopes_).sum();
  for (Index a = 0; a < 2 * n; ++a) {
    for (Index b = 0; b <= a; ++b) {
      total += (a == b ? 1 : 2) * benefit_.trial_inner(a, b) * gains_.col(a).dot(gains_.col(b));
    }
  }
  work += 0.5 * n * criterion_.potential * (8 * n + 8 + size_of(*change.columns));
  trial_aliasing_ = std::max(total, 0.0);
  return combined_loss(trial_log_determinant_, trial_trace_, trial_aliasing_);
}

double SparseInformation::loss_after(const RunChange& change) {
  const Index n = size_of(open_);
  const Index q = size_of(*change.columns);
  leverage_.try_change(change, n);
  if (weighted_) benefit_.try_change(change, n);
  work += (weighted_ ? 2 : 1) * (30 + 0.6 * n * q * (q + 3 * n + 6));
  const double loss = evaluate(leverage_.trial_inner, benefit_.trial_inner, change.weights);
  return criterion_.potential > 0 && std::isfinite(loss) ? try_aliasing(change) : loss;
}

void SparseInformation::accept(const RunChange& change) {
  const Index n = size_of(open_);
  if (criterion_.potential > 0) {
    loss_ = loss_after(change);
    residuals_.swap(trial_residuals_);
    slopes_.swap(trial_slopes_);
    for (Index a = 0; a < n; ++a) potential.col(open_[a]) = change.potential.col(a);
  }
  leverage_.accept(change, n);
  if (weighted_) benefit_.accept(change, n);
  for (Index a = 0; a < n; ++a) {
    weights[open_[a]] = change.weights[a];
    for (Index c = 0; c < size_of(*change.columns); ++c) {
      rows((*change.columns)[c], open_[a]) += change.difference(c, a);
    }
  }
  if (criterion_.potential == 0) loss_ = evaluate(leverage_.inner, benefit_.inner, change.weights);
  work += (weighted_ ? 2 : 1) * n * (40 + size_of(*change.columns) * (0.1 * size_ + 3 * n));
  changed_ = true;
}

void SparseInformation::close() {
  if (!changed_) return;
  const Index n = size_of(open_);
  Vector present(n);
  for (Index a = 0; a < n; ++a) present[a] = weights[open_[a]];
  if (!std::isfinite(evaluate(leverage_.inner, benefit_.inner, present))) {
    reset();
    return;
  }
  log_determinant_ = trial_log_determinant_;
  trace_ = trial_trace_;
  gains_.setZero(size_, 2 * n);
  add_combinations(leverage_.images, core_, gains_.data());
  subtract_outer(leverage_.kernel, gains_, leverage_.images);
  if (weighted_) {
    // With V the gains, B falls by V Y' + Y V', for Y = B U - V (U'B U) / 2.
    update_left_.resize(size_, 4 * n);
    update_right_.resize(size_, 4 * n);
    update_left_ << gains_, benefit_.images;
    benefit_.inner *= -0.5;
    add_combinations(gains_, benefit_.inner, &update_left_(0, 2 * n));
    update_right_ << update_left_.rightCols(2 * n), gains_;
    subtract_outer(benefit_.kernel, update_left_, update_right_);
  }
  work += (weighted_ ? 2.5 : 1) * n * (100 + 0.2 * size_ * size_);
  if (criterion_.potential == 0) return;
  multiply(residuals_, gains_, alias_, {1, true, true, false});
  const Matrix counted = alias_ * targets_.diagonal().asDiagonal();
  multiply(counted, leverage_.kernel, alias_slope_);
  aliasing_ = counted.cwiseProduct(alias_).sum();
  work += 500 + 0.1 * size_ * (size_ + 10) * criterion_.potential;
}

void SparseInformation::prepare_line(const Indices& columns, const Indices& starts,
                                     const double* others) {
  functions_ = size_of(starts) - 1;
  leverage_.prepare_line(columns, starts, others);
  if (weighted_) benefit_.prepare_line(columns, starts, others);
  work += (weighted_ ? 2 : 1) * (20 + 0.3 * size_of(columns) * (size_of(columns) + 10));
}

double SparseInformation::loss_along(const Steps& steps, double weight) const {
  const double original = original_weights_[0];
  const double both = weight == original ? weight : std::sqrt(weight * original);
  double own = 0, cross = 0;
  leverage_.along(steps, functions_, own, cross);
  const Pair pair(original * leverage_.inner(1, 1), weight * own, both * cross);
  // Stricter than evaluate(), so that round-off cannot make that refuse what this allowed.
  if (!(pair.ratio > 2 * kLeastRatio)) return kInfinity;
  if (!weighted_) return combined_loss(log_determinant_ + std::log(pair.ratio), 0, 0);
  benefit_.along(steps, functions_, own, cross);
  const double fall = pair.fall(original * benefit_.inner(1, 1), weight * own, both * cross);
  return combined_loss(0, trace_ - fall, 0);
}

}  // namespace detpick
