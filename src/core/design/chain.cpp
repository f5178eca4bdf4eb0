#include "core/design/chain.h"

#include <algorithm>
#include <cmath>

#include "core/constraints/intersection.h"
#include "core/design/greedy.h"
#include "core/design/walk.h"
#include "core/diversity/search.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

using Kind = Criterion::Kind;

// Steps without a gain before a walk ends. A split plot gains more from new whole plots than from
// long walks, and a step of E or G costs many of D.
constexpr Index kPatience = 100;
constexpr Index kSplitPlotPatience = 10;
constexpr Index kCostlyStepPatience = 15;
constexpr Index kFailuresBeforeRestart = 6;
// A greedy refill shrinks each point's gain by a random share up to this.
constexpr double kRestartNoise = 0.9;
constexpr double kRepairNoise = 0.3;

// The steps of one episode, and the work that they took.
class Episode {
 public:
  Episode(const Shortlist& shortlist, const Guide& guide, Random& random, Context& context)
      : shortlist_(shortlist),
        problem_(shortlist.problem()),
        guide_(guide),
        random_(random),
        context_(context),
        d_(problem_.model_columns()),
        // On a fine grid most swaps are tiny nudges. Among the core's points every swap counts.
        on_core_(guide.has_small_core() && random.uniform() < 0.5) {}

  // The whole part of each relaxed weight, leaving room for the greedy picks to span the model.
  Slots rounded(bool thinned) {
    Slots slots;
    for (Index point = 0; problem_.blocks.count() == 0 && point < shortlist_.size(); ++point) {
      slots.insert(slots.end(), static_cast<Index>(guide_.weights[point] + 1e-4), point);
    }
    Tally tally(shortlist_.quotas());
    const auto rejected = [&](Index point) {
      const int leaf = shortlist_.quotas().leaf_of(point);
      if (!tally.can_add(leaf)) return true;
      tally.add(leaf);
      return false;
    };
    slots.erase(std::remove_if(slots.begin(), slots.end(), rejected), slots.end());
    random_.shuffle(slots);
    if (thinned) slots.resize(std::max<Index>(0, size_of(slots) - random_.below(2 * d_ + 1)));
    slots.resize(problem_.picks(), kEmpty);
    return slots;
  }

  // Random points that span the model within the quotas. Greedy picks keep falling into one trap
  // when the rows' lengths differ widely, and single swaps cannot leave it.
  Slots scattered() {
    const Matrix outside = new_directions(problem_, shortlist_.points());
    Vector preference(outside.rows());
    for (Index point = 0; point < preference.size(); ++point) preference[point] = random_.uniform();
    Slots slots = independent_selection(outside, shortlist_.quotas(), preference, context_);
    slots.resize(problem_.picks(), kEmpty);
    work += 5000 + outside.rows() * (30 + 2 * d_) + d_ * d_ * (100 + d_);
    return slots;
  }

  // With no run to spare, D is the volume that the runs span, and the search for diverse subsets
  // has cycles of swaps for it. Its own context keeps the result free of this one's effort.
  Slots widest() {
    const Matrix outside = new_directions(problem_, shortlist_.points());
    Context::Settings settings;
    settings.seed = random_.below(1 << 30);
    Context inner(settings, [&](const char* /*stage*/, double /*fraction*/) { context_.check(); });
    const KernelMatrix kernel(MatrixMap(outside.data(), outside.rows(), outside.cols()), {}, inner);
    Slots slots = pick_diverse(Points(kernel, inner), shortlist_.quotas(), {}, inner).picks.rows;
    slots.resize(problem_.picks(), kEmpty);
    return slots;
  }

  void tear(Slots& slots) {
    if (problem_.blocks.count() > 0 && random_.uniform() < (problem_.blocks.split() ? 0.8 : 0.3)) {
      // An empty whole plot is free to take another setting.
      for (Index times = 1 + random_.below(3); times > 0; --times) {
        const Index block = random_.below(problem_.blocks.count());
        for (Index slot = 0; slot < size_of(slots); ++slot) {
          if (shortlist_.block_of(slot) == block) slots[slot] = kEmpty;
        }
      }
      return;
    }
    const double share = 0.1 + 0.4 * random_.uniform();
    const Index count = 2 + static_cast<Index>(share * std::min(size_of(slots), 4 * d_));
    for (Index torn = 0; torn < count; ++torn) slots[random_.below(size_of(slots))] = kEmpty;
  }

