#include "core/objective/compound.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/runtime/failure.h"

namespace detpick {
namespace {

// A search gets the work of at most this many single criteria. An average over many draws is
// smooth, and has few local optima.
constexpr double kMostCompoundCost = 12;
// Draws whose ratios are multiplied before one logarithm is taken. More could overflow.
constexpr Index kRatiosPerLog = 12;

}  // namespace

Compound::Compound(std::vector<CriterionPtr> criteria, Index rows)
    : criteria_(std::move(criteria)), rows_(rows) {
  const Criterion& first = *criteria_.front();
  parameters = first.parameters;
  has_kinks = first.has_kinks;
  if (first.is_linear) throw Failure("Criterion T is not offered for groups or draws.");
  for (const CriterionPtr& own : criteria_) {
    offset += own->offset / static_cast<double>(draws());
    may_be_singular = may_be_singular || own->may_be_singular;
  }
  const double cost = static_cast<double>(draws()) * (rows_ > 1 ? 4 : 2);
  exchange_cost = first.exchange_cost * std::min(cost, kMostCompoundCost);
}

Matrix Compound::stacked(const MatrixView& points, Index draw) const {
  Matrix all(points.rows() * rows_, parameters);
  for (Index r = 0; r < rows_; ++r) {
    all.middleRows(r * points.rows(), points.rows()) = slice(points, draw, r);
  }
  return all;
}

double Compound::loss(const MatrixView& runs) const {
  double total = 0;
  for (Index s = 0; s < draws(); ++s) total += criteria_[s]->loss(stacked(runs, s));
  return total / static_cast<double>(draws());
}

Sensitivity Compound::sensitivity(const MatrixView& runs, double ridge, double sharpness) const {
  Sensitivity at;
  at.loss = at.smooth_loss = at.dual_loss = 0;
  const double share = 1 / static_cast<double>(draws());
  Index width = 0;
  for (Index s = 0; s < draws(); ++s) {
    const Sensitivity& own =
        at.parts.emplace_back(criteria_[s]->sensitivity(stacked(runs, s), ridge, sharpness));
    if (!std::isfinite(own.loss)) return {};
    at.loss += share * own.loss;
    at.smooth_loss += share * own.smooth_loss;
    at.dual_loss += share * own.dual_loss;
    width = std::max(width, own.factor.cols());
  }
  at.factor.setZero(draws() * parameters, width);
  for (Index s = 0; s < draws(); ++s) {
    const Matrix& own = at.parts[s].factor;
    at.factor.block(s * parameters, 0, parameters, own.cols()) = std::sqrt(share) * own;
  }
  return at;
}

Vector Compound::gradient(const MatrixView& points, const Sensitivity& at) const {
  Vector total = Vector::Zero(points.rows());
  for (Index s = 0; s < draws(); ++s) {
    for (Index r = 0; r < rows_; ++r) total += row_scores(slice(points, s, r), at.parts[s].factor);
  }
  return total / static_cast<double>(draws());
}

double Compound::fixed_gradient(const Sensitivity& at) const {
  double total = 0;
  for (Index s = 0; s < draws(); ++s) total += criteria_[s]->fixed_gradient(at.parts[s]);
  return total / static_cast<double>(draws());
}

// A point's rows share one weight, so their entries add up.
Matrix Compound::hessian(const MatrixView& points, const Sensitivity& at) const {
  const Index n = points.rows();
  Matrix total = Matrix::Zero(n, n);
  for (Index s = 0; s < draws(); ++s) {
    for (Index r = 0; r < rows_; ++r) {
      total += criteria_[s]->hessian(slice(points, s, r), at.parts[s]);
      for (Index q = 0; q < r; ++q) {
        const Matrix both = criteria_[s]->hessian(
            stack_rows(slice(points, s, r), slice(points, s, q)), at.parts[s]);
        total += both.topRightCorner(n, n) + both.bottomLeftCorner(n, n);
      }
    }
  }
  return total / static_cast<double>(draws());
}

Matrix Compound::exchange_gains(const MatrixView& entering, const MatrixView& leaving,
                                const Sensitivity& at) const {
  if (rows_ > 1 || has_kinks) return Objective::exchange_gains(entering, leaving, at);
  // A criterion's gain is the relative rise of det M over d, or the relative fall of a trace.
  const double slope = criterion(0).targets().size() > 0 ? -1 : static_cast<double>(parameters);
  Eigen::ArrayXXd logs = Eigen::ArrayXXd::Zero(entering.rows(), leaving.rows());
  Eigen::ArrayXXd ratios = logs + 1;
  for (Index s = 0; s < draws(); ++s) {
    const Matrix own =
        criteria_[s]->exchange_gains(slice(entering, s, 0), slice(leaving, s, 0), at.parts[s]);
    ratios *= (1 + slope * own.array()).max(1e-20).min(1e20);
    if ((s + 1) % kRatiosPerLog > 0 && s + 1 < draws()) continue;
    logs += ratios.log();
    ratios.setOnes();
  }
  return logs / (slope * static_cast<double>(draws()));
}

bool Compound::spans(const MatrixView& runs) const {
  for (Index s = 0; s < draws(); ++s) {
    if (!criteria_[s]->spans(stacked(runs, s))) return false;
  }
  return true;
}

// Points that span the others' rows side by side also span those rows one by one.
Matrix Compound::directions(const MatrixView& points) const {
  if (rows_ > 1) return points.leftCols(rows_ * parameters);
  return criterion(0).directions(slice(points, 0, 0));
}

ObjectivePtr Compound::refined(const MatrixView& runs, const Indices& /*support*/,
                               Context& context) const {
  if (!has_kinks) return nullptr;
  std::vector<CriterionPtr> finer = criteria_;
  for (Index s = 0; s < draws(); ++s) {
    const ObjectivePtr own = criteria_[s]->refined(stacked(runs, s), {}, context);
    if (own) finer[s] = std::static_pointer_cast<const Criterion>(own);
  }
  return finer == criteria_ ? nullptr : std::make_shared<Compound>(std::move(finer), rows_);
}

double Compound::work(Index points) const {
  return static_cast<double>(draws()) * criterion(0).work(points * rows_);
}

}  // namespace detpick
