#include "core/variables/modes.h"

#include <algorithm>

#include "core/variables/search.h"

namespace detpick::variables {
namespace {

std::vector<Member> starting_members(RidgeSolver& solver, const ModeOptions& options,
                                     Context& context) {
  const Vector zero = Vector::Zero(solver.columns());
  Vector ridge;
  Vector penalties = Vector::Constant(solver.columns(), 1 / options.v1);
  if (options.start.size() == 0) {
    const double penalty = (1 / options.ladder[0] + 1 / options.v1) / 2;
    penalties.setConstant(penalty);
    for (const Index j : options.favoured) penalties[j] = 1 / options.v1;
    solver.set_spike_precision(penalty);
    RidgeSolver::WarmStart warm;
    ridge = solver.solve(penalties, 1, zero, solver.estimate_at(zero), warm).eta;
  }
  std::vector<Member> members(options.members);
  for (Index k = 0; k < options.members; ++k) {
    Vector beta = ridge;
    if (options.start.size() > 0) beta = options.start.col(k % options.start.cols());
    const double squares =
        solver.residual_squares(solver.estimate_at(beta), 1) + penalties.dot(beta.cwiseAbs2());
    const double tau =
        options.sigma > 0 ? 1 / options.sigma : std::sqrt(solver.freedom() / squares);
    Random random = context.random(k);
    members[k].tau = tau;
    members[k].estimate = solver.estimate_at(each_of(
        beta, [&](double value) { return tau * value + options.start_sd * random.normal(); }));
  }
  return members;
}

// The largest change in a member, relative where a value is above one.
double change_between(const Member& before, const Member& after) {
  const auto eta = after.estimate.eta.array();
  const double spread = std::abs(std::sqrt(after.variance) - std::sqrt(before.variance));
  return std::max({((eta - before.estimate.eta.array()).abs() / eta.abs().max(1.0)).maxCoeff(),
                   std::abs(after.tau / before.tau - 1), spread});
}

}  // namespace

double log_posterior(const RidgeSolver& solver, const SpikeSlab& prior, const Member& member) {
  const auto log_prior = [&](double eta) { return prior.value(eta, PriorForm::kExact); };
  return solver.freedom() * std::log(member.tau) -
         solver.residual_squares(member.estimate, member.tau) / 2 +
         each_of(member.estimate.eta, log_prior).sum();
}

Modes find_modes(RidgeSolver& solver, ModeMethod& method, const ModeOptions& options,
                 Context& context) {
  std::vector<Member> members = starting_members(solver, options, context);
  Modes result;
  for (const double v0 : options.ladder) {
    const SpikeSlab prior(v0, options.v1, options.theta);
    method.begin_rung(prior, members);
    Rung rung{{method.objective(prior, members)}};
    std::vector<char> moving(members.size(), 1);
    for (Index iteration = 0; iteration < options.most_iterations && !rung.converged; ++iteration) {
      const double within = 1 - 20.0 / static_cast<double>(20 + iteration);
      context.report("Climbing", (size_of(result.rungs) + within) / size_of(options.ladder));
      for (Index k = 0; k < size_of(members); ++k) {
        if (method.independent() && moving[k] == 0) continue;
        if (context.out_of_time()) break;
        const Member before = members[k];
        method.update(prior, members, k);
        moving[k] = static_cast<char>(!(change_between(before, members[k]) < options.tolerance));
      }
      const double objective = method.objective(prior, members);
      const bool flat =
          std::abs(objective - rung.objective.back()) < method.drift() * options.tolerance;
      rung.objective.push_back(objective);
      if (context.timed_out()) break;
      rung.converged = std::count(moving.begin(), moving.end(), 1) == 0 || flat;
    }
    result.rungs.push_back(std::move(rung));
    if (!options.keep_path) result.modes.clear();
    for (const Member& member : members) {
      const Vector& eta = member.estimate.eta;
      result.modes.push_back({eta / member.tau,
                              each_of(eta, [&](double value) { return prior.inclusion(value); }),
                              1 / member.tau, member.variance});
    }
    if (context.timed_out()) break;
  }
  return result;
}

Guess guess_model(const Rows& data, Context& context) {
  const Scoring prior(data, {});
  const PairFinder pairs(data, context);
  Search search(data, prior, pairs, context);
  search.improve();
  const Model best(search.working_set_with({}), prior, search.best().level, search.best().terms);
  return {best.terms(), std::max(1.0, best.slab().scale / data.freedom()),
          std::sqrt(best.residual())};
}

std::vector<ScoredModel> score_modes(const Rows& data, const std::vector<Mode>& modes,
                                     const PriorOptions& prior_options, Context& context) {
  const Scoring prior(data, prior_options);
  WorkingSet working(data);
  std::vector<ScoredModel> models;
  for (const Mode& mode : modes) {
    ScoredModel model;
    for (Index j = 0; j < data.columns(); ++j) {
      if (mode.inclusion[j] > 0.5) model.terms.push_back(j);
    }
    if (size_of(model.terms) <= prior.most_columns) {
      working.reset(model.terms, context);
      model = score_model(working, prior, model.terms);
    }
    models.push_back(std::move(model));
  }
  return models;
}

}  // namespace detpick::variables
