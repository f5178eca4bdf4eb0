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

// Cross products from the data's rows. The input is never copied. Blocks of it are standardized as
// they are read, which keeps every digit when a column's mean is far larger than its spread.
class Rows : public CrossProducts {
 public:
  // `assign` gives each column of x its term, or -1 if it is no candidate. Columns with nothing
  // left in them are dropped. Wide terms come first, and the rest keep their order.
  // Rows are multiplied by the roots of their `weights`, which are positive, or empty if equal.
  Rows(const Table& x, const VectorView& y, const VectorView& weights, const Indices& assign,
       const Indices& covariates, Context& context);
  // The columns of `base` with further `weights`, and a response on its standardized scale whose
  // variance is known to be one over them.
  Rows(const Rows& base, const Vector& response, const Vector& weights, Context& context);

  // From now on, standardized fits are of a linear predictor and not of the response.
  void use_link_scale();

  Matrix cross(const Indices& left, const Indices& right, Context& context) const override;
  bool has_gram() const override { return gram_.size() > 0; }

  const Vector& response() const { return y_; }
  // A column as it was given, and its mean.
  VectorMap raw(Index column) const { return x_.col(origins_[column].source); }
  double mean(Index column) const { return loadings_(0, origins_[column].source); }
  const Eigen::ArrayXd& root_weights() const { return root_weights_; }
  // `count` rows of the intercept, the covariates' orthonormal basis and `columns`.
  Matrix design(const Indices& columns, Index first_row, Index count) const;
  // Fills `out` with the rows from `first_row` on, of as many `columns` as it has room for.
  void standardize(const Index* columns, Index first_row, MatrixSpan out) const;

 private:
  Origin project_out(const VectorView& values, Index source, Vector& left, double least);
  void fit_covariates(const VectorView& y, double least);
  void measure(std::vector<Origin>& origins, Vector& crosses, double least, Context& context);
  void store_gram(Context& context);
  Matrix gram_of(const Indices& columns, Context& context) const;
  void keep_independent_columns(Index head, double least, Context& context);

  Table x_;
  Indices covariates_;
  bool weighted_;
  Eigen::ArrayXd root_weights_;
  double total_weight_ = 0;
  Vector y_;
  Matrix basis_;
  Matrix gram_;
};

}  // namespace detpick::variables

#endif
