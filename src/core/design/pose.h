#ifndef DETPICK_DESIGN_POSE_H
#define DETPICK_DESIGN_POSE_H

#include <string>

#include "core/linalg/column_basis.h"
#include "core/objective/criterion.h"
#include "core/solvers/problem.h"

namespace detpick {

// A design problem on a table as the user posed it, in the model's own columns.
struct DesignRequest {
  MatrixMap x;
  MatrixMap fixed;  // the prior's rows, earlier runs and kept rows
  ColumnBasis basis;
  std::string criterion;  // its letter
  MatrixMap targets;      // one per row; empty means the rows of x
  double target_scale;    // multiplies the value
  std::shared_ptr<const FeasibleSet> feasible;
  Blocks blocks = {};
  // The blocks' effects are a nuisance with a prior, whose independent rows these are: none for
  // fixed blocks. Eliminating the effects leaves the information X' V^-1 X.
  Matrix block_prior = {};
  // Fixed blocks absorb the constant: the coefficients that give it, or empty. `fixed` then holds a
  // row that pins one of them.
  Vector constant = {};
};

// The same problem in well-conditioned coordinates, where a row's point is row * transform.
struct PosedProblem : Problem {
  Matrix transform;
  CriterionPtr criterion;  // the objective
};

// The request's matrices must outlive the result.
PosedProblem pose(const DesignRequest& request, Context& context);

// The same problem on sparse rows, if that is far cheaper, and otherwise as it is. Its points mean
// nothing to the caller, so it is only for finding exact designs.
Problem sparse_if_cheaper(const DesignRequest& request, const PosedProblem& problem);

}  // namespace detpick

#endif
