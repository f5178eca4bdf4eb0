#ifndef DETPICK_VARIABLES_CROSS_PRODUCTS_H
#define DETPICK_VARIABLES_CROSS_PRODUCTS_H

#include "core/linalg/types.h"
#include "core/runtime/context.h"

namespace detpick::variables {

// A term is one column, or the adjacent columns of a factor, and is named by its first column: its
// head. A model is a sorted list of heads.
using Terms = Indices;

struct Coefficients {
  Vector fixed;  // of the intercept, and of the covariates that are in every model
  Indices columns;
  Vector values;
};

// All that the search and the chains know of the data: the correlations among the candidate columns
// and with the response, once the intercept and the covariates are projected out.
class CrossProducts {
 public:
  // A standardized column is what is left of input column `source`, divided by `length`.
  struct Origin {
    Index source = 0;
    Index term = 0;  // in the input's numbering
    double length = 0;
    double spread = 0;       // the column's largest distance from its mean, where rows are known
    double fingerprint = 0;  // the same in size for identical columns
  };

  virtual ~CrossProducts() = default;

  virtual Matrix cross(const Indices& left, const Indices& right, Context& context) const = 0;
  // The same as the user knows them, where cross() adjusts them for scoring.
  virtual Matrix correlations(const Indices& left, const Indices& right, Context& context) const {
    return cross(left, right, context);
  }
  // The height of what is held in memory.
  virtual Index stored_rows() const { return rows(); }
  // Whether cross() is a table look-up.
  virtual bool has_gram() const = 0;
  const Vector& response_cross() const { return response_cross_; }

  Index rows() const { return rows_; }
  Index columns() const { return size_of(origins_); }
  Index sources() const { return loadings_.cols() - 1; }
  double freedom() const { return freedom_; }
  const Terms& terms() const { return terms_; }
  const Origin& origin(Index column) const { return origins_[column]; }
  double response_length() const { return response_length_; }
  // No model may have a column with less than this share of its squares left by the others.
  double least_pivot() const { return least_pivot_; }
  // Covariates that the earlier ones determine. There are then no terms.
  const Indices& aliased() const { return aliased_; }

  // Zero for a column that is not a head.
  Index width(Index column) const { return widths_[column]; }
  Indices columns_of(const Terms& terms) const {
    Indices all;
    for (const Index head : terms) {
      for (Index j = head; j < head + widths_[head]; ++j) all.push_back(j);
    }
    return all;
  }
  // The upper triangular matrix that makes a wide term's columns orthonormal.
  const Matrix& term_whitener(Index head) const { return term_whiteners_[head]; }
  // The log determinant of any term's Gram matrix.
  double term_log_det(Index head) const { return widths_[head] > 1 ? term_log_dets_[head] : 0; }

  // The posterior standard deviations of the standardized fixed coefficients, over sigma.
  const Vector& fixed_spread() const { return fixed_spread_; }
  // From a fit of the standardized response on standardized columns to the input's own.
  Coefficients in_user_units(Coefficients fit) const {
    Vector fixed = response_length_ * fit.fixed + loadings_.col(sources());
    for (Index i = 0; i < fit.values.size(); ++i) {
      const Origin& from = origins_[fit.columns[i]];
      fit.values[i] *= response_length_ / from.length;
      fixed -= fit.values[i] * loadings_.col(from.source);
      fit.columns[i] = from.source;
    }
    fit.fixed = to_fixed_.lazyProduct(fixed);
    return fit;
  }

 protected:
  Index rows_ = 0;
  double freedom_ = 0;
  std::vector<Origin> origins_;
  Indices widths_;
  Terms terms_;
  std::vector<Matrix> term_whiteners_;
  std::vector<double> term_log_dets_;
  Vector response_cross_;
  double response_length_ = 0;
  double least_pivot_ = 0;
  // For each input column and then the response: its mean, and its coefficients on an orthonormal
  // basis of the centred covariates.
  Matrix loadings_;
  Matrix to_fixed_;  // from such loadings to coefficients of the intercept and the covariates
  Vector fixed_spread_;
  Indices aliased_;
};

// context.parallel_for(), unless `work` multiplications are too few to pay for a thread.
inline void run_tasks(Context& context, Index count, double work, const Context::Task& task) {
  constexpr double kThreadWork = 2e6;
  if (work > kThreadWork) return context.parallel_for(count, task);
  context.check();
  for (Index i = 0; i < count; ++i) task(i, 0);
}

}  // namespace detpick::variables

#endif
