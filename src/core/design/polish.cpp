#include "core/design/polish.h"

#include <algorithm>
#include <cmath>

#include "core/design/polytope.h"
#include "core/design/swap_screen.h"
#include "core/design/walk.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Of more runs than this, only the weakest are tried.
Index most_seats(const Problem& problem) { return std::max<Index>(600, 4 * problem.columns()); }

}  // namespace

// Returns whether any swap may help. The scan also gives the certificate at this design.
bool Polisher::find_contenders(const Design& design, bool screen) {
  const Criterion& criterion = problem_.criterion;
  const Matrix runs = problem_.rows(design.rows);
  Matrix root;
  const Sensitivity at =
      criterion.sensitivity(stack_rows(problem_.steadied(kSearchRidge), runs), 30, root);
  if (!std::isfinite(at.loss)) return false;
  const Vector own = gradient_of(runs, criterion, at);
  const Vector prices = entry_prices(problem_.quotas, design.rows, own);
  Vector gradients = scanner_.gradients(at, prices, context_);
  for (Index i = 0; i < own.size(); ++i) gradients[design.rows[i]] = own[i];
  const Indices corner = best_selection(problem_.quotas, gradients, problem_.uses);
  bound = std::max(bound, certified_bound(problem_, at, gather(gradients, corner).sum()));
  if (!screen) return true;

  // The loss is convex, so only a row whose gradient beats that of a run can replace it.
  const Indices used = sorted_union(design.rows, {});
  const double margin = criterion.is_smooth() ? 1 + 1e-10 : 1 - 1e-10;
  Indices rows;
  auto next_used = used.begin();
  for (Index row = 0; row < gradients.size(); ++row) {
    const bool in_design = next_used != used.end() && *next_used == row;
    if (in_design) ++next_used;
    if (in_design && problem_.uses == 1) continue;
    if (gradients[row] > margin * prices[problem_.quotas.leaf_of(row)]) rows.push_back(row);
  }
  if (rows.empty()) return false;
  Vector gains = gather(gradients, rows);
  const double steepest = gains.maxCoeff();
  Indices seats;
  for (const Index at_used : top_indices(-gather(gradients, used), most_seats(problem_))) {
    if (gradients[used[at_used]] * margin < steepest) seats.push_back(used[at_used]);
  }
  if (criterion.kind != Criterion::Kind::total_information) {
    gains = best_swap_gains(problem_, design.rows, seats, rows, gradients, root, at, context_);
  }
  pass_work_ = (criterion.kind == Criterion::Kind::determinant ? 1 : 2) * 0.05 * size_of(rows) *
               size_of(seats) * static_cast<double>(problem_.columns() + 8);
  contenders = top_indices(gains, std::clamp<Index>(4 * size_of(seats), 200, 2000));
  const bool helps = gains[contenders[0]] > 1e-10 || criterion.is_maximum();
  for (Index& contender : contenders) contender = rows[contender];
  return helps;
}

void Polisher::measure(Design& design) {
  const Matrix runs = problem_.in_blocks(problem_.rows(design.rows));
  problem_.admit_targets(runs, context_);
  design.loss = problem_.loss(runs);
}

void Polisher::polish(Design& design, double goal, const Shortlist* everything) {
  const bool blocked = problem_.blocks.count() > 0;
  Slots slots = everything != nullptr ? everything->to_slots(design.rows) : Slots();
  measure(design);
  for (int pass = 0; design.loss > goal && !context_.out_of_time(); ++pass) {
    context_.report("Checking all rows", pass / (pass + 3.0));
    if (!blocked && !find_contenders(design, everything == nullptr)) return;
    const Design before = design;
    WalkPlan plan;
    plan.goal = goal;
    plan.seat_count = most_seats(problem_);
    plan.pool_size = 4000;
    if (everything != nullptr) {
      walk(*everything, problem_.criterion, plan, slots, random_, context_);
      design.rows = everything->to_rows(slots);
    } else {
      // A pass that costs much earns a search among its contenders that costs as much.
      if (!blocked && pass_work_ > budget_) {
        plan.patience = 300;
        plan.work = pass_work_;
      }
      const Indices& rows = blocked ? all_indices(problem_.size()) : contenders;
      const Shortlist shortlist(problem_, design.rows, rows, size_of(rows));
      slots = shortlist.to_slots(design.rows);
      walk(shortlist, problem_.criterion, plan, slots, random_, context_);
      design.rows = shortlist.to_rows(slots);
    }
    measure(design);
    const double gain = before.loss - design.loss;
    if (gain < -1e-12) design = before;
    const double worthwhile = std::max(0.03 * (design.loss - std::max(goal, bound)), 1e-5);
    if (!(gain > 1e-11) || (pass_work_ > budget_ && gain < worthwhile)) return;
  }
}

}  // namespace detpick
