#ifndef DETPICK_VARIABLES_ROWS_H
#define DETPICK_VARIABLES_ROWS_H

#include "core/variables/cross_products.h"

namespace detpick::variables {

// Columns of one length, wherever each lies in memory: a matrix's, or a data frame's.
struct Table {
  Index rows = 0;
  std::vector<const double*> columns;

  Index cols() const { return size_of(columns); }
  VectorMap col(Index j) const { return {columns[j], rows}; }
};

// The table times a vector. Columns with a zero coefficient are not read.
Vector linear_predictor(const Table& x, const VectorView& slopes, Context& context);

// Cross products from the data's rows. The input is never copied. Blocks of it are standardized as
// they are read, which keeps every digit when a column's mean is far larger than its spread.
class Rows : public CrossProducts {
 public:
  // `assign` gives each column of x its term, or -1 if it is no candidate. Columns with nothing
  // left in them are dropped. Wide terms come first, and the rest keep their order.
  Rows(const Table& x, const VectorView& y, const Indices& assign, const Indices& covariates,
       Context& context);

  Matrix cross(const Indices& left, const Indices& right, Context& context) const override;
  bool has_gram() const override { return gram_.size() > 0; }

  const Vector& response() const { return y_; }
  // Fills `out` with the rows from `first_row` on, of as many `columns` as it has room for.
  void standardize(const Index* columns, Index first_row, MatrixSpan out) const;

 private:
  double project_out(const VectorView& values, Index source, Vector& left, double least);
  void fit_covariates(const Indices& covariates, const VectorView& y);
  Matrix gram_of(const Indices& columns, Context& context) const;
  void keep_independent_columns(Index head, Context& context);

  Table x_;
  Vector y_;
  Matrix basis_;
  Matrix gram_;
};

}  // namespace detpick::variables

#endif
