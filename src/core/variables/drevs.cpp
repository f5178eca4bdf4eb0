// DREVS maximizes the members' total log posterior plus lambda * log det(L + 1e-6 I), where
// L_kl = exp(-|f_k - f_l|^2 / 4), and f is a member's inclusion probabilities or its coefficients.

#include "core/linalg/decompositions.h"
#include "core/variables/modes.h"

namespace detpick::variables {
namespace {

constexpr double kJitter = 1e-6;
constexpr int kMostHalvings = 30;

class Drevs : public ModeMethod {
 public:
  Drevs(RidgeSolver& solver, const DrevsOptions& options, bool sigma_known)
      : solver_(solver), options_(options), sigma_known_(sigma_known) {}

  bool independent() const override { return options_.lambda == 0; }

  void begin_rung(const SpikeSlab& prior, std::vector<Member>& members) override {
    solver_.set_spike_precision(prior.precision(0));
    if (independent()) return;
    features_.resize(solver_.columns(), size_of(members));
    kernel_.resize(size_of(members), size_of(members));
    for (Index k = 0; k < size_of(members); ++k) features_.col(k) = features_of(prior, members[k]);
    for (Index k = 0; k < size_of(members); ++k) store(k, features_.col(k));
  }

  double objective(const SpikeSlab& prior, const std::vector<Member>& members) const override {
    double total = 0;
    for (const Member& member : members) total += log_posterior(solver_, prior, member);
    if (independent()) return total;
    Matrix factor = kernel_;
    cholesky(factor);
    for (Index k = 0; k < factor.rows(); ++k) total += 2 * options_.lambda * std::log(factor(k, k));
    return total;
  }

  // Moves toward the maximum of the M-step's objective plus the repulsion's tangent, and halves the
  // step until the true objective does not fall.
  void update(const SpikeSlab& prior, std::vector<Member>& members, Index k) override {
    Member& member = members[k];
    Vector shift = Vector::Zero(solver_.columns());
    if (!independent()) {
      factor_others(k);
      shift = options_.lambda * repulsion_gradient(prior, member, k);
    }
    const auto value = [&](const Member& at) {
      const double own = log_posterior(solver_, prior, at);
      if (independent()) return own;
      return own + options_.lambda * std::log(novelty(features_of(prior, at), k).variance);
    };
    const double before = value(member);
    Member trial = m_step(prior, member, shift);
    // Without repulsion this is an EM step, which only rounding can make look worse.
    for (int halving = 0;
         !(value(trial) >= before - (independent() ? 1e-12 * std::abs(before) : 0)); ++halving) {
      if (halving == kMostHalvings) return;
      trial.estimate.eta = (trial.estimate.eta + member.estimate.eta) / 2;
      trial.estimate.image = (trial.estimate.image + member.estimate.image) / 2;
      trial.tau = (trial.tau + member.tau) / 2;
    }
    member.estimate = std::move(trial.estimate);
    if (!sigma_known_) {
      const double overlap = solver_.response_cross().dot(member.estimate.eta);
      member.tau = best_multiple(solver_.freedom(), overlap);
    }
    if (!independent()) store(k, features_of(prior, member));
  }

 private:
  // A member's variance given the others under the kernel, and its regression on them.
  struct Novelty {
    double variance;
    Vector similarities, weights;
  };

  // The s that maximizes (n - 1) log(s) - quadratic * s^2 / 2 + linear * s.
  double best_multiple(double quadratic, double linear) const {
    const double root = std::sqrt(linear * linear + 4 * solver_.freedom() * quadratic);
    return linear > 0 ? (linear + root) / (2 * quadratic) : 2 * solver_.freedom() / (root - linear);
  }

  Member m_step(const SpikeSlab& prior, Member& member, const Vector& shift) {
    const Vector precisions =
        each_of(member.estimate.eta, [&](double eta) { return prior.precision(eta); });
    Member next;
    next.estimate = solver_.solve(precisions, member.tau, shift, member.estimate, member.warm);
    next.tau = member.tau;
    if (sigma_known_) return next;
    // Updating eta and tau only in turn would take 1 / (1 - R^2) iterations, so scale both at once.
    const Vector& eta = next.estimate.eta;
    const double squares =
        solver_.residual_squares(next.estimate, next.tau) + eta.dot(precisions.cwiseProduct(eta));
    const double multiple = best_multiple(squares, shift.dot(eta));
    for (Vector* part :
         {&next.estimate.eta, &next.estimate.image, &member.warm.alpha, &member.warm.cross}) {
      *part *= multiple;
    }
    next.tau *= multiple;
    return next;
  }

  Vector features_of(const SpikeSlab& prior, const Member& member) const {
    if (options_.coefficient_kernel) return member.estimate.eta;
    return each_of(member.estimate.eta, [&](double eta) { return prior.inclusion(eta); });
  }

  // Entry k is zero.
  Vector similarities(const Vector& features, Index k) const {
    Vector out(features_.cols());
    for (Index l = 0; l < out.size(); ++l) {
      out[l] = l == k ? 0 : std::exp(-(features_.col(l) - features).squaredNorm() / 4);
    }
    return out;
  }

  void store(Index k, const Vector& features) {
    features_.col(k) = features;
    const Vector column = similarities(features, k);
    for (Index l = 0; l < column.size(); ++l) kernel_(k, l) = kernel_(l, k) = column[l];
    kernel_(k, k) = 1 + kJitter;
  }

  void factor_others(Index k) {
    others_ = kernel_;
    for (Index l = 0; l < others_.rows(); ++l) others_(k, l) = others_(l, k) = l == k ? 1 : 0;
    cholesky(others_);
  }

  Novelty novelty(const Vector& features, Index k) const {
    Novelty out{0, similarities(features, k), {}};
    out.weights = out.similarities;
    solve_cholesky(others_, out.weights);
    out.variance = std::max(1 + kJitter - out.similarities.dot(out.weights), kJitter);
    return out;
  }

  Vector repulsion_gradient(const SpikeSlab& prior, const Member& member, Index k) const {
    const Novelty at = novelty(features_.col(k), k);
    Vector gradient = Vector::Zero(solver_.columns());
    for (Index l = 0; l < features_.cols(); ++l) {
      gradient +=
          at.weights[l] * at.similarities[l] / at.variance * (features_.col(k) - features_.col(l));
    }
    if (options_.coefficient_kernel) return gradient;
    return gradient.cwiseProduct(
        each_of(member.estimate.eta, [&](double eta) { return prior.inclusion_slope(eta); }));
  }

  RidgeSolver& solver_;
  DrevsOptions options_;
  bool sigma_known_;
  Matrix features_;
  Matrix kernel_;
  Matrix others_;  // the Cholesky factor of the kernel, with one member made independent
};

}  // namespace

Modes drevs(const Rows& data, const ModeOptions& options, const DrevsOptions& drevs_options,
            Context& context) {
  RidgeSolver solver(data, context);
  Drevs method(solver, drevs_options, options.sigma > 0);
  return find_modes(solver, method, options, context);
}

}  // namespace detpick::variables
