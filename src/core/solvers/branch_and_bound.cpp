// Each node is a box of counts, whose relaxation bounds the designs in it. Depth first is fastest,
// since a child starts from its parent's solution, but it leaves the overall bound at the root's.
// So the open box of lowest bound is searched depth first for a while, and what is left of it goes
// back among the open ones (hybrid best-first search: Allouche, de Givry and others, 2015).

#include "core/solvers/branch_and_bound.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/linalg/tall.h"
#include "core/objective/pair_steps.h"
#include "core/runtime/failure.h"
#include "core/solvers/shortlist.h"
#include "core/solvers/tuning.h"
#include "core/solvers/working_set.h"

namespace detpick {
namespace {

// The candidates that the root's dual solution does not rule out.
Indices possible_candidates(const Problem& problem, const Sensitivity& dual, double cutoff,
                            Context& context) {
  const Vector scores = problem.candidates->scores(dual.factor, context);
  const Vertex vertex = problem.feasible->maximize(scores);
  const double total = problem.objective->fixed_gradient(dual) + vertex.value;
  const double slack = total - std::exp(dual.dual_loss - cutoff);
  return positions_where(problem.size(), [&](Index c) {
    return problem.usable(c) && !(vertex.prices[problem.feasible->cell_of(c)] - scores[c] > slack);
  });
}

// The relaxations of boxes on a shortlist.
class BoxSolver {
 public:
  BoxSolver(const Shortlist& shortlist, ObjectivePtr objective)
      : shortlist_(shortlist), objective_(std::move(objective)) {
    const FeasibleSet& feasible = shortlist.feasible();
    for (Index point = 0; point < shortlist.size(); ++point) {
      const Index most = std::min(feasible.limits.at_most(point), feasible.picks());
      root.members.push_back({point, 0, static_cast<double>(most), 0, 0, 0});
    }
    if (only_limits()) pair_steps_ = objective_->pair_steps(shortlist.points());
  }

  // False if the box holds no design.
  bool solve(Box& box, double cutoff, Context& context) const {
    if (pair_steps_) return pair_steps_->solve(box, cutoff);
    Indices points;
    UseLimits limits;
    Vector start(box.members.size());
    for (const Box::Member& member : box.members) {
      start[size_of(points)] = member.weight;
      points.push_back(member.point);
      limits.lower.push_back(std::lround(member.lower));
      limits.upper.push_back(std::lround(member.upper));
      limits.uses = std::max(limits.uses, limits.upper.back());
    }
    const std::shared_ptr<FeasibleSet> feasible = shortlist_.feasible().subset(points);
    feasible->limits = std::move(limits);
    const Vector centre = feasible->centre(start.size());
    if (centre.size() == 0) return false;
    WorkingSet set(objective_, feasible, gather_rows(shortlist_.points(), points), context);
    // A little of the centre keeps the weights from being singular, unless all of the box is.
    start = feasible->project(start, Vector::Ones(start.size()));
    WorkingSet::Weights weights = set.evaluate(0.98 * start + 0.02 * centre, 1);
    if (!std::isfinite(weights.at.loss)) return false;
    for (int round = 0; round < 4; ++round) {
      const double distance = std::abs(weights.at.loss - cutoff);
      if (!set.descend(weights, std::max(distance / 2, tuning::kProofGap), 10)) continue;
      if (std::abs(weights.at.loss - cutoff) > distance / 2) break;
    }
    const Vector gradient = set.gradient(weights);
    const Vertex vertex = feasible->maximize(gradient);
    box.loss = weights.at.loss;
    box.total = objective_->fixed_gradient(weights.at) + vertex.value;
    for (Index m = 0; m < gradient.size(); ++m) {
      box.members[m].weight = weights.values[m];
      box.members[m].leverage = std::sqrt(gradient[m]);
      box.members[m].excess = gradient[m] - vertex.prices[feasible->cell_of(m)];
    }
    return vertex.value > -kInfinity;
  }

