#ifndef DETPICK_VARIABLES_REGRESSION_H
#define DETPICK_VARIABLES_REGRESSION_H

#include "core/linalg/types.h"
#include "core/runtime/context.h"

namespace detpick::variables {

// A term is one column, or the adjacent columns of a factor, and is named by its first column: its
// head. A model is a sorted list of heads.
using Terms = Indices;

// Columns of one length, wherever each lies in memory: a matrix's, or a data frame's.
struct Table {
  Index rows = 0;
  std::vector<const double*> columns;

  Index cols() const { return size_of(columns); }
  VectorMap col(Index j) const { return {columns[j], rows}; }
};

// The table times a vector. Columns with a zero coefficient are not read.
Vector linear_predictor(const Table& x, const VectorView& slopes, Context& context);

// The predictors as every method sees them: centred, with the always-included covariates projected
// out, and of unit length. The input is never copied. Blocks of it are standardized as they are
// read, which keeps every digit when a column's mean is far larger than its spread.
class Regression {
 public:
  // Where a standardized column came from: (x[, source] - mean - basis * loadings) / length.
  struct Origin {
    Index source = 0;
    double mean = 0;
    double length = 0;
  };

  // `assign` gives each column of x its term, or -1 to ignore it. `basis` is orthonormal and
  // centred, and `y` is orthogonal to it and to the constant. Columns with nothing left in them are
  // dropped. Wide terms come first, and the rest keep their order.
  Regression(const Table& x, const VectorMap& y, const Indices& assign, const MatrixMap& basis,
             Context& context);

  Index rows() const { return x_.rows; }
  Index columns() const { return size_of(origins_); }
  double freedom() const { return static_cast<double>(rows() - 1 - basis_.cols()); }
  const Terms& terms() const { return terms_; }
  const Origin& origin(Index column) const { return origins_[column]; }
  const Matrix& loadings() const { return loadings_; }  // one column for each column of x
  const VectorMap& response() const { return y_; }
  const Vector& response_cross() const { return response_cross_; }

  // Zero for a column that is not a head.
  Index width(Index column) const { return widths_[column]; }
  Indices columns_of(const Terms& terms) const;
  // The upper triangular matrix that makes a wide term's columns orthonormal.
  const Matrix& term_whitener(Index head) const { return term_whiteners_[head]; }
  // The log determinant of any term's Gram matrix.
  double term_log_det(Index head) const { return widths_[head] > 1 ? term_log_dets_[head] : 0; }

  // Whether there are few enough columns for cross() to be a table look-up.
  bool has_gram() const { return gram_.size() > 0; }
  const Matrix& stored_gram() const { return gram_; }
  // The correlations of columns `left` with columns `right`.
  Matrix cross(const Indices& left, const Indices& right, Context& context) const;
  // Fills `out` with the rows from `first_row` on, of as many `columns` as it has room for.
  void standardize(const Index* columns, Index first_row, MatrixSpan out) const;

 private:
  Origin measure(Index source, double& response_cross);
  Matrix gram_of(const Indices& columns, Context& context) const;
  void keep_independent_columns(Index head, Context& context);

  Table x_;
  VectorMap y_;
  MatrixMap basis_;
  Matrix loadings_;
  std::vector<Origin> origins_;
  Indices widths_;
  Terms terms_;
  std::vector<Matrix> term_whiteners_;
  std::vector<double> term_log_dets_;
  Vector response_cross_;
  Matrix gram_;
};

// context.parallel_for(), unless `work` multiplications are too few to pay for a thread.
void run_tasks(Context& context, Index count, double work, const Context::Task& task);

}  // namespace detpick::variables

#endif
