#ifndef DETPICK_CANDIDATES_SPARSE_TABLE_H
#define DETPICK_CANDIDATES_SPARSE_TABLE_H

#include "core/candidates/candidates.h"

namespace detpick {

// Candidates whose rows are nearly all zero, as with factors of many levels. A point is just
// (1, the candidate's number), and the "factor" that scores() takes is the matrix Q of z'Qz.
class SparseTable final : public Candidates {
 public:
  // The rows of x[, columns] / scale. Null if one has more than `most` entries that are not zero.
  static std::shared_ptr<SparseTable> from(const MatrixView& x, const Indices& columns,
                                           const Vector& scale, Index most);

  Index size() const override { return values_.cols(); }
  Index width() const { return values_.rows(); }
  Matrix points(const Indices& which) const override;
  Vector scores(const Matrix& factor, Context& context) const override;

  // The candidates that some points stand for, whatever their weights.
  static Indices named_by(const MatrixView& points);
  Matrix dense(const Indices& which) const;
  // Adds the information of these runs to `information`.
  void add_information(const MatrixView& runs, Matrix& information) const;
  // z'v and z'Qz for each of some rows z.
  void dots(const Indices& which, const Vector& v, Vector& out) const;
  Vector quadratic_forms(const Indices& which, const Matrix& q) const;
  // Qz for one row.
  Vector image(Index row, const Matrix& q) const;

 private:
  Index columns_ = 0;
  // One column per candidate, padded with zeros.
  Eigen::MatrixXi positions_;
  Matrix values_;
};

}  // namespace detpick

#endif