  // About the nanoseconds of one solve.
  double work(const Box& box) const {
    const Index size = size_of(box.members);
    return pair_steps_ ? 8.0 * size * objective_->parameters : 20 * objective_->work(size);
  }

  Box root;

 private:
  // Whether every constraint but the total is on a single point. Those go into the root's limits.
  bool only_limits() {
    const FeasibleSet& feasible = shortlist_.feasible();
    if (!feasible.constrained()) return true;
    const Sums sums = feasible.sums(shortlist_.size());
    std::vector<Box::Member> members = root.members;
    const Vector totals = sums.sums_at(Vector::Ones(shortlist_.size()));
    for (Box::Member& member : members) {
      for (Index t = sums.starts[member.point]; t < sums.starts[member.point + 1]; ++t) {
        const auto [s, coefficient] = sums.terms[t];
        if (s == 0 || (std::isinf(sums.lower[s]) && std::isinf(sums.upper[s]))) continue;
        if (coefficient != 1 || totals[s] != 1) return false;
        member.lower = std::max(member.lower, std::ceil(sums.lower[s]));
        member.upper = std::min(member.upper, std::floor(sums.upper[s]));
      }
    }
    root.members = members;
    return true;
  }

  const Shortlist& shortlist_;
  ObjectivePtr objective_;
  std::shared_ptr<const PairSteps> pair_steps_;
};

// One spell of depth-first search.
struct Dive {
  void explore(Index depth) {
    if (size_of(path) == depth + 1) path.emplace_back();
    for (Box& box = path[depth]; box.bound < cutoff();) {
      if (work <= 0 || (++boxes % 256 == 0 && context.out_of_time())) {
        work = 0;
        open.push_back({box.members, box.bound});
        return;
      }
      work -= solver.work(box);
      if (!solver.solve(box, cutoff(), context)) return;
      box.bound = std::max(box.bound, box.loss - std::log(box.total));
      if (box.bound >= cutoff()) return;
      tighten(box);
      const Index m = branching_member(box);
      if (m == kNone) return;
      // One more of this point first: that side is far smaller.
      Box::Member& member = box.members[m];
      const double split =
          std::clamp(std::floor(member.weight + 1e-6), member.lower, member.upper - 1);
      path[depth + 1] = box;
      path[depth + 1].members[m].lower = split + 1;
      member.upper = split;
      explore(depth + 1);
    }
  }

  double cutoff() const { return best.loss - tuning::kProofGap; }

  // Narrows the limits by the reduced costs, and drops the members that are out for good.
  void tighten(Box& box) {
    const double slack = box.total - std::exp(box.loss - cutoff());
    Index kept = 0;
    staying.clear();
    for (Index m = 0; m < size_of(box.members); ++m) {
      Box::Member member = box.members[m];
      if (std::abs(member.excess) * (member.upper - member.lower) > slack) {
        const double room = std::floor(slack / std::abs(member.excess));
        if (member.excess < 0) member.upper = member.lower + room;
        if (member.excess > 0 && box.lowers_are_priced) member.lower = member.upper - room;
      }
      if (member.upper == 0 && (member.weight < 1e-12 || box.table.empty())) continue;
      box.members[kept++] = member;
      staying.push_back(m);
    }
    const Index stride = stride_for(size_of(box.members));
    const Index columns = size_of(box.table) / stride;
    if (kept == size_of(box.members)) return;
    box.members.resize(kept);
    double* to = box.table.data();
    for (Index column = 0; column < columns; ++column) {
      for (const Index m : staying) *to++ = box.table[column * stride + m];
      to = std::fill_n(to, stride_for(kept) - kept, 0);
    }
    box.table.resize(columns * stride_for(kept));
  }

