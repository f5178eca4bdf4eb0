#include "core/variables/rows.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick::variables {
namespace {

constexpr Index kMostStoredColumns = 400;
constexpr Index kColumnsPerTask = 48;
// A column is aliased when this share of its squared length is left: lm()'s tolerance, squared,
// with room for the rounding in a Gram matrix.
constexpr double kAliased = 1e-13;

}  // namespace

Rows::Rows(const Table& x, const VectorView& y, const VectorView& weights, const Indices& assign,
           const Indices& covariates, Context& context)
    : x_(x),
      covariates_(covariates),
      weighted_(weights.size() > 0),
      root_weights_(weights.array().sqrt()) {
  rows_ = x.rows;
  freedom_ = static_cast<double>(rows_ - 1 - size_of(covariates));
  if (!weighted_) root_weights_.setOnes(rows_);
  fit_covariates(y, kAliased);
  if (response_length_ == 0) return;

  std::vector<Origin> measured;
  for (Index j = 0; j < x.cols(); ++j) {
    if (assign[j] >= 0) measured.push_back({j, assign[j]});
  }
  Vector crosses;
  measure(measured, crosses, kAliased, context);
  std::vector<std::pair<Index, Index>> runs;  // minus the width, and the first column
  for (Index first = 0, end = 0; first < size_of(measured); first = end) {
    while (end < size_of(measured) && measured[end].term == measured[first].term) ++end;
    runs.emplace_back(first - end, first);
  }
  std::sort(runs.begin(), runs.end());
  for (const auto& [minus_width, first] : runs) {
    const Index head = columns();
    for (Index j = first; j < first - minus_width; ++j) {
      if (measured[j].length > 0) origins_.push_back(measured[j]);
    }
    if (columns() == head) continue;
    if (columns() > head + 1) keep_independent_columns(head, 1e3 * kAliased, context);
    terms_.push_back(head);
    widths_.resize(columns());
    widths_[head] = columns() - head;
  }
  response_cross_.resize(columns());
  for (Index j = 0; j < columns(); ++j) response_cross_[j] = crosses[origins_[j].source];
  store_gram(context);
}

Rows::Rows(const Rows& base, const Vector& response, const Vector& weights, Context& context)
    : CrossProducts(base),
      x_(base.x_),
      covariates_(base.covariates_),
      weighted_(true),
      root_weights_(base.root_weights_ * weights.array().sqrt()) {
  fit_covariates((response.array() / base.root_weights_).matrix(), 0);
  // A known variance is the limit of many degrees of freedom, of which the rows explain few.
  freedom_ = 1e7 + 1e3 * response_length_ * response_length_;
  y_ *= response_length_ / std::sqrt(freedom_);
  response_length_ = std::sqrt(freedom_) * base.response_length_;
  const Vector base_fit = base.in_user_units({Vector::Zero(to_fixed_.rows()), {}, {}}).fixed;
  loadings_.col(sources()) = base.response_length_ * loadings_.col(sources()) +
                             invert_upper(to_fixed_).lazyProduct(base_fit);

  std::vector<Origin> measured = std::move(origins_);
  Vector crosses;
  measure(measured, crosses, 0, context);
  origins_.clear();
  for (const Index head : terms_) {
    origins_.insert(origins_.end(), &measured[head], &measured[head] + widths_[head]);
    if (widths_[head] > 1) keep_independent_columns(head, -kInfinity, context);
  }
  for (Index j = 0; j < columns(); ++j) response_cross_[j] = crosses[origins_[j].source];
  // Equal weights leave the correlations as they were.
  if (weights.minCoeff() == weights.maxCoeff()) {
    gram_ = base.gram_;
  } else {
    store_gram(context);
  }
}

void Rows::use_link_scale() {
  response_length_ = 1;
  loadings_.col(sources()).setZero();
}

void Rows::store_gram(Context& context) {
  if (columns() > 0 && columns() <= kMostStoredColumns)
    gram_ = gram_of(all_indices(columns()), context);
}

