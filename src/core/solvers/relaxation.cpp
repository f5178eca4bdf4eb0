#include "core/solvers/relaxation.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>

#include "core/linalg/tall.h"
#include "core/solvers/greedy.h"
#include "core/solvers/priced_greedy.h"
#include "core/solvers/tuning.h"
#include "core/solvers/working_set.h"

namespace detpick {
namespace {

// The anchors span the model, and a few more candidates make the constraints satisfiable.
Indices first_candidates(const Problem& problem) {
  Vector preference = Vector::Zero(problem.size());
  Indices anchors;
  for (const Index anchor : problem.candidates->anchors) {
    preference[anchor] = 1;
    if (problem.usable(anchor)) anchors.push_back(anchor);
  }
  return sorted_union(anchors, problem.feasible->maximize(preference).candidates);
}

// The steepest candidates, and a spread of the others that beat their price: on a fine grid the
// steepest are all alike.
Indices entering_candidates(const Vector& relative, Index count) {
  Indices entering = top_indices(relative, count);
  while (!entering.empty() && !(relative[entering.back()] > 0)) entering.pop_back();
  const Index violators = (relative.array() > 1).count();
  if (violators <= count) return entering;
  Random random(violators, 0);
  const double stride = 2 * static_cast<double>(violators) / static_cast<double>(count);
  double skip = stride * random.uniform();
  for (Index candidate = 0; candidate < relative.size(); ++candidate) {
    if (!(relative[candidate] > 1) || --skip > 0) continue;
    entering.push_back(candidate);
    skip += stride * (0.5 + random.uniform());
  }
  return entering;
}

class ColumnGeneration {
 public:
  ColumnGeneration(Problem& problem, Context& context) : problem_(problem), context_(context) {}

  // False if no weights estimate the model.
  bool start(const Relaxation& warm) {
    const Indices first = first_candidates(problem_);
    if (!use(sorted_union(first, warm.support))) return false;
    if (!warm.support.empty() && carry(warm.support, warm.weights)) return true;
    if (!problem_.feasible->constrained() && problem_.feasible->limits.upper.empty()) {
      return std::isfinite(weights_.at.loss);
    }
    // Constraints can shut some anchors out. Look among all the candidates that they let in.
    const Objective& objective = *problem_.objective;
    if (!objective.spans(runs())) {
      use(sorted_union(members_, admissible_span(problem_, context_)));
      // Under quotas that cross, a candidate can have weight only along with certain others.
      for (Index known = 0; !objective.spans(runs()) && size_of(members_) > known;) {
        known = size_of(members_);
        use(sorted_union(members_, beyond_span(problem_, runs(), context_)));
      }
      if (!objective.may_be_singular && !objective.spans(runs())) return false;
    }
    return std::isfinite(objective.loss(runs()));
  }

  void solve(double target, double gap) {
    const auto size = static_cast<double>(members_.size());
    const auto d = static_cast<double>(problem_.parameters());
    if (!second_order_) {
      // Solving closely only pays when it saves scans that cost more than the steps do.
      const double share = problem_.objective->has_kinks  ? 0.3
                           : problem_.size() > 100 * size ? 0.03
                                                          : 0.12;
      const double tolerance = std::max(0.7 * target, share * std::min(gap, 0.33));
      // As many steps as would pay for the interior-point method.
      const double side =
          std::min(size, problem_.objective->hessian_rank + problem_.feasible->sum_count());
      const double steps = std::clamp(side * side / (d * d + 100), 60.0, 2000.0);
      if (set_->descend(weights_, tolerance, static_cast<Index>(steps))) return;
      if (size > tuning::kMostInterior || problem_.objective->is_linear) return;
      second_order_ = true;
    }
    set_->follow_central_path(weights_, std::max(target / 2, std::min(1e-3, 0.03 * gap)));
  }

  // Scans all candidates, and records the weights and the bound where they are the best so far.
  void certify(Relaxation& best) {
    const FeasibleSet& feasible = *problem_.feasible;
    if (refine(problem_.objective, runs(), context_)) best.loss = kInfinity;
    if (const double loss = problem_.objective->loss(runs()); loss < best.loss) {
      best.loss = loss;
      best.support = positive(weights_.values, 0);
      best.weights = gather(weights_.values, best.support);
      for (Index& member : best.support) member = members_[member];
    }
    const Vector inside = set_->gradient(weights_);
    Vector prices = set_->feasible().maximize(inside).prices;
    Vector& scores = best.relative_gradient;
    scores.resize(0);
    scores = problem_.candidates->scores_above(weights_.at.factor, feasible, prices, context_);
    for (Index i = 0; i < inside.size(); ++i) scores[members_[i]] = inside[i];
    Vertex vertex = feasible.maximize(scores);
    const double bound = problem_.objective->bound(weights_.at, vertex.value);
    // Outside a matroid, the working set's prices say little of the cells that it lacks.
    if (!feasible.is_matroid()) {
      prices = std::move(vertex.prices);
      steepest_ = std::move(vertex.candidates);
    }
    if (bound > best.bound) std::tie(best.bound, best.dual) = std::pair(bound, weights_.at);
    const Vector inverse = prices.cwiseMax(1e-12 * inside.maxCoeff() + 1e-300).cwiseInverse();
    for (Index c = 0; c < scores.size(); ++c) {
      scores[c] = problem_.usable(c) ? scores[c] * inverse[feasible.cell_of(c)] : -kInfinity;
    }
    work_ += problem_.objective->work(problem_.size()) / 4;
  }