  // The member to branch on, or kNone if the box is settled. Whole weights are tried as a design.
  Index branching_member(const Box& box) {
    Index chosen = kNone;
    double highest = -1;
    double least = 0, most = 0;
    bool whole = true;
    for (Index m = 0; m < size_of(box.members); ++m) {
      const Box::Member& member = box.members[m];
      least += member.lower;
      most += member.upper;
      if (member.lower == member.upper) continue;
      const double weight = std::clamp(member.weight, member.lower, member.upper);
      const double part = weight - std::floor(weight + 1e-6);
      whole = whole && part < 1e-6;
      // Going without a point costs most where its leverage is high. The power is fitted.
      const double square = member.leverage * member.leverage;
      const double score = (part < 1e-6 ? 1e-20 : part) * square * square;
      if (score > highest) std::tie(highest, chosen) = std::pair(score, m);
    }
    const auto picks = static_cast<double>(shortlist.feasible().picks());
    const bool settled = least >= picks || most <= picks;
    if (settled || whole) {
      Runs runs;
      for (const Box::Member& member : box.members) {
        const double count = least >= picks ? member.lower : settled ? member.upper : member.weight;
        runs.insert(runs.end(), std::lround(std::clamp(count, member.lower, member.upper)),
                    member.point);
      }
      try_design(runs);
    }
    return settled ? kNone : chosen;
  }

  void try_design(const Runs& runs) {
    if (!shortlist.feasible().allows(runs)) return;
    const double loss = objective.loss(shortlist.matrix(runs));
    if (loss < best.loss) best = {shortlist.to_candidates(runs), loss};
  }

  const Shortlist& shortlist;
  const Objective& objective;
  const BoxSolver& solver;
  Context& context;
  Design best;
  double work;
  std::deque<Box> path;
  std::vector<Box> open = {};
  Indices staying = {};
  Index boxes = 0;
};

}  // namespace

double branch_and_bound(const Problem& problem, const Relaxation& root, Design& best,
                        Context& context) {
  const Indices possible = possible_candidates(problem, root.dual, best.loss, context);
  const Shortlist shortlist(problem, sorted_union(root.support, best.candidates), possible,
                            size_of(possible));
  if (static_cast<double>(shortlist.points().size()) * problem.picks() >
      tuning::kMostProofEntries) {
    throw Failure(
        "Too many candidates are close to the best for a proof to finish. Leave out `prove`.");
  }
  const BoxSolver solver(shortlist, problem.objective);
  std::vector<Box> open{solver.root};
  open[0].bound = root.bound;
  const Runs support = shortlist.to_points(root.support);
  for (Index i = 0; i < size_of(support); ++i)
    open[0].members[support[i]].weight += root.weights[i];

  const auto later = [](const Box& a, const Box& b) { return a.bound > b.bound; };
  const auto unfinished = [&] {
    return !open.empty() && open[0].bound < best.loss - tuning::kProofGap;
  };
  while (unfinished() && !context.out_of_time()) {
    context.report("Proving optimality", (open[0].bound - root.bound) / (best.loss - root.bound));
    // Longer dives leave fewer boxes open, which keeps their memory in check.
    const double held =
        static_cast<double>(open.size()) * shortlist.size() / tuning::kMostOpenMembers;
    std::vector<Dive> dives;
    while (unfinished() && size_of(dives) < tuning::kDivesPerRound) {
      std::pop_heap(open.begin(), open.end(), later);
      dives.push_back({shortlist,
                       *problem.objective,
                       solver,
                       context,
                       best,
                       tuning::kDiveWork * std::exp2(10 * held),
                       {std::move(open.back())}});
      open.pop_back();
    }
    context.parallel_for(size_of(dives), [&](Index d, int /*worker*/) { dives[d].explore(0); });
    for (Dive& dive : dives) {
      if (dive.best.loss < best.loss) best = dive.best;
      for (Box& box : dive.open) {
        open.push_back(std::move(box));
        std::push_heap(open.begin(), open.end(), later);
      }
    }
  }
  return unfinished() ? open[0].bound : best.loss;
}

}  // namespace detpick