  // `previous` holds points that are known to complete the design.
  bool refill(Slots& slots, const Slots& previous, double noise) {
    Indices pool = previous;
    pool.insert(pool.end(), guide_.core.begin(), guide_.core.end());
    const Index extra = on_core_ ? 0 : 100 + 4 * d_;
    for (Index i = 0; i < extra; ++i) pool.push_back(random_.below(shortlist_.size()));
    const bool whole = problem_.blocks.split() || extra >= shortlist_.size();
    pool = whole ? all_indices(shortlist_.size()) : sorted_union(std::move(pool), {});
    const Slots torn = slots;
    if (fill(pool, noise, slots)) return true;
    slots = torn;
    return !whole && fill(all_indices(shortlist_.size()), noise, slots);
  }

  void improve(Slots& slots, double budget, double to_beat) {
    WalkPlan plan;
    plan.goal = guide_.goal;
    plan.work = budget;
    plan.seat_count = std::max<Index>(3 * d_, problem_.blocks.count() > 0 ? 200 : 64);
    // Where many points tie in the relaxation, the gradient is a poor guide to the next swaps.
    plan.pool_size = (guide_.has_small_core() ? 100 : 400) + 4 * d_;
    const bool roaming = plan.pool_size < shortlist_.size() || plan.seat_count < size_of(slots);
    plan.window_life = roaming ? 30 : 200;
    plan.patience = std::min<Index>(kPatience, 3 + size_of(slots) * shortlist_.size() / 8);
    if (problem_.blocks.split()) plan.patience = kSplitPlotPatience;
    if (on_core_) plan.pool = guide_.core;
    const Criterion& criterion = problem_.criterion;
    if (!criterion.is_smooth()) {
      // A smooth stand-in gets close at a fraction of the cost.
      if (criterion.is_maximum() && random_.uniform() < 0.7) {
        WalkPlan rough = plan;
        rough.goal = -kInfinity;
        rough.patience = random_.below(plan.patience / 2 + 1);
        work += walk(shortlist_, stand_in(slots), rough, slots, random_, context_);
      }
      plan.patience = std::min<Index>(plan.patience, kCostlyStepPatience);
    }
    const bool trading =
        criterion.is_smooth() && problem_.blocks.count() > 1 && !problem_.blocks.split();
    if (trading) plan.patience = std::min(plan.patience, kPatience / 5);
    work += walk(shortlist_, criterion, plan, slots, random_, context_);
    if (trading) trade_blocks(plan, slots);
    // Nudges seldom gain more than a fraction of the gap, so only a close contender gets them.
    const double gap = to_beat - guide_.goal;
    if (!on_core_ || loss(slots) > to_beat + 0.3 * gap) return;
    plan.pool.clear();
    plan.pool_size *= 4;
    plan.patience = 0;
    work += walk(shortlist_, criterion, plan, slots, random_, context_);
  }

  double loss(const Slots& slots) {
    work += 2000 + size_of(slots) * d_ * (1 + 0.04 * d_) + 0.15 * d_ * d_ * d_;
    return problem_.loss(shortlist_.runs(slots));
  }

  double work = 0;

 private:
  void trade_blocks(WalkPlan plan, Slots& slots) {
    plan.interchanging = true;
    plan.seat_count = kMostTradingSeats;
    plan.window_life = 200;
    plan.patience *= 3;
    work += walk(shortlist_, problem_.criterion, plan, slots, random_, context_);
  }

  bool fill(const Indices& pool, double noise, Slots& slots) {
    Vector bias(size_of(pool));
    for (Index j = 0; j < bias.size(); ++j) bias[j] = 1 - noise * random_.uniform();
    const auto picks = static_cast<double>(std::count(slots.begin(), slots.end(), kEmpty));
    const double passes = problem_.criterion.kind == Kind::determinant ? 1 : 2;
    work += 5000 +
            passes * (bias.size() * (d_ * (2 + 0.1 * d_) + picks * (3 + 0.15 * d_)) +
                      picks * (200 + d_ * d_)) +
            size_of(slots) * d_ * (2 + 0.2 * d_);
    return fill_greedily(shortlist_, pool, bias, -kInfinity, slots, context_);
  }

  // D, or the trace criterion that has the gradient of a softened maximum at this design.
  Criterion stand_in(const Slots& slots) {
    Criterion smooth;
    const Matrix rows = stack_rows(problem_.steadied(kSearchRidge), shortlist_.runs(slots));
    Matrix root;
    const Sensitivity at = problem_.criterion.sensitivity(rows, std::exp2(random_.below(4)), root);
    if (!std::isfinite(at.loss) || (!problem_.partial_targets && random_.uniform() < 0.3))
      return smooth;
    smooth.kind = Kind::trace;
    smooth.targets = cross_product(at.factor, gram(rows));  // factor = M^-1 targets'
    return smooth;
  }

