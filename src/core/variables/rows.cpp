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

Vector linear_predictor(const Table& x, const VectorView& slopes, Context& context) {
  Vector out = Vector::Zero(x.rows);
  for_row_blocks(x.rows, x.cols(), context, [&](Index first, Index count, int) {
    for (Index j = 0; j < x.cols(); ++j) {
      if (slopes[j] != 0) out.segment(first, count) += slopes[j] * x.col(j).segment(first, count);
    }
  });
  return out;
}

Rows::Rows(const Table& x, const VectorView& y, const Indices& assign, const Indices& covariates,
           Context& context)
    : x_(x) {
  rows_ = x.rows;
  freedom_ = static_cast<double>(rows_ - 1 - size_of(covariates));
  loadings_.setZero(1 + size_of(covariates), x.cols() + 1);
  fit_covariates(covariates, y);
  if (response_length_ == 0) return;

  std::vector<double> lengths(x.cols());
  std::vector<double> crosses(x.cols());
  std::vector<Vector> scratch(context.threads());
  const Index batch = std::max<Index>(1, 100000 / rows());
  run_tasks(context, (x.cols() + batch - 1) / batch, 10.0 * rows() * x.cols(),
            [&](Index task, int worker) {
              for (Index j = task * batch; j < std::min(x.cols(), (task + 1) * batch); ++j) {
                if (assign[j] >= 0)
                  lengths[j] = project_out(x.col(j), j, scratch[worker], kAliased);
                if (lengths[j] > 0) crosses[j] = scratch[worker].dot(y_);
              }
            });

  std::vector<std::pair<Index, Index>> runs;  // minus the width, and the first column
  for (Index first = 0, end = 0; first < x.cols(); first = end) {
    while (end < x.cols() && assign[end] == assign[first]) ++end;
    runs.emplace_back(first - end, first);
  }
  std::sort(runs.begin(), runs.end());
  for (const auto& [minus_width, first] : runs) {
    const Index head = columns();
    for (Index j = first; j < first - minus_width; ++j) {
      if (lengths[j] > 0) origins_.push_back({j, lengths[j]});
    }
    if (columns() == head) continue;
    if (columns() > head + 1) keep_independent_columns(head, context);
    terms_.push_back(head);
    widths_.resize(columns());
    widths_[head] = columns() - head;
  }

  response_cross_.resize(columns());
  for (Index j = 0; j < columns(); ++j) response_cross_[j] = crosses[origins_[j].source];
  if (columns() > 0 && columns() <= kMostStoredColumns) {
    gram_ = gram_of(all_indices(columns()), context);
  }
}

// Takes the mean and the basis out of `values`, and adds them to column `source` of the loadings.
// Leaves the rest in `left` with unit length, and returns the length that it had: zero if under
// `least` of the squares remain.
double Rows::project_out(const VectorView& values, Index source, Vector& left, double least) {
  const double mean = values[0] + (values.array() - values[0]).mean();
  // Dividing by the largest deviation first keeps squares from overflowing in any units.
  const double spread = (values.array() - mean).abs().maxCoeff();
  if (!(spread > std::max(2 * kEpsilon * std::abs(mean), 1e-305))) return 0;
  left = (values.array() - mean) * (1 / spread);
  const double whole = left.squaredNorm();
  loadings_(0, source) += mean;
  for (Index c = 0; c < basis_.cols(); ++c) {
    const double overlap = basis_.col(c).dot(left);
    left -= overlap * basis_.col(c);
    loadings_(c + 1, source) += overlap * spread;
  }
  const double squares = basis_.cols() > 0 ? left.squaredNorm() : whole;
  if (squares < least * whole) return 0;
  left *= 1 / std::sqrt(squares);
  return spread * std::sqrt(squares);
}

void Rows::fit_covariates(const Indices& covariates, const VectorView& y) {
  // A second projection removes the first one's rounding, which is at the scale of the origin.
  const auto project_twice = [&](const VectorView& values, Index source, double least) {
    const double length = project_out(values, source, y_, least);
    return length > 0 ? project_out(length * y_, source, y_, 0) : 0;
  };
  Matrix factor = Matrix::Identity(loadings_.rows(), loadings_.rows());
  for (const Index source : covariates) {
    const double length = project_twice(x_.col(source), source, kAliased / 10);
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
  fixed_spread_[0] = 1 / std::sqrt(rows());
  if (aliased_.empty()) response_length_ = project_twice(y, sources(), kAliased * kAliased);
}

// The term is the columns from `head` to the end. A Cholesky factorization skips the aliased ones.
void Rows::keep_independent_columns(Index head, Context& context) {
  Indices members = all_indices(columns() - head);
  for (Index& member : members) member += head;
  Matrix left = gram_of(members, context);
  Indices kept;
  double log_det = 0;
  for (Index j = 0; j < left.cols(); ++j) {
    context.check();
    if (left(j, j) < 1e3 * kAliased) continue;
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
    loadings.col(j) = loadings_.col(origin.source).tail(basis_.cols()) / origin.length;
  }
  if (basis_.cols() == 0) return;
  multiply(basis_.middleRows(first_row, out.rows()), loadings, out, {-1, true, false, false});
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