// Fills in each origin, and the entry of `crosses` for its source.
void Rows::measure(std::vector<Origin>& origins, Vector& crosses, double least, Context& context) {
  Random random(0, 0);
  Vector probe(rows());
  for (Index i = 0; i < rows(); ++i) probe[i] = random.uniform() - 0.5;
  probe.normalize();
  crosses.setZero(sources());
  std::vector<Vector> scratch(context.threads());
  const Index count = size_of(origins);
  const Index batch = std::max<Index>(1, 100000 / rows());
  run_tasks(
      context, (count + batch - 1) / batch, 10.0 * rows() * count, [&](Index task, int worker) {
        Vector& left = scratch[worker];
        for (Index j = task * batch; j < std::min(count, (task + 1) * batch); ++j) {
          Origin origin = project_out(x_.col(origins[j].source), origins[j].source, left, least);
          origin.term = origins[j].term;
          if (origin.length > 0) {
            crosses[origin.source] = left.dot(y_) * origin.spread / origin.length;
            origin.fingerprint = left.dot(probe) * origin.spread / origin.length;
          }
          origins[j] = origin;
        }
      });
}

// Takes the mean and the basis out of `values`, and adds them to column `source` of the loadings.
// Leaves the rest in `left`, weighted and divided by the spread. The length is zero if under
// `least` of the squares remain.
Rows::Origin Rows::project_out(const VectorView& values, Index source, Vector& left, double least) {
  const auto shifted = values.array() - values[0];
  const double mean =
      values[0] +
      (weighted_ ? (root_weights_.square() * shifted).sum() : shifted.sum()) / total_weight_;
  // Dividing by the largest deviation first keeps squares from overflowing in any units.
  Origin origin{source, 0, 0, (values.array() - mean).abs().maxCoeff()};
  loadings_(0, source) += mean;
  if (!(origin.spread > std::max(2 * kEpsilon * std::abs(mean), 1e-305))) return origin;
  left = (values.array() - mean) * (1 / origin.spread);
  if (weighted_) left.array() *= root_weights_;
  const double whole = left.squaredNorm();
  for (Index c = 0; c < basis_.cols(); ++c) {
    const double overlap = basis_.col(c).dot(left);
    left -= overlap * basis_.col(c);
    loadings_(c + 1, source) += overlap * origin.spread;
  }
  const double squares = basis_.cols() > 0 ? left.squaredNorm() : whole;
  if (squares >= least * whole) origin.length = origin.spread * std::sqrt(squares);
  return origin;
}

// Makes the basis, and standardizes the response.
void Rows::fit_covariates(const VectorView& y, double least) {
  total_weight_ = root_weights_.square().sum();
  loadings_.setZero(1 + size_of(covariates_), x_.cols() + 1);
  // A second projection removes the first one's rounding, which is at the scale of the origin.
  const auto project_twice = [&](const VectorView& values, Index source, double share) {
    Origin origin = project_out(values, source, y_, share);
    if (origin.length > 0)
      origin = project_out((origin.spread * y_.array() / root_weights_).matrix(), source, y_, 0);
    y_ = origin.length > 0 ? Vector(y_ * (origin.spread / origin.length)) : Vector::Zero(rows());
    return origin.length;
  };
  Matrix factor = Matrix::Identity(loadings_.rows(), loadings_.rows());
  for (const Index source : covariates_) {
    const double length = project_twice(x_.col(source), source, least / 10);
    if (length == 0) {
      aliased_.push_back(source);
      continue;
    }
    basis_.conservativeResize(rows(), basis_.cols() + 1);
    basis_.rightCols(1) = y_;
    factor.col(basis_.cols()) = loadings_.col(source);
    factor(basis_.cols(), basis_.cols()) = length;
  }
  to_fixed_ = invert_upper(factor);
  fixed_spread_.setOnes(factor.rows());
  fixed_spread_[0] = 1 / std::sqrt(total_weight_);
  if (aliased_.empty()) response_length_ = project_twice(y, sources(), least * least);
}

