#ifndef DETPICK_OBJECTIVE_COMPOUND_H
#define DETPICK_OBJECTIVE_COMPOUND_H

#include "core/objective/criterion.h"

namespace detpick {

// The mean loss of several criteria, one for each draw of the model's coefficients, on candidates
// that have several rows each. A point holds the first draw's rows side by side, then the second's,
// and so on. Gradients average as losses do, so by Jensen's inequality the bound still holds.
class Compound final : public Objective {
 public:
  // The criteria are of one kind and size, and have no blocks.
  Compound(std::vector<CriterionPtr> criteria, Index rows);

  Index draws() const { return size_of(criteria_); }
  Index rows() const { return rows_; }
  const Criterion& criterion(Index draw) const { return *criteria_[draw]; }
  // One of every point's rows, and all of them with the first rows on top.
  MatrixView slice(const MatrixView& points, Index draw, Index row) const {
    return points.middleCols((draw * rows_ + row) * parameters, parameters);
  }
  Matrix stacked(const MatrixView& points, Index draw) const;

  double loss(const MatrixView& runs) const override;
  // The factor holds those of the draws, one below the other.
  Sensitivity sensitivity(const MatrixView& runs, double ridge, double sharpness) const override;
  Vector gradient(const MatrixView& points, const Sensitivity& at) const override;
  double fixed_gradient(const Sensitivity& at) const override;
  Matrix hessian(const MatrixView& points, const Sensitivity& at) const override;
  std::unique_ptr<Additions> additions(const MatrixView& points, const MatrixView& runs,
                                       Index room) const override;
  std::unique_ptr<Moves> exchanges() const override;
  // For smooth criteria on single rows it is the fall in the loss, and otherwise at least that.
  Matrix exchange_gains(const MatrixView& entering, const MatrixView& leaving,
                        const Sensitivity& at) const override;
  bool spans(const MatrixView& runs) const override;
  Matrix directions(const MatrixView& points) const override;
  ObjectivePtr refined(const MatrixView& runs, const Indices& support,
                       Context& context) const override;
  double work(Index points) const override;

 private:
  std::vector<CriterionPtr> criteria_;
  Index rows_;
};

}  // namespace detpick

#endif