  const Shortlist& shortlist_;
  const Problem& problem_;
  const Guide& guide_;
  Random& random_;
  Context& context_;
  const Index d_;
  const bool on_core_;
};

}  // namespace

Guide::Guide(const Shortlist& shortlist, const Relaxation& relaxation, Random& random)
    : weights(Vector::Zero(shortlist.size())), goal(relaxation.bound) {
  const Slots support = shortlist.to_slots(relaxation.rows);
  for (Index i = 0; i < size_of(support); ++i) weights[support[i]] += relaxation.weights[i];
  const Index d = shortlist.problem().model_columns();
  const double tie = 1 - 1e-4 - 3 * (relaxation.loss - relaxation.bound);
  const double dust = 0.01 * weights.maxCoeff();
  Vector rank(shortlist.size());
  Index count = 0;
  for (Index point = 0; point < rank.size(); ++point) {
    const bool needed = weights[point] > dust;
    rank[point] = needed ? 3 : std::min(relaxation.promise[shortlist.row(point)], tie);
    count += rank[point] >= tie ? 1 : 0;
    rank[point] += 1e-9 * random.uniform();
  }
  const Index support_size = (weights.array() > dust).count();
  count = std::clamp<Index>(count, support_size + 2 * d, support_size + 100 + 8 * d);
  core = sorted_union(top_indices(rank, count), {});
}

void Chain::run(const Shortlist& shortlist, const Guide& guide, double budget, Index confirmations,
                Context& context) {
  const Problem& problem = shortlist.problem();
  Slots slots = shortlist.to_slots(current.rows);
  if (!slots.empty()) current.loss = problem.loss(shortlist.runs(slots));
  best = current;
  const Index stall =
      kFailuresBeforeRestart * (problem.blocks.split() ? problem.blocks.count() : 1);
  const Index stall_limit = std::min(stall, problem.picks() * shortlist.size() / 100);
  // With runs to spare, a swap need not give up a direction.
  const bool may_be_trapped = problem.quotas.constrained() && problem.blocks.count() == 0 &&
                              !problem.may_be_singular() &&
                              problem.picks() <= 2 * problem.columns();
  const bool saturated =
      may_be_trapped && problem.picks() + problem.fixed_span.cols() == problem.columns();
  if (may_be_trapped) confirmations *= 2;
  double spent = overdraft_;
  Index confirmed = 0;
  for (bool first = episodes_ == 0; first || spent < budget; first = false) {
    if (best.loss <= guide.goal || confirmed >= confirmations || (!first && context.out_of_time()))
      break;
    Episode episode(shortlist, guide, random_, context);
    const bool widen = saturated && episodes_ == 1;
    const bool restart = widen || slots.empty() || failures_ >= stall_limit;
    if (restart && !slots.empty()) {
      confirmed += current.loss <= best.loss + 1e-10 ? 1 : 0;
    }
    const bool scatter = restart && episodes_ > 0 && may_be_trapped && random_.uniform() < 0.5;
    Slots trial = widen     ? episode.widest()
                  : scatter ? episode.scattered()
                  : restart ? episode.rounded(episodes_ > 0)
                            : slots;
    if (!restart) episode.tear(trial);
    const double noise = episodes_ == 0 ? 1e-3 : restart ? kRestartNoise : kRepairNoise;
    bool filled = episode.refill(trial, slots, noise);
    if (!filled && restart) {
      trial = may_be_trapped ? episode.scattered() : Slots(problem.picks(), kEmpty);
      filled = episode.refill(trial, slots, noise);
    }
    // Where greedy picks cannot span the model, a walk from the last design still can move.
    if (!filled) trial = slots;
    ++episodes_;
    ++failures_;
    if (!trial.empty()) {
      episode.improve(trial, std::max({budget - spent, 0.2 * budget, 1e6}), best.loss);
      const double loss = episode.loss(trial);
      if (restart || loss < current.loss - 1e-10) failures_ = 0;
      if (restart || loss <= current.loss + 1e-10) {
        slots = std::move(trial);
        current = {shortlist.to_rows(slots), loss};
      }
      if (loss < best.loss - 1e-10) confirmed = 0;
      if (loss < best.loss) best = current;
    }
    spent += episode.work;
  }
  overdraft_ = std::max(spent - budget, 0.0);
}

}  // namespace detpick
