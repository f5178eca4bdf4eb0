// The G and E criteria. For gradients, the maximum is softened to a p-norm.

#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/objective/maximum_exchanges.h"

namespace detpick {
namespace {

// G looks at all its targets if there are no more than this, and otherwise at those that mattered.
constexpr Index kFewTargets = 1000;
// How often D stands in for a maximum. Otherwise it is the trace criterion with the same gradient.
constexpr double kDeterminantShare = 0.3;

class Maximum : public Criterion {
 public:
  Maximum(const ModelPtr& model, Matrix rows, const Targets& all)
      : Criterion(model, std::move(rows), all.rank < model->fixed.cols() - model->blocks) {
    offset = all.offset;
    has_kinks = true;
    hessian_rank = kInfinity;
  }

  // It adds the curvature that comes from the maximum moving between variances.
  Matrix hessian(const MatrixView& points, const Sensitivity& at) const override {
    Matrix hessian = Criterion::hessian(points, at);
    Matrix spread = along_directions(points, at).cwiseAbs2().colwise() - gradient(points, at);
    spread = spread * ((at.sharpness - 1) * at.shares).cwiseSqrt().asDiagonal();
    multiply(spread, spread, hessian, kAddTransposed);
    return hessian;
  }

  ObjectivePtr stand_in(const MatrixView& runs, Random& random) const override {
    const Sensitivity at = sensitivity(runs, kSearchRidge, std::exp2(random.below(4)));
    if (!std::isfinite(at.loss) || (!may_be_singular && random.uniform() < kDeterminantShare)) {
      return make_determinant(model_);
    }
    // factor = M^-1 targets'
    const Matrix targets = cross_product(at.factor, gram(with_fixed(runs, kSearchRidge)));
    return std::make_shared<Criterion>(model_, targets, may_be_singular);
  }

 protected:
  static Matrix along_directions(const MatrixView& points, const Sensitivity& at) {
    return product_transposed(product(points, at.root), at.directions);
  }

  // Fills in the p-norm of the variances above `floor`, each along one row of `directions`.
  static void soften(const Vector& variances, const Matrix& directions, double floor,
                     Sensitivity& at) {
    const double largest = variances.maxCoeff();
    Indices active;
    for (Index a = 0; a < variances.size(); ++a) {
      if (variances[a] > floor) active.push_back(a);
    }
    at.variances = gather(variances, active);
    at.directions = gather_rows(directions, active).rowwise().normalized();
    at.shares = (at.variances / largest).array().pow(at.sharpness);
    const double total = at.shares.sum();
    at.shares /= total;
    at.loss = std::log(largest);
    at.smooth_loss = at.loss + std::log(total) / at.sharpness;
    at.dual_loss = -std::log(at.shares.cwiseQuotient(at.variances).sum());
    Matrix weighted = at.shares.cwiseSqrt().asDiagonal() * at.directions;
    if (weighted.rows() > weighted.cols()) weighted = qr_factor(std::move(weighted));
    at.factor = product_transposed(at.root, weighted);
  }
};

class LargestVariance final : public Maximum {
 public:
  LargestVariance(const ModelPtr& model, const Targets& all, Indices watched)
      : Maximum(model, product(gather_rows(all.all, watched), all.transform), all),
        all_(all),
        watched_(std::move(watched)) {}

  double loss_at(const Matrix& root) const override {
    return std::log(row_scores(targets_, root).maxCoeff());
  }

  void differentiate(Sensitivity& at) const override {
    const Matrix local = product(targets_, at.root);
    const Vector variances = local.rowwise().squaredNorm();
    soften(variances, local, variances.maxCoeff() * std::pow(kEpsilon, 1 / at.sharpness), at);
  }

  std::unique_ptr<Moves> exchanges() const override { return make_maximum_exchanges(*this, false); }

  // G-optimal weights are D-optimal ones (Kiefer and Wolfowitz), and limits, quotas or a prior move
  // them only a little. The runs' own variances add up to the number of parameters, less the fixed
  // rows' share.
  std::pair<ObjectivePtr, double> easier() const override {
    if (!all_.are_candidates) return Maximum::easier();
    const auto shared = static_cast<double>(parameters - model_->fixed_span.cols());
    return {make_determinant(model_),
            std::log(shared / static_cast<double>(model_->picks)) - offset};
  }

