#include "core/design/relaxation.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <unordered_map>

#include "core/design/greedy.h"
#include "core/design/working_set.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// The anchors span the model, and a few more rows make the quotas satisfiable.
Indices first_rows(const Problem& problem) {
  Vector preference = Vector::Zero(problem.size());
  for (const Index row : problem.anchors) preference[row] = 1;
  for (const Index row : problem.excluded) preference[row] = -kInfinity;
  Indices rows = best_selection(problem.quotas, preference, problem.uses);
  for (const Index row : problem.anchors) {
    if (preference[row] > 0) rows.push_back(row);
  }
  return sorted_union(rows, {});
}

// The most promising rows, and a spread of the other violators: on a fine grid, or among
// duplicates, the most promising are all alike.
Indices entering_rows(const Vector& promise, Index count) {
  Indices rows = top_indices(promise, count);
  while (!rows.empty() && !(promise[rows.back()] > 0)) rows.pop_back();
  const Index violators = (promise.array() > 1).count();
  if (violators <= count) return rows;
  Random random(violators, 0);
  const double stride = 2 * static_cast<double>(violators) / static_cast<double>(count);
  double skip = stride * random.uniform();
  for (Index row = 0; row < promise.size(); ++row) {
    if (!(promise[row] > 1) || --skip > 0) continue;
    rows.push_back(row);
    skip += stride * (0.5 + random.uniform());
  }
  return rows;
}

// The best few violators of each leaf. The most promising of all crowd into a few leaves.
Indices entering_each_leaf(const Quotas& quotas, const Vector& promise, Index count) {
  if (!quotas.constrained() || quotas.size() > count) return {};
  Indices rows =
      top_of_each_leaf(quotas, promise, Indices(quotas.size(), 2 + count / quotas.size()));
  while (!rows.empty() && !(promise[rows.back()] > 1)) rows.pop_back();
  return rows;
}

class Solver {
 public:
  Solver(Problem& problem, Scanner& scanner, Context& context)
      : problem_(problem), scanner_(scanner), context_(context) {}

  // False if no weights estimate the model.
  bool start() {
    use_rows(first_rows(problem_));
    point_ = set_->evaluate(set_->polytope().centre(), 1);
    if (!problem_.quotas.constrained()) return std::isfinite(point_.at.loss);
    // Quotas can shut some anchors out. Look among all rows that they let in.
    const auto spanned = [&] {
      return extend_span(problem_.fixed_span, set_->runs(point_.weights), problem_.tolerance);
    };
    if (spanned().cols() < problem_.columns()) {
      use_rows(sorted_union(rows_, admissible_span(problem_, context_)));
      point_ = set_->evaluate(set_->polytope().centre(), 1);
      if (!problem_.partial_targets && spanned().cols() < problem_.columns()) return false;
    }
    return std::isfinite(problem_.loss(set_->runs(point_.weights)));
  }

  // G-optimal weights are D-optimal ones (Kiefer and Wolfowitz), and caps, quotas or a prior move
  // them only a little. D is smooth, and far quicker to solve.
  bool start_from_determinant(const Accuracy& accuracy, Relaxation& best) {
    Problem smooth = problem_;
    smooth.criterion = Criterion();
    Scanner scanner(smooth);
    const Relaxation seed = relax(smooth, accuracy, scanner, context_);
    if (!std::isfinite(seed.loss)) return false;
    problem_.add_working_targets(seed.rows);
    use_rows(seed.rows);
    point_ = set_->evaluate(seed.weights, 30);
    // The runs' own variances add up to the number of parameters, less the fixed rows' share.
    const auto shared = static_cast<double>(problem_.columns() - problem_.fixed_span.cols());
    best.bound =
        std::log(shared / static_cast<double>(problem_.picks())) - problem_.criterion.offset;
    return std::isfinite(point_.at.loss);
  }

  void solve(double target, double gap) {
    const Criterion& criterion = problem_.criterion;
    const auto size = static_cast<double>(rows_.size());
    const auto d = static_cast<double>(problem_.columns());
    if (!second_order_) {
      // Solving closely only pays when it saves scans that cost more than the steps do.
      const double share = criterion.is_maximum()         ? 0.3
                           : problem_.size() > 100 * size ? 0.03
                                                          : 0.12;
      const double tolerance = std::max(0.7 * target, share * std::min(gap, 0.33));
      // As many steps as would pay for the interior-point method.
      const double steps = std::max(60.0, size * size / (d * d + 100));
      if (set_->descend(point_, tolerance, static_cast<Index>(std::min(steps, 2000.0)))) return;
      if (size > kMostInterior || criterion.kind == Criterion::Kind::total_information) return;
      second_order_ = true;
    }
    set_->follow_central_path(point_, std::max(target / 2, std::min(1e-3, 0.003 * gap)));
  }

