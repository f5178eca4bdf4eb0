#ifndef DETPICK_DESIGN_PROBLEM_H
#define DETPICK_DESIGN_PROBLEM_H

#include <vector>

#include "core/constraints/quotas.h"
#include "core/design/criterion.h"
#include "core/linalg/column_basis.h"
#include "core/runtime/context.h"

namespace detpick {

// The ridge under an exact design that may be singular. It prices a target's inestimable part.
constexpr double kSearchRidge = 1e-9;

// Blocks are extra columns of indicators, whose effects are a nuisance with a prior precision.
// Eliminating those effects leaves the information X' V^-1 X, with V = I + Z Z' / precision.
struct Blocks {
  Indices sizes;
  double precision = 0;             // zero for fixed blocks
  std::vector<int> setting_of_row;  // split plots: runs in one block share a setting
  // Fixed blocks absorb the constant: the coefficients that give it, or empty. `fixed` then holds a
  // row that pins one of them.
  Vector constant;

  Index count() const { return size_of(sizes); }
  bool split() const { return !setting_of_row.empty(); }
};

// A design problem as the user posed it, in the model's own columns.
struct DesignRequest {
  MatrixMap x;
  MatrixMap fixed;  // the prior's rows, earlier runs and kept rows
  ColumnBasis basis;
  Criterion::Kind kind;
  MatrixMap targets;    // one per row; empty means the rows of x
  double target_scale;  // multiplies the value
  Quotas quotas;
  bool replace;
  Indices excluded;
  Blocks blocks;
};

// The same problem in well-conditioned coordinates: row i is x.row(i) * transform, followed by the
// indicator of its block.
struct Problem {
  Problem(const DesignRequest& request, Context& context);

  Index size() const { return x.rows(); }
  Index picks() const { return quotas.picks(); }
  Index model_columns() const { return transform.cols(); }
  Index columns() const { return fixed.cols(); }
  int setting(Index row) const { return blocks.split() ? blocks.setting_of_row[row] : 0; }
  // Whether an exact design may be singular, as long as it estimates the targets.
  bool may_be_singular() const { return partial_targets && blocks.count() == 0; }

  // Without the block indicators.
  Matrix rows(const Indices& which) const;
  // Appends the indicators to a whole design's runs, which are in the order of the blocks.
  Matrix in_blocks(const Matrix& runs) const;
  // |row * factor|^2 for every row, and minus infinity for excluded ones.
  Vector scan(const Matrix& factor, bool upper, Context& context) const;

  // `fixed`, with a small ridge if the optimum may be singular.
  Matrix steadied(double ridge) const;
  // The loss of these runs with `fixed`, free of any ridge. Infinite if a target is inestimable.
  // For G it looks at the criterion's working targets.
  double loss(const MatrixView& runs) const;
  // For G: adds the targets that these runs predict worst to the working ones, which makes loss()
  // exact for them. Returns whether the loss rose.
  bool admit_targets(const MatrixView& runs, Context& context);
  void add_working_targets(const Indices& targets);

  MatrixMap x;
  Matrix transform;
  Matrix fixed;
  Matrix fixed_span;  // orthonormal columns
  Criterion criterion;
  Quotas quotas;
  Index uses;  // of one row, or of one row in one block
  Indices excluded;
  Blocks blocks;
  Indices anchors;
  double tolerance;              // a smaller share of a row's length is round-off
  bool partial_targets = false;  // they leave some direction free, so the optimum may be singular
  bool predicts_candidates = false;  // the targets are the rows of x, and there are no blocks

 private:
  void set_targets(const DesignRequest& request, Context& context);

  MatrixMap all_targets_;
  Matrix target_transform_;
  Indices working_targets_;
};

// The certificate: no design whose gradients sum to at most `best_gradient` has a lower loss.
double certified_bound(const Problem& problem, const Sensitivity& at, double best_gradient);

}  // namespace detpick

#endif
