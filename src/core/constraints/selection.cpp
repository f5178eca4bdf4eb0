#include "core/constraints/selection.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/constraints/linear_limits.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

constexpr double kWhole = 1e-6;         // a weight this close to a whole number is one
constexpr double kBranchingWork = 3e9;  // about nanoseconds, after which the search gives up

// Depth-first branching on the count of picks from each cell, until all are whole.
class CountSearch {
 public:
  // `ranked` holds the candidates that may be picked, best first.
  CountSearch(const LinearLimits& feasible, Indices ranked, Context& context)
      : feasible_(feasible),
        ranked_(std::move(ranked)),
        column_(feasible.cells(), -1),
        context_(context) {
    std::vector<int> cells;
    for (const Index candidate : ranked_) {
      const int cell = feasible.cell_of(candidate);
      if (column_[cell] >= 0) continue;
      column_[cell] = size_of(cells);
      cells.push_back(cell);
    }
    Vector least = Vector::Zero(size_of(cells));
    Vector most = least;
    for (const Index candidate : ranked_) {
      least[column_of(candidate)] += static_cast<double>(feasible.limits.at_least(candidate));
      most[column_of(candidate)] += static_cast<double>(feasible.limits.at_most(candidate));
    }
    program_ = feasible.program(cells, least, most.cwiseMin(feasible.picks()));
    // Cheap cells leave the budget some slack for rounding.
    saving_ = -gather(feasible.terms().cost, {cells.begin(), cells.end()});
  }

  Index column_of(Index candidate) const { return column_[feasible_.cell_of(candidate)]; }

  // Keeps the whole part of each cell's relaxed weight, and rounds what it can of the rest.
  WholePicks round(const LinearLimits::Solution& relaxed) {
    Vector weights = Vector::Zero(program_.size());
    for (Index i = 0; i < relaxed.weights.size(); ++i) {
      weights[column_of(relaxed.support[i])] += relaxed.weights[i];
    }
    const Vector whole = (weights.array() + kWhole).floor();
    SparsePolytope near = program_;
    near.least = near.least.cwiseMax(whole);
    return search(near, weights - whole, kBranchingWork / 100);
  }

  WholePicks search_all() { return search(program_, saving_, kBranchingWork); }

 private:
  struct Branch {
    Index column;
    double least, most;  // the column's bounds before it
    double floor;        // of its weight
    bool upward;
  };

  WholePicks search(SparsePolytope p, const Vector& scores, double work) {
    const auto m = static_cast<double>(p.sums());
    const double node_work = 2000 + m * (20 * static_cast<double>(p.size()) + m * m / 10);
    std::vector<Branch> path;
    bool exhaustive = true;
    for (double done = 0; done < std::max(work, 20 * node_work); done += node_work) {
      context_.check();
      const SparsePolytope::Optimum optimum = p.maximize(scores);
      if (optimum.feasible) {
        const Vector whole = (optimum.weights.array() + kWhole).floor();
        Index column = 0;
        if ((optimum.weights - whole).maxCoeff(&column) > kWhole) {
          path.push_back({column, p.least[column], p.most[column], whole[column], true});
          p.least[column] = whole[column] + 1;
          continue;
        }
        if (WholePicks picks = picks_with(whole); picks.found) return picks;
        exhaustive = false;  // over the budget by less than the linear program can see
      }
      for (; !path.empty() && !path.back().upward; path.pop_back()) {
        p.most[path.back().column] = path.back().most;
      }
      if (path.empty()) return {{}, false, exhaustive};
      Branch& last = path.back();
      last.upward = false;
      p.least[last.column] = last.least;
      p.most[last.column] = last.floor;
    }
    return {};
  }

  // The best candidates of each cell.
  WholePicks picks_with(Vector counts) const {
    Indices picks;
    for (const bool required : {true, false}) {
      for (const Index c : ranked_) {
        const Index least = feasible_.limits.at_least(c);
        Index times = required ? least : feasible_.limits.at_most(c) - least;
        for (double& left = counts[column_of(c)]; times > 0 && left > 0; --times, --left) {
          picks.push_back(c);
        }
      }
    }
    if (!feasible_.allows(picks)) return {};
    return {std::move(picks), true};
  }

  const LinearLimits& feasible_;
  Indices ranked_;
  Indices column_;  // per cell
  Context& context_;
  SparsePolytope program_;
  Vector saving_;
};

// Usually the linear program's vertex is whole already.
WholePicks whole_vertex(const LinearLimits& feasible, const LinearLimits::Solution& relaxed) {
  WholePicks picks;
  for (Index i = 0; i < relaxed.weights.size(); ++i) {
    const auto times = static_cast<Index>(relaxed.weights[i] + kWhole);
    picks.candidates.insert(picks.candidates.end(), times, relaxed.support[i]);
  }
  picks.found = feasible.allows(picks.candidates);
  return picks;
}

}  // namespace

WholePicks find_selection(const FeasibleSet& feasible, const VectorView& scores, Context& context) {
  const auto* linear = dynamic_cast<const LinearLimits*>(&feasible);
  if (linear == nullptr) {
    Vertex best = feasible.maximize(scores);
    if (best.value == -kInfinity) return {{}, false, true};
    return {std::move(best.candidates), true};
  }
  const LinearLimits::Solution relaxed = linear->solve(scores);
  if (relaxed.value == -kInfinity) return {{}, false, true};
  if (WholePicks picks = whole_vertex(*linear, relaxed); picks.found) return picks;

  const Index open = (scores.array() > -kInfinity).count();
  CountSearch search(*linear, top_indices(scores, open), context);
  if (WholePicks picks = search.round(relaxed); picks.found) return picks;
  return search.search_all();
}

}  // namespace detpick
