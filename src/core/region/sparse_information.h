#ifndef DETPICK_REGION_SPARSE_INFORMATION_H
#define DETPICK_REGION_SPARSE_INFORMATION_H

#include <array>

#include "core/region/tabulated_model.h"

// The loss of a design under changes to a few columns of a few runs. A coordinate touches few of
// the model's columns, and whitening would spread it over all of them, so these are the user's own.
//
// Some runs are "opened", changed many times and then closed. With U holding their present and
// their original rows, the information is M + U S U', where S holds the runs' weights, negative for
// the originals. Woodbury's identity gives every loss from U' M^-1 U and U' M^-1 W M^-1 U, which a
// change of q columns updates in O(q^2). Only closing costs O(d^2).

namespace detpick {

// What is minimized: -log(det M) / parameters, or log tr(W M^-1).
struct RegionCriterion {
  bool is_trace() const { return targets.size() > 0 && potential == 0; }

  Matrix fixed;    // the information that every design has. Block indicators follow the model.
  Matrix typical;  // that of one average run, which stands in while the design is singular
  Matrix targets;  // W, or empty for D
  double parameters;
  // The number of potential terms Z. With any, the loss is D's plus a share of the aliasing
  // tr(A' W A), for A = M^-1 X'Z, and D's may not exceed `ceiling`.
  Index potential = 0;
  double ceiling = kInfinity;
  Matrix fixed_cross;  // Z'X over the runs that every design has
};

// New contents for the open runs, with one run in each column.
struct RunChange {
  const Indices* columns;  // the model's columns that differ
  Matrix difference;       // in its first rows
  Vector weights;
  Matrix potential;
};

class SparseInformation {
 public:
  static constexpr Index kMostFunctions = 4;
  using Steps = std::array<double, kMostFunctions>;

  SparseInformation(const RegionCriterion& criterion, Index runs);

  // Factorizes the design afresh, once `rows`, `weights` and `potential` are filled in.
  void reset();
  bool singular() const { return singular_; }
  // With the changes accepted so far.
  double loss() const { return loss_; }
  double plain_loss() const;
  double aliasing() const { return aliasing_; }

  void open(const Indices& runs);
  double loss_after(const RunChange& change);
  void accept(const RunChange& change);
  void close();

  // For one open run and a factor with few functions: after this, loss_along() needs only the
  // change in each function. `others` has each column's value without that function.
  void prepare_line(const Indices& columns, const Indices& starts, const double* others);
  double loss_along(const Steps& steps, double weight) const;

  Matrix rows;  // one run in each column, padded with zeros to whole vector registers
  Vector weights;
  Matrix potential;
  double alias_share = 0;
  double work = 0;  // about nanoseconds

 private:
  // U' K U and K U, for K = M^-1 or K = M^-1 W M^-1.
  struct Form {
    void open(const Matrix& rows, const Indices& runs);
    void try_change(const RunChange& change, Index n);
    void accept(const RunChange& change, Index n);
    void prepare_line(const Indices& columns, const Indices& starts, const double* others);
    // The present row's product with itself, and with the original.
    void along(const Steps& steps, Index count, double& own, double& cross) const;

    Matrix kernel, images, inner, trial_inner, scratch;
    Steps own_slope, cross_slope;
    std::array<Steps, kMostFunctions> curvature;
  };

  double combined_loss(double log_determinant, double trace, double aliasing) const;
  double evaluate(const Matrix& leverage, const Matrix& benefit, const Vector& new_weights);
  double try_aliasing(const RunChange& change);

  const RegionCriterion& criterion_;
  Index size_;
  bool weighted_;
  Matrix targets_;
  Form leverage_, benefit_;
  Matrix alias_, alias_slope_;  // A, and M^-1 W A
  double log_determinant_ = 0, trace_ = 0, aliasing_ = 0, loss_ = 0;
  bool singular_ = false;

  Indices open_;
  bool changed_ = false;
  Index functions_ = 0;
  Vector original_weights_;
  Matrix core_;  // (S^-1 + U' M^-1 U)^-1, from the last evaluate()
  double trial_log_determinant_ = 0, trial_trace_ = 0, trial_aliasing_ = 0;
  // Z' - A'U and A' W M^-1 U, with one run in each column.
  Matrix residuals_, slopes_, trial_residuals_, trial_slopes_;
  Matrix gains_, update_left_, update_right_;
};

}  // namespace detpick

#endif
