#include "core/variables/regression.h"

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

void run_tasks(Context& context, Index count, double work, const Context::Task& task) {
  if (work > 2e6) {
    context.parallel_for(count, task);
    return;
  }
  context.check();
  for (Index i = 0; i < count; ++i) task(i, 0);
}

Vector linear_predictor(const Table& x, const VectorView& slopes, Context& context) {
  Vector out = Vector::Zero(x.rows);
  for_row_blocks(x.rows, x.cols(), context, [&](Index first, Index count, int) {
    for (Index j = 0; j < x.cols(); ++j) {
      if (slopes[j] != 0) out.segment(first, count) += slopes[j] * x.col(j).segment(first, count);
    }
  });
  return out;
}

Regression::Regression(const Table& x, const VectorMap& y, const Indices& assign,
                       const MatrixMap& basis, Context& context)
    : x_(x), y_(y), basis_(basis), loadings_(Matrix::Zero(basis.cols(), x.cols())) {
  std::vector<Origin> measured(x.cols());
  std::vector<double> crosses(x.cols());
  const Index batch = std::max<Index>(1, 100000 / rows());
  run_tasks(context, (x.cols() + batch - 1) / batch, 10.0 * rows() * x.cols(),
            [&](Index task, int) {
              for (Index j = task * batch; j < std::min(x.cols(), (task + 1) * batch); ++j) {
                if (assign[j] >= 0) measured[j] = measure(j, crosses[j]);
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
      if (measured[j].length > 0) origins_.push_back(measured[j]);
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

Regression::Origin Regression::measure(Index source, double& response_cross) {
  const Eigen::Map<const Eigen::ArrayXd> column(x_.columns[source], rows());
  Origin origin{source, column[0] + (column - column[0]).mean(), 0};
  // Dividing by the largest deviation first keeps squares from overflowing in any units.
  const double spread = (column - origin.mean).abs().maxCoeff();
  if (!(spread > std::max(2 * kEpsilon * std::abs(origin.mean), 1e-305))) return origin;
  const auto scaled = ((column - origin.mean) * (1 / spread)).matrix();
  double squares = scaled.squaredNorm();
  double cross = 0;
  if (basis_.cols() == 0) {
    cross = scaled.dot(y_);
  } else {
    // In pieces, so that a tall column needs no copy.
    constexpr Index kHeight = 4096;
    const double whole = std::exchange(squares, 0);
    auto loadings = loadings_.col(source);
    Vector piece;
    Vector overlaps(basis_.cols());
    for (Index first = 0; first < rows(); first += kHeight) {
      piece = scaled.segment(first, std::min(kHeight, rows() - first));
      cross_times_vector(basis_.middleRows(first, piece.size()), piece, overlaps);
      loadings += overlaps;
    }
    for (Index first = 0; first < rows(); first += kHeight) {
      piece.resize(std::min(kHeight, rows() - first));
      times_vector(basis_.middleRows(first, piece.size()), loadings, piece);
      piece = scaled.segment(first, piece.size()) - piece;
      squares += piece.squaredNorm();
      cross += piece.dot(y_.segment(first, piece.size()));
    }
    loadings *= spread;
    if (squares < kAliased * whole) return origin;
  }
  origin.length = spread * std::sqrt(squares);
  response_cross = cross / std::sqrt(squares);
  return origin;
}

// The term is the columns from `head` to the end. A Cholesky factorization skips the aliased ones.
void Regression::keep_independent_columns(Index head, Context& context) {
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

Indices Regression::columns_of(const Terms& terms) const {
  Indices all;
  for (const Index head : terms) {
    for (Index j = head; j < head + widths_[head]; ++j) all.push_back(j);
  }
  return all;
}

void Regression::standardize(const Index* columns, Index first_row, MatrixSpan out) const {
  Matrix loadings(basis_.cols(), out.cols());
  for (Index j = 0; j < out.cols(); ++j) {
    const Origin& origin = origins_[columns[j]];
    out.col(j) = (x_.col(origin.source).segment(first_row, out.rows()).array() - origin.mean) *
                 (1 / origin.length);
    loadings.col(j) = loadings_.col(origin.source) / origin.length;
  }
  if (basis_.cols() == 0) return;
  multiply(basis_.middleRows(first_row, out.rows()), loadings, out, {-1, true, false, false});
}

Matrix Regression::gram_of(const Indices& columns, Context& context) const {
  return sum_row_blocks(rows(), size_of(columns), context, [&](Index first, Index count) {
    Matrix block(count, size_of(columns));
    standardize(columns.data(), first, block);
    return gram(block);
  });
}

Matrix Regression::cross(const Indices& left, const Indices& right, Context& context) const {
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
