#include "core/solvers/polish.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/linalg/tall.h"
#include "core/solvers/tabu.h"
#include "core/solvers/tuning.h"

namespace detpick {
namespace {

// Of more runs than this, only the weakest are tried.
Index most_runs(const Problem& problem) {
  return std::max(tuning::kMostWindowRuns, 4 * problem.parameters());
}

}  // namespace

// For each entering candidate, the gain of its best allowed exchange. Those of a batch are in
// nearby cells, so it need only be tried against the runs that its cells could replace.
Vector Polisher::best_gains(const Indices& entering, const Indices& leaving, const Tally& tally,
                            const Sensitivity& at) const {
  const FeasibleSet& feasible = *problem_.feasible;
  const Matrix runs = problem_.candidates->points(leaving);
  Vector best = Vector::Constant(size_of(entering), -kInfinity);
  for_row_blocks(best.size(), 4 * runs.rows(), context_, [&](Index first, Index count, int) {
    const Indices batch(entering.begin() + first, entering.begin() + first + count);
    std::vector<int> cells(batch.size());
    for (Index i = 0; i < count; ++i) cells[i] = feasible.cell_of(batch[i]);
    const int low = *std::min_element(cells.begin(), cells.end());
    const int high = *std::max_element(cells.begin(), cells.end());
    const Indices rivals = positions_where(runs.rows(), [&](Index j) {
      const Cells range = tally.replacements(feasible.cell_of(leaving[j]));
      return range.begin <= high && low < range.end;
    });
    const Matrix gains = problem_.objective->exchange_gains(problem_.candidates->points(batch),
                                                            gather_rows(runs, rivals), at);
    for (Index j = 0; j < gains.cols(); ++j) {
      const int out = feasible.cell_of(leaving[rivals[j]]);
      if (low == out && high == out) {
        best.segment(first, count) = best.segment(first, count).cwiseMax(gains.col(j));
        continue;
      }
      for (Index i = 0; i < count; ++i) {
        if (gains(i, j) > best[first + i] && (cells[i] == out || tally.can_swap(out, cells[i]))) {
          best[first + i] = gains(i, j);
        }
      }
    }
  });
  return best;
}

// Returns whether any exchange may help. The scan also gives the certificate at this design.
bool Polisher::find_contenders(const Indices& design, double goal, bool screen) {
  const Objective& objective = *problem_.objective;
  const FeasibleSet& feasible = *problem_.feasible;
  const Matrix runs = problem_.candidates->points(design);
  const Sensitivity at = objective.sensitivity(runs, kSearchRidge, kSharpness);
  if (!std::isfinite(at.loss)) return false;
  const Vector own = objective.gradient(runs, at);
  const Tally tally(feasible, design);
  const Vector prices = tally.prices(design, own);
  Vector gradients = problem_.candidates->scores_above(at.factor, feasible, prices, context_);
  for (Index run = 0; run < own.size(); ++run) gradients[design[run]] = own[run];
  // A linear program costs more than the scan, and only proves a design that is near its goal.
  if (feasible.is_matroid() || at.loss - goal < tuning::kProvableGap) {
    bound = std::max(bound, objective.bound(at, feasible.maximize(gradients).value));
  }
  if (!screen) return true;

  // The loss is convex, so only a candidate whose gradient beats that of a run can replace it.
  const Indices used = sorted_union(design, {});
  const Vector weakness = -gather(gradients, used);
  for (const Index c : used) {
    if (feasible.limits.at_most(c) == 1) gradients[c] = -kInfinity;
  }
  const double margin = 1 + (objective.has_exact_gains() ? 1 : -1) * tuning::kTie;
  Indices entering = positions_where(gradients.size(), [&](Index c) {
    return gradients[c] > margin * prices[feasible.cell_of(c)] && problem_.usable(c);
  });
  if (entering.empty()) return false;
  const double steepest = gather(gradients, entering).maxCoeff();
  const Index weak = std::min((-margin * weakness.array() < steepest).count(), most_runs(problem_));
  const Indices leaving = entries_at(used, top_indices(weakness, weak));
  // Where every cell reaches all others, sorting would only scatter the rows.
  const Cells reach = feasible.reach(feasible.cell_of(entering[0]));
  const bool open = !feasible.is_matroid() && reach.begin == 0 && reach.end == feasible.cells();
  if (!open) feasible.sort_by_cell(entering);
  const Vector gains = best_gains(entering, leaving, tally, at);
  pass_work_ =
      objective.exchange_cost * 0.05 * size_of(entering) * weak * (objective.parameters + 8);
  spent_ += pass_work_ + 8 * (objective.work(size_of(entering)) - objective.work(0));
  const Index count = std::clamp<Index>(std::max(4 * weak, size_of(entering) / 80), 200, 2000);
  contenders = entries_at(entering, top_indices(gains, count));
  return gains.maxCoeff() > tuning::kTie || !objective.has_exact_gains();
}

Design Polisher::polish(const Indices& start, double goal, const Shortlist* everything) {
  const bool blocked = problem_.blocks.count() > 0;
  Design design = problem_.measure(start, context_);
  std::optional<Shortlist> own;
  spent_ = 0;
  for (int pass = 0; design.loss > goal && !context_.out_of_time(); ++pass) {
    context_.report("Checking all rows", pass / (pass + 3.0));
    if (!blocked && !find_contenders(design.candidates, goal, everything == nullptr)) break;
    TabuPlan plan;
    plan.goal = goal;
    plan.window_runs = most_runs(problem_);
    plan.window_points = 4000;
    // A pass that costs much earns a search among its contenders that costs as much.
    if (pass_work_ > budget_)
      std::tie(plan.patience, plan.work) = std::pair(3 * tuning::kPatience, pass_work_);
    if (everything == nullptr) {
      const Indices pool = blocked ? all_indices(problem_.size()) : contenders;
      own.emplace(problem_, design.candidates, pool, size_of(pool));
    }
    const Shortlist& shortlist = own ? *own : *everything;
    Runs runs = shortlist.to_points(design.candidates);
    tabu_search(shortlist, *problem_.objective, plan, runs, random_, context_);
    const Design next = problem_.measure(shortlist.to_candidates(runs), context_);
    const double gain = design.loss - next.loss;
    if (gain > -1e-12) design = next;
    // Under linear limits a gradient rules out few candidates, so every pass is a dear one.
    const bool dear = everything == nullptr && !problem_.feasible->is_matroid();
    const double gap = design.loss - std::max(goal, bound);
    const double worthwhile = dear ? std::max(0.15 * gap, 1e-4) : std::max(0.03 * gap, 1e-5);
    if (!(gain > 1e-11) || ((dear || spent_ > budget_) && gain < worthwhile)) break;
  }
  return design;
}

}  // namespace detpick
