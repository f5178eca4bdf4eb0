// The D criterion.

#include "core/linalg/column_basis.h"
#include "core/linalg/products.h"
#include "core/objective/criterion.h"

namespace detpick {
namespace {

class Determinant final : public Criterion {
 public:
  explicit Determinant(ModelPtr model) : Criterion(std::move(model), Matrix(), false) {}

  double loss_at(const Matrix& root) const override {
    return 2 * root.diagonal().array().abs().log().mean();
  }

  void differentiate(Sensitivity& at) const override {
    at.loss = at.smooth_loss = at.dual_loss = loss_at(at.root);
    at.factor = at.root / std::sqrt(static_cast<double>(parameters));
  }

  Matrix hessian(const MatrixView& points, const Sensitivity& at) const override {
    const Matrix local = product(points, at.root);
    return product_transposed(local, local).cwiseAbs2() / static_cast<double>(parameters);
  }

  Matrix diminishing_gains(const MatrixView& runs) const override {
    const Matrix span = span_with(runs);
    Matrix root;
    if (span.cols() == parameters) return root_of(runs, 0, root) ? root : Matrix();
    return extend_span(span, Matrix::Identity(parameters, parameters), 0)
        .rightCols(parameters - span.cols());
  }

 private:
  // Hadamard's inequality, on the identity plus the runs' Gram matrix.
  double few_runs_bound(const Matrix& root, const Vector& leverages,
                        const FeasibleSet& feasible) const override {
    const Vector gains = leverages.array().log1p();
    return loss_at(root) - feasible.maximize(gains).value / static_cast<double>(parameters);
  }
};

}  // namespace

CriterionPtr make_determinant(ModelPtr model, double power, double offset) {
  auto determinant = std::make_shared<Determinant>(std::move(model));
  determinant->power = power;
  determinant->offset = offset;
  return determinant;
}

}  // namespace detpick
