#ifndef DETPICK_SOLVERS_PROBLEM_H
#define DETPICK_SOLVERS_PROBLEM_H

#include "core/constraints/blocks.h"
#include "core/objective/objective.h"

namespace detpick {

// An exact design: a candidate for each run, in the order of the blocks.
struct Design {
  Indices candidates;
  double loss = kInfinity;
};

// All that a solver knows. Copies are cheap and share their parts, which never change.
struct Problem {
  Index size() const { return candidates->size(); }
  Index picks() const { return feasible->picks(); }
  Index parameters() const { return objective->parameters; }
  bool usable(Index candidate) const { return feasible->limits.at_most(candidate) > 0; }

  // A whole design's runs: its points, followed by the indicators of their blocks.
  Matrix in_blocks(const Matrix& points) const {
    Matrix runs = Matrix::Zero(points.rows(), points.cols() + blocks.count());
    runs.leftCols(points.cols()) = points;
    for (Index b = 0, first = 0; b < blocks.count(); first += blocks.sizes[b++]) {
      runs.col(points.cols() + b).segment(first, blocks.sizes[b]).setOnes();
    }
    return runs;
  }

  // The design with its exact loss. This copy of the problem keeps the objective that gave it.
  Design measure(const Indices& chosen, Context& context) {
    const Matrix runs = in_blocks(candidates->points(chosen));
    refine(objective, runs, context);
    return {chosen, objective->loss(runs)};
  }

  std::shared_ptr<const Candidates> candidates;
  ObjectivePtr objective;
  std::shared_ptr<const FeasibleSet> feasible;
  Blocks blocks = {};
  // With blocks: a problem without them, whose best weights no blocked design beats.
  std::shared_ptr<const Problem> pooled = nullptr;
};

}  // namespace detpick

#endif