  // Scans all rows, and records the weights and the bound where they are the best so far.
  void certify(Relaxation& best) {
    const Matrix runs = set_->runs(point_.weights);
    if (problem_.admit_targets(runs, context_)) best.loss = kInfinity;
    const double loss = problem_.loss(runs);
    if (loss < best.loss) {
      best.loss = loss;
      best.rows = rows_;
      best.weights = point_.weights;
    }
    const Vector inside = set_->gradient(point_);
    const Indices corner = set_->polytope().best_corner(inside);
    const Vector prices = entry_prices(set_->polytope().quotas(), corner, gather(inside, corner));
    Vector& scores = best.promise;
    scores.resize(0);
    scores = scanner_.gradients(point_.at, prices, context_);
    for (Index i = 0; i < inside.size(); ++i) scores[rows_[i]] = inside[i];
    const double most =
        gather(scores, best_selection(problem_.quotas, scores, problem_.uses)).sum();
    best.bound = std::max(best.bound, certified_bound(problem_, point_.at, most));
    const Vector inverse = prices.cwiseMax(1e-12 * inside.maxCoeff() + 1e-300).cwiseInverse();
    for (Index row = 0; row < scores.size(); ++row) {
      if (scores[row] > 0) scores[row] *= inverse[problem_.quotas.leaf_of(row)];
    }
    work_ += static_cast<double>(problem_.size()) * (5 + 0.01 * point_.at.factor.size());
  }

  // Drops the rows that have no weight, and adds the best of those outside.
  void renew(Vector& promise) {
    const Index d = problem_.columns();
    const Vector inside = gather(promise, rows_);
    // Where the loss has kinks, rows without weight are what holds the dual solution in place.
    const bool kinked = problem_.partial_targets || problem_.criterion.is_maximum();
    const double negligible = second_order_ ? 1e-4 * point_.weights.mean() : 0;
    const Index reserve = kinked ? 10 * d + 50 : second_order_ ? 2 * d : 0;
    Indices kept = sorted_union(set_->polytope().best_corner(inside), top_indices(inside, reserve));
    for (Index i = 0; i < inside.size(); ++i) {
      if (point_.weights[i] > negligible) kept.push_back(i);
    }
    std::unordered_map<Index, double> weight_of;
    Indices rows;
    for (const Index i : kept) {
      if (weight_of.emplace(rows_[i], point_.weights[i]).second) rows.push_back(rows_[i]);
    }
    for (const Index row : rows) promise[row] = -kInfinity;
    const Index batch =
        second_order_ ? 4 * d + 20
                      : std::max({10 * d, problem_.picks() / problem_.uses, size_of(rows) / 2});
    const Indices before = rows_;
    rows = sorted_union(std::move(rows), entering_each_leaf(problem_.quotas, promise, batch));
    use_rows(sorted_union(rows, entering_rows(promise, batch)));
    if (size_of(rows_) > kMostInterior) second_order_ = false;
    Vector weights(size_of(rows_));
    for (Index i = 0; i < weights.size(); ++i) weights[i] = weight_of[rows_[i]];
    point_ = set_->evaluate(set_->polytope().project(weights), 1);
    if (std::isfinite(point_.at.loss)) return;
    // A weight that looked negligible was all that kept the information nonsingular.
    use_rows(sorted_union(rows_, before));
    point_ = set_->evaluate(set_->polytope().centre(), 1);
  }

  double work() const { return work_ + set_->work(); }

 private:
  static constexpr Index kMostInterior = 3000;

  void use_rows(Indices rows) {
    sort_by_leaf(problem_.quotas, rows);
    rows_ = std::move(rows);
    if (set_) work_ += set_->work();
    set_ = std::make_unique<WorkingSet>(problem_, rows_, context_);
  }

  Problem& problem_;
  Scanner& scanner_;
  Context& context_;
  Indices rows_;
  std::unique_ptr<WorkingSet> set_;
  WorkingSet::Point point_;
  bool second_order_ = false;
  double work_ = 0;
};

}  // namespace

Relaxation relax(Problem& problem, const Accuracy& accuracy, Scanner& scanner, Context& context) {
  Relaxation best;
  Solver solver(problem, scanner, context);
  const bool seeded = problem.criterion.kind == Criterion::Kind::largest_variance &&
                      problem.predicts_candidates && solver.start_from_determinant(accuracy, best);
  if (!seeded && !solver.start()) return best;
  const auto target = [&] { return accuracy.gap_after(solver.work()); };
  double gap = 1;
  // Round-off can hold the gap above any target, so rounds that gain nothing end the search.
  for (int idle = 0, round = 0;; ++round) {
    if (round > 0 || !seeded) solver.solve(target(), gap);
    solver.certify(best);
    idle = best.loss - best.bound < 0.97 * gap ? 0 : idle + 1;
    gap = best.loss - best.bound;
    if (gap <= target() || context.out_of_time() || idle == 8) break;
    context.report("Optimizing weights", std::clamp(std::log(gap) / std::log(target()), 0.0, 1.0));
    solver.renew(best.promise);
  }
  Indices support;
  for (Index i = 0; i < best.weights.size(); ++i) {
    if (best.weights[i] > 0) support.push_back(i);
  }
  best.weights = gather(best.weights, support);
  for (Index& i : support) i = best.rows[i];
  best.rows = std::move(support);
  return best;
}

}  // namespace detpick