  // Drops the members that have no weight, and adds the best of the other candidates. Rounds
  // without gain suggest that the small weights which were dropped do belong to the optimum.
  void renew(Vector& relative, int idle_rounds) {
    const double negligible = 0.05 * std::pow(0.1, idle_rounds) * runs_made() / size_of(members_);
    const Index d = problem_.parameters();
    // Where the loss has kinks, members without weight are what holds the dual solution in place.
    const bool kinked = problem_.objective->may_be_singular || problem_.objective->has_kinks;
    const Index reserve = kinked ? 10 * d + 50 : second_order_ ? 2 * d : 0;
    Indices kept =
        sorted_union(sorted_union(set_->feasible().maximize(set_->gradient(weights_)).candidates,
                                  top_indices(gather(relative, members_), reserve)),
                     positive(weights_.values, second_order_ ? negligible : 0));
    const Vector weights = gather(weights_.values, kept);
    for (Index& member : kept) relative[member = members_[member]] = -kInfinity;
    const Index distinct = problem_.picks() / problem_.feasible->limits.uses;
    const Index batch =
        !second_order_ ? std::max({10 * d, distinct, size_of(kept) / 2})
        : set_->has_thin_hessian()
            ? std::max(4 * d + 20,
                       std::min(size_of(kept), (tuning::kMostInterior - size_of(kept)) / 3))
            : 4 * d + 20;
    const Indices before = members_;
    const Indices entering = entering_candidates(relative, batch);
    use(sorted_union(sorted_union(kept, steepest_), entering), false);
    if (size_of(members_) > tuning::kMostInterior) second_order_ = false;
    // A weight that looked negligible may be all that kept the information nonsingular.
    if (!carry(kept, weights)) use(sorted_union(members_, before));
  }

  double work() const { return work_ + set_->work(); }
  // Under a budget, the picks that are idle do not count.
  double runs_made() const {
    const FeasibleSet& feasible = *problem_.feasible;
    const bool idle = feasible.is_idle(members_.back());
    return static_cast<double>(feasible.picks()) - (idle ? weights_.values.tail(1)[0] : 0);
  }

 private:
  static Indices positive(const Vector& weights, double floor) {
    return positions_where(weights.size(), [&](Index i) { return weights[i] > floor; });
  }
  Matrix runs() const { return set_->runs(weights_.values); }

  // Makes these the working set. False if they cannot meet the constraints.
  bool use(Indices members, bool from_centre = true) {
    problem_.feasible->sort_by_cell(members);
    members_ = std::move(members);
    if (set_) work_ += set_->work();
    set_.emplace(problem_, members_, context_);
    if (!from_centre) return true;
    const Vector centre = set_->feasible().centre(size_of(members_));
    if (centre.size() > 0) weights_ = set_->evaluate(centre, 1);
    return centre.size() > 0;
  }

  // Moves to the nearest feasible weights, unless they are singular.
  bool carry(const Indices& support, const Vector& weights) {
    std::unordered_map<Index, double> weight_of;
    for (Index i = 0; i < weights.size(); ++i) weight_of[support[i]] = weights[i];
    Vector point(members_.size());
    for (Index i = 0; i < point.size(); ++i) point[i] = weight_of[members_[i]];
    point = set_->feasible().project(point, Vector::Ones(point.size()));
    WorkingSet::Weights carried = set_->evaluate(point, kSharpness);
    if (!std::isfinite(carried.at.loss)) return false;
    weights_ = std::move(carried);
    return true;
  }

  Problem& problem_;
  Context& context_;
  Indices members_;
  Indices steepest_;  // under linear limits, the last scan's best vertex
  std::optional<WorkingSet> set_;
  WorkingSet::Weights weights_;
  bool second_order_ = false;
  double work_ = 0;
};

}  // namespace

Relaxation relax(const Problem& problem, const Accuracy& accuracy, Context& context,
                 const Relaxation& start) {
  if (problem.pooled) {
    Relaxation best = relax(*problem.pooled, accuracy, context);
    for (double* loss : {&best.loss, &best.bound}) {
      *loss =
          (best.objective->log_value(*loss) - problem.objective->offset) / problem.objective->power;
    }
    best.objective = problem.objective;
    return best;
  }
  Problem own = problem;
  if (start.objective) own.objective = start.objective;
  Relaxation best;
  best.bound = start.bound;
  ColumnGeneration solver(own, context);
  const bool started = solver.start(start);
  const auto target = [&] {
    if (!accuracy.concession) return accuracy.gap;
    return std::max(accuracy.gap, accuracy.concession(solver.work(), solver.runs_made()));
  };
  double gap = 1;
  for (int idle = 0, round = 0; started; ++round) {
    if (round > 0 || start.support.empty()) solver.solve(target(), gap);
    solver.certify(best);
    idle = best.loss - best.bound < 0.97 * gap ? 0 : idle + 1;
    gap = best.loss - best.bound;
    if (gap <= target() || context.out_of_time() || idle == tuning::kIdleRounds) break;
    context.report("Optimizing weights", std::clamp(std::log(gap) / std::log(target()), 0.0, 1.0));
    solver.renew(best.relative_gradient, idle);
  }
  best.objective = own.objective;
  return best;
}

Relaxation relax(const Problem& problem, const Accuracy& accuracy, Context& context) {
  return relax(problem, accuracy, context, warm_start(problem, accuracy, context));
}

Relaxation warm_start(const Problem& problem, const Accuracy& accuracy, Context& context) {
  const auto [easier, bound] = problem.objective->easier();
  if (!easier) return {};
  Relaxation start = relax({problem.candidates, easier, problem.feasible}, accuracy, context);
  if (!std::isfinite(start.loss)) return {};
  start.objective = problem.objective;
  const Matrix points = problem.candidates->points(start.support);
  refine(start.objective, start.weights.cwiseSqrt().asDiagonal() * points, context, start.support);
  start.bound = bound;
  return start;
}

}  // namespace detpick
