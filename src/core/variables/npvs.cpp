// NPVS fits an equal mixture of N(mu_k, s_k^2 I) to the posterior. It maximizes the mean over k of
//
//   log posterior(mu_k) + s_k^2 / 2 * trace(H_k) - log h_k,
//   h_k = mean over l of N(mu_k; mu_l, (s_k^2 + s_l^2) I).
//
// A member's E-step fixes D* and the trace, and L-BFGS then moves its mu and s^2 together. With
// many columns L-BFGS would take hundreds of passes over X, so mu moves only along the line to the
// M-step's solution under the entropy's tangent, which takes a few.

#include <algorithm>

#include "core/variables/modes.h"

namespace detpick::variables {
namespace {

double log_sum(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

class Npvs : public ModeMethod {
 public:
  Npvs(RidgeSolver& solver, PriorForm hessian, const Minimizer& minimize, Context& context)
      : solver_(solver),
        hessian_(hessian),
        minimize_(minimize),
        context_(context),
        columns_(static_cast<double>(solver.columns())) {}

  // The objective is a sum over columns.
  double drift() const override { return std::max(1.0, columns_ / kMostDirectColumns); }

  void begin_rung(const SpikeSlab& prior, std::vector<Member>& members) override {
    solver_.set_spike_precision(prior.precision(0));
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
    const Vector precisions =
        each_of(member.estimate.eta, [&](double eta) { return prior.precision(eta); });
    const double half_trace = trace(prior, member) / 2;
    Vector without(size_of(members));
    for (Index l = 0; l < without.size(); ++l) without[l] = log_overlap_sum(l, k);

    const bool on_line = solver_.columns() > kMostDirectColumns;
    const Estimate from = member.estimate;
    const Estimate step = on_line ? unit_step(members, k, without, precisions) : Estimate();

    // The optimizer's coordinates are mu, or the place on the line, and log(s^2). All are scaled to
    // a curvature near one.
    const Vector units = (precisions.array() + solver_.freedom()).sqrt().inverse();
    const double log_unit = std::sqrt(2 / columns_);
    Vector at = on_line ? Vector::Zero(1) : Vector(from.eta.cwiseQuotient(units));
    const Index p = at.size();
    const auto move_to = [&](const Vector& point) {
      // The optimizer starts where the member is, and ends where it last looked.
      if (point.head(p) != at) {
        at = point.head(p);
        member.estimate =
            on_line ? Estimate{from.eta + at[0] * step.eta, from.image + at[0] * step.image}
                    : solver_.estimate_at(at.cwiseProduct(units));
      }
      member.variance = std::exp(point[p] * log_unit);
      store_overlaps(members, k);
    };
    const Loss loss = [&](const Vector& point, Vector& gradient) {
      context_.check();
      move_to(point);
      const Vector& mu = member.estimate.eta;
      Slopes slopes{-precisions.cwiseProduct(mu), half_trace};
      if (!on_line) slopes.mu += solver_.residual_cross(member.estimate, member.tau);
      const double value = entropy(members, k, without, slopes) + member.variance * half_trace -
                           solver_.residual_squares(member.estimate, member.tau) / 2 -
                           mu.dot(precisions.cwiseProduct(mu)) / 2;
      if (on_line) {
        gradient[0] =
            -slopes.mu.dot(step.eta) - solver_.residual_along(member.estimate, member.tau, step);
      } else {
        gradient.head(p) = -slopes.mu.cwiseProduct(units);
      }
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

  // The direction to the M-step's solution, with length one in the norm of X'X + D*.
  Estimate unit_step(std::vector<Member>& members, Index k, const Vector& without,
                     const Vector& precisions) {
    Member& member = members[k];
    Slopes tangent{Vector::Zero(solver_.columns()), 0};
    entropy(members, k, without, tangent);
    Estimate step = solver_.solve(precisions, member.tau, tangent.mu, member.estimate, member.warm);
    step.eta -= member.estimate.eta;
    step.image -= member.estimate.image;
    const double squares =
        solver_.residual_squares(step, 0) + step.eta.dot(precisions.cwiseProduct(step.eta));
    // A shorter step is rounding, in which the image has lost its tie to the coefficients.
    const double scale = squares > 1e-16 ? 1 / std::sqrt(squares) : 0;
    return {scale * step.eta, scale * step.image};
  }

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

  RidgeSolver& solver_;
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