  ObjectivePtr refined(const MatrixView& runs, const Indices& support,
                       Context& context) const override {
    Matrix root;
    if (size_of(watched_) == all_.all.rows() || !root_of(runs, 1e-12, root)) return nullptr;
    const Vector variances =
        tall_row_norms(all_.all, product(all_.transform, root), false, context);
    const double known = gather(variances, watched_).maxCoeff() * (1 + 1e-12);
    // The very worst are often neighbours, so take a spread of those above the known maximum.
    const Indices worse = top_indices(variances, (variances.array() > known).count());
    Indices added = all_.are_candidates ? support : Indices();
    added.erase(std::remove(added.begin(), added.end(), all_.all.rows()), added.end());  // idle run
    const double stride = std::pow(size_of(worse), 0.25 / static_cast<double>(parameters));
    for (double rank = 1; rank <= size_of(worse); rank = std::max(rank + 1, rank * stride)) {
      added.push_back(worse[static_cast<Index>(rank) - 1]);
    }
    if (added.empty()) return nullptr;
    return std::make_shared<LargestVariance>(model_, all_, sorted_union(added, watched_));
  }

 private:
  // A maximum is at least the mean.
  double few_runs_bound(const Matrix& root, const Vector& leverages,
                        const FeasibleSet& feasible) const override {
    return Criterion::few_runs_bound(root, leverages, feasible) - std::log(targets_.rows());
  }

  Targets all_;
  Indices watched_;
};

class LargestEigenvalue final : public Maximum {
 public:
  using Maximum::Maximum;

  double loss_at(const Matrix& root) const override {
    return std::log(symmetric_eigen(gram(product(targets_, root)), false).values[0]);
  }

  void differentiate(Sensitivity& at) const override {
    const Spectrum spectrum = symmetric_eigen(gram(product(targets_, at.root)));
    soften(spectrum.values, spectrum.vectors.transpose(), 0, at);
  }

  // It adds the curvature that comes from the eigenvectors turning.
  Matrix hessian(const MatrixView& points, const Sensitivity& at) const override {
    Matrix hessian = Maximum::hessian(points, at);
    const Matrix along = along_directions(points, at);
    for (Index a = 0; a + 1 < along.cols() && at.shares[a] > 1e-14; ++a) {
      Matrix pairs(along.rows(), along.cols() - a - 1);
      for (Index b = a + 1; b < along.cols(); ++b) {
        // (share_a variance_b - share_b variance_a) / (variance_a - variance_b), without cancelling
        const double gap = std::log(at.variances[a] / at.variances[b]);
        const double slope =
            gap > 0 ? -std::expm1((1 - at.sharpness) * gap) / std::expm1(gap) : at.sharpness - 1;
        pairs.col(b - a - 1) =
            std::sqrt(2 * at.shares[a] * slope) * along.col(a).cwiseProduct(along.col(b));
      }
      multiply(pairs, pairs, hessian, kAddTransposed);
    }
    return hessian;
  }

  std::unique_ptr<Moves> exchanges() const override { return make_maximum_exchanges(*this, true); }
  double work(Index points) const override { return Maximum::work(points + 20 * parameters); }

 private:
  double few_runs_bound(const Matrix& root, const Vector& /*leverages*/,
                        const FeasibleSet& feasible) const override {
    return 2 * std::log(singular_spectrum(product(targets_, root)).values[feasible.picks()]);
  }
};

}  // namespace

CriterionPtr make_largest_variance(const ModelPtr& model, const Targets& targets,
                                   Context& /*context*/) {
  const Index count = targets.all.rows();
  return std::make_shared<LargestVariance>(
      model, targets, count <= kFewTargets ? all_indices(count) : targets.anchors);
}

CriterionPtr make_largest_eigenvalue(const ModelPtr& model, const Targets& targets,
                                     Context& context) {
  return std::make_shared<LargestEigenvalue>(model, targets.compressed(context), targets);
}

}  // namespace detpick
