// NPVS fits an equal mixture of N(mu_k, s_k^2 I) to the posterior. It maximizes the mean over k of
//
//   log posterior(mu_k) + s_k^2 / 2 * trace(H_k) - log h_k,
//   h_k = mean over l of N(mu_k; mu_l, (s_k^2 + s_l^2) I).
//
// A member's E-step fixes D* and the trace, and L-BFGS then moves its mu and s^2 together.

#include <algorithm>

#include "core/variables/modes.h"

namespace detpick::variables {
namespace {

double log_sum(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

class Npvs : public ModeMethod {
 public:
  Npvs(const RidgeSolver& solver, PriorForm hessian, const Minimizer& minimize, Context& context)
      : solver_(solver),
        hessian_(hessian),
        minimize_(minimize),
        context_(context),
        columns_(static_cast<double>(solver.columns())) {}

  bool drifts() const override { return true; }

  void begin_rung(const SpikeSlab& prior, std::vector<Member>& members) override {
    overlaps_.resize(size_of(members), size_of(members));
    for (Member& member : members) {
      if (member.variance == 0) member.variance = 1 / (solver_.freedom() + 1 / prior.v0());
      member.variance = std::min(member.variance, largest_variance(prior));
    }
    for (Index k = 0; k < size_of(members); ++k) store_overlaps(members, k);
  }

  double objective(const SpikeSlab& prior, const std::vector<Member>& members) const override {
    const auto count = static_cast<double>(members.size());
    double total = 0;
    for (Index k = 0; k < size_of(members); ++k) {
      total += log_posterior(solver_, prior, members[k]) +
               members[k].variance / 2 * trace(prior, members[k]) - log_overlap_sum(k, -1);
    }
    return total / count + std::log(count);
  }

  void update(const SpikeSlab& prior, std::vector<Member>& members, Index k) override {
    Member& member = members[k];
    const Index p = solver_.columns();
    const Vector precisions =
        each_of(member.estimate.eta, [&](double eta) { return prior.precision(eta); });
    const double half_trace = trace(prior, member) / 2;
    Vector without(size_of(members));
    for (Index l = 0; l < without.size(); ++l) without[l] = log_overlap_sum(l, k);

    // The optimizer's coordinates are mu and log(s^2), scaled to a curvature near one.
    const Vector units = (precisions.array() + solver_.freedom()).sqrt().inverse();
    const double log_unit = std::sqrt(2 / columns_);
    Vector at = member.estimate.eta.cwiseQuotient(units);
    const auto move_to = [&](const Vector& point) {
      // The optimizer starts where the member is, and ends where it last looked.
      if (point.head(p) != at)
        member.estimate = solver_.estimate_at(point.head(p).cwiseProduct(units));
      at = point.head(p);
      member.variance = std::exp(point[p] * log_unit);
      store_overlaps(members, k);
    };
    const Loss loss = [&](const Vector& point, Vector& gradient) {
      context_.check();
      move_to(point);
      const Vector& mu = member.estimate.eta;
      Slopes slopes{
          solver_.residual_cross(member.estimate, member.tau) - precisions.cwiseProduct(mu),
          half_trace};
      const double value = entropy(members, k, without, slopes) + member.variance * half_trace -
                           solver_.residual_squares(member.estimate, member.tau) / 2 -
                           mu.dot(precisions.cwiseProduct(mu)) / 2;
      gradient.head(p) = -slopes.mu.cwiseProduct(units);
      gradient[p] = -slopes.variance * member.variance * log_unit;
      return -value;
    };
    Vector point(p + 1);
    point.head(p) = at;
    point[p] = std::log(member.variance) / log_unit;
    const double cap = std::log(largest_variance(prior));
    minimize_(loss, point, (cap - 60) / log_unit, cap / log_unit);
    move_to(point);
  }

 private:
  struct Slopes {
    Vector mu;
    double variance;
  };

  // The exact and published traces can be positive, and the objective is then unbounded in s^2.
  // The expected one gives an s^2 near 1 / n, which is inside this cap.
  double largest_variance(const SpikeSlab& prior) const {
    return std::max(prior.v0(), 2 / solver_.freedom());
  }

  double trace(const SpikeSlab& prior, const Member& member) const {
    const auto curvature = [&](double eta) { return prior.curvature(eta, hessian_); };
    return each_of(member.estimate.eta, curvature).sum() - columns_ * solver_.freedom();
  }

  void store_overlaps(const std::vector<Member>& members, Index k) {
    for (Index l = 0; l < size_of(members); ++l) {
      const double variance = members[k].variance + members[l].variance;
      const double distance = (members[k].estimate.eta - members[l].estimate.eta).squaredNorm();
      overlaps_(k, l) = overlaps_(l, k) =
          -(columns_ * (kLogTwoPi + std::log(variance)) + distance / variance) / 2;
    }
  }

  // log(K h_k), without the term of member `skipped`.
  double log_overlap_sum(Index k, Index skipped) const {
    double total = overlaps_(k, k);
    for (Index l = 0; l < overlaps_.rows(); ++l) {
      if (l != k && l != skipped) total = log_sum(total, overlaps_(l, k));
    }
    return total;
  }

  // Minus the sum of every log(K h_l). Adds its derivatives for member k to `slopes`.
  double entropy(const std::vector<Member>& members, Index k, const Vector& without,
                 Slopes& slopes) const {
    const double own = log_overlap_sum(k, -1);
    double total = -own;
    slopes.variance += std::exp(overlaps_(k, k) - own) * columns_ / (2 * members[k].variance);
    for (Index l = 0; l < size_of(members); ++l) {
      if (l == k) continue;
      const double other = log_sum(without[l], overlaps_(l, k));
      total -= other;
      const double share = std::exp(overlaps_(l, k) - own) + std::exp(overlaps_(l, k) - other);
      const double variance = members[k].variance + members[l].variance;
      const auto apart = members[k].estimate.eta - members[l].estimate.eta;
      slopes.mu += share / variance * apart;
      slopes.variance += share * (columns_ - apart.squaredNorm() / variance) / (2 * variance);
    }
    return total;
  }

  const RidgeSolver& solver_;
  PriorForm hessian_;
  const Minimizer& minimize_;
  Context& context_;
  double columns_;
  Matrix overlaps_;  // log N(mu_k; mu_l, (s_k^2 + s_l^2) I)
};

}  // namespace

Modes npvs(const Rows& data, const ModeOptions& options, PriorForm hessian,
           const Minimizer& minimize, Context& context) {
  RidgeSolver solver(data, context);
  Npvs method(solver, hessian, minimize, context);
  return find_modes(solver, method, options, context);
}

}  // namespace detpick::variables