// The term is the columns from `head` to the end. A Cholesky factorization skips the aliased ones.
void Rows::keep_independent_columns(Index head, double least, Context& context) {
  Indices members = all_indices(columns() - head);
  for (Index& member : members) member += head;
  Matrix left = gram_of(members, context);
  Indices kept;
  double log_det = 0;
  for (Index j = 0; j < left.cols(); ++j) {
    context.check();
    if (left(j, j) < least) continue;
    left(j, j) = std::max(left(j, j), kEpsilon);
    origins_[head + size_of(kept)] = origins_[head + j];
    kept.push_back(j);
    log_det += std::log(left(j, j));
    for (Index l = j + 1; l < left.cols(); ++l) {
      const Index below = left.rows() - l;
      left.col(l).tail(below) -= left(l, j) / left(j, j) * left.col(j).tail(below);
    }
    left.col(j) /= std::sqrt(left(j, j));
    left.col(j).head(j).setZero();
  }
  origins_.resize(head + size_of(kept));
  term_whiteners_.resize(head + 1);
  term_log_dets_.resize(head + 1);
  term_whiteners_[head] = invert_upper(gather_rows(gather_rows(left, kept).transpose(), kept));
  term_log_dets_[head] = log_det;
}

void Rows::standardize(const Index* columns, Index first_row, MatrixSpan out) const {
  Matrix loadings(basis_.cols(), out.cols());
  for (Index j = 0; j < out.cols(); ++j) {
    const Origin& origin = origins_[columns[j]];
    out.col(j) = (x_.col(origin.source).segment(first_row, out.rows()).array() -
                  loadings_(0, origin.source)) *
                 (1 / origin.length);
    if (weighted_) out.col(j).array() *= root_weights_.segment(first_row, out.rows());
    loadings.col(j) = loadings_.col(origin.source).tail(basis_.cols()) / origin.length;
  }
  if (basis_.cols() == 0) return;
  multiply(basis_.middleRows(first_row, out.rows()), loadings, out, {-1, true, false, false});
}

Matrix Rows::design(const Indices& columns, Index first_row, Index count) const {
  Matrix out(count, 1 + basis_.cols() + size_of(columns));
  out.col(0) = root_weights_.segment(first_row, count);
  if (basis_.cols() > 0) out.middleCols(1, basis_.cols()) = basis_.middleRows(first_row, count);
  standardize(columns.data(), first_row, out.rightCols(size_of(columns)));
  return out;
}

Matrix Rows::gram_of(const Indices& columns, Context& context) const {
  return sum_row_blocks(rows(), size_of(columns), context, [&](Index first, Index count) {
    Matrix block(count, size_of(columns));
    standardize(columns.data(), first, block);
    return gram(block);
  });
}

Matrix Rows::cross(const Indices& left, const Indices& right, Context& context) const {
  Matrix out = Matrix::Zero(size_of(left), size_of(right));
  if (has_gram()) {
    for (Index j = 0; j < out.cols(); ++j) {
      for (Index i = 0; i < out.rows(); ++i) out(i, j) = gram_(left[i], right[j]);
    }
    return out;
  }
  if (out.size() == 0) return out;
  if (left == right) return gram_of(left, context);
  constexpr Index kRowsPerPass = 2048;
  const Index tasks = (out.rows() + kColumnsPerTask - 1) / kColumnsPerTask;
  std::vector<Matrix> blocks(context.threads());
  for (Index first_row = 0; first_row < rows(); first_row += kRowsPerPass) {
    const Index height = std::min(kRowsPerPass, rows() - first_row);
    Matrix others(height, out.cols());
    standardize(right.data(), first_row, others);
    const auto work = static_cast<double>(height * out.rows() * (out.cols() + 8));
    run_tasks(context, tasks, work, [&](Index task, int worker) {
      const Index first = task * kColumnsPerTask;
      Matrix& block = blocks[worker];
      block.resize(height, std::min(kColumnsPerTask, out.rows() - first));
      standardize(left.data() + first, first_row, block);
      out.middleRows(first, block.cols()) += cross_product(block, others);
    });
  }
  return out;
}

}  // namespace detpick::variables
