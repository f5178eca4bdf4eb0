#ifndef DETPICK_OBJECTIVE_CRITERION_H
#define DETPICK_OBJECTIVE_CRITERION_H

#include "core/objective/information.h"
#include "core/objective/objective.h"

namespace detpick {

// What a criterion needs to know of the model.
struct Model {
  Matrix fixed;       // rows that count in every design: the prior's, existing runs and kept rows
  Matrix fixed_span;  // orthonormal columns
  Index picks;
  Index blocks;       // the last columns are their indicators
  bool exact_blocks;  // then a design must estimate every parameter, whatever the targets
  double tolerance;   // a smaller share of a point's length is round-off
};
using ModelPtr = std::shared_ptr<const Model>;

// What a criterion measures: the rows of all * transform.
struct Targets {
  MatrixMap all;  // it must outlive the criterion
  Matrix transform;
  Index rank;
  Indices anchors;      // a few that span the rest
  bool are_candidates;  // and there are no blocks
  double offset;        // the log of the criterion, less that of the transformed targets'

  // At most `rank` rows with the same cross product.
  Matrix compressed(Context& context) const;
};

// An objective that is a function of one information matrix, to which each run adds one row. The
// defaults are for a sum of the targets' variances.
class Criterion : public Objective {
 public:
  Criterion(ModelPtr model, Matrix targets, bool singular);

  const Model& model() const { return *model_; }
  const Matrix& targets() const { return targets_; }  // one per row; none for the determinant
  // The runs below the fixed rows, and the ridge.
  Matrix with_fixed(const MatrixView& runs, double ridge) const;
  bool root_of(const MatrixView& runs, double ridge, Matrix& root) const;

  // The loss where M^-1 = root * root'.
  virtual double loss_at(const Matrix& root) const;
  // Fills in the losses and the factor, from the root and the sharpness.
  virtual void differentiate(Sensitivity& at) const;

  double loss(const MatrixView& runs) const override;
  Sensitivity sensitivity(const MatrixView& runs, double ridge, double sharpness) const override;
  // With blocks, points without indicators give one gradient per placement.
  Vector gradient(const MatrixView& points, const Sensitivity& at) const override;
  double fixed_gradient(const Sensitivity& at) const override;
  Matrix hessian(const MatrixView& points, const Sensitivity& at) const override;
  Matrix hessian_root(const MatrixView& points, const Sensitivity& at) const override;
  std::unique_ptr<Additions> additions(const MatrixView& points, const MatrixView& runs,
                                       Index room) const override;
  std::unique_ptr<Moves> exchanges() const override;
  std::unique_ptr<Moves> interchanges() const override;
  std::shared_ptr<const PairSteps> pair_steps(const MatrixView& points) const override;
  Matrix exchange_gains(const MatrixView& entering, const MatrixView& leaving,
                        const Sensitivity& at) const override;
  bool spans(const MatrixView& runs) const override;
  Matrix directions(const MatrixView& points) const override;
  double exact_bound(const Candidates& candidates, const FeasibleSet& feasible,
                     Context& context) const override;
  double work(Index points) const override { return Objective::work(points + targets_.rows()); }

 protected:
  // Weights can inform every direction, but k runs inform at most k. This is the bound that follows
  // for k below the number of parameters, from the root of the fixed rows' information and each
  // candidate's leverage against it.
  virtual double few_runs_bound(const Matrix& root, const Vector& leverages,
                                const FeasibleSet& feasible) const;
  Matrix span_with(const MatrixView& runs) const;

  ModelPtr model_;
  Matrix targets_;
};
using CriterionPtr = std::shared_ptr<const Criterion>;

// D. The value is exp(power * loss + offset).
CriterionPtr make_determinant(ModelPtr model, double power = 1, double offset = 0);
// A, C and V: the sum over targets t of t' M^-1 t.
CriterionPtr make_total_variance(ModelPtr model, const Targets& targets, Context& context);
// G: their maximum.
CriterionPtr make_largest_variance(const ModelPtr& model, const Targets& targets, Context& context);
// E: the largest eigenvalue of targets M^-1 targets'.
CriterionPtr make_largest_eigenvalue(const ModelPtr& model, const Targets& targets,
                                     Context& context);
// T: one over the sum of t' M t, with the blocks' effects eliminated.
CriterionPtr make_total_information(ModelPtr model, const Targets& targets, Context& context);

}  // namespace detpick

#endif
