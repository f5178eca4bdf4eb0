#ifndef DETPICK_CANDIDATES_TABLE_H
#define DETPICK_CANDIDATES_TABLE_H

#include "core/candidates/candidates.h"

namespace detpick {

// Candidates in a matrix, whose points are x.row(i) * transform.
class Table final : public Candidates {
 public:
  // `x` must outlive it.
  Table(const MatrixMap& x, Matrix transform) : x_(x), transform_(std::move(transform)) {}
  explicit Table(Matrix points);

  Index size() const override { return x_.rows(); }
  Matrix points(const Indices& which) const override;
  Vector scores(const Matrix& factor, Context& context) const override;
  // A score z'Qz grows by at most the largest eigenvalue of Q_old^-1 Q_new. So after one full scan,
  // most rows need not be read again.
  Vector scores_above(const Matrix& factor, const FeasibleSet& feasible, const Vector& prices,
                      Context& context) const override;

 private:
  double largest_growth(const Matrix& factor) const;

  Matrix owned_;
  MatrixMap x_;
  Matrix transform_;
  mutable Vector old_scores_;
  mutable Matrix old_root_;  // the Cholesky factor of Q_old, or empty
};

}  // namespace detpick

#endif
