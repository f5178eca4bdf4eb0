#ifndef DETPICK_DESIGN_POSE_COMPOUND_H
#define DETPICK_DESIGN_POSE_COMPOUND_H

#include "core/design/pose.h"

namespace detpick {

// A problem under several draws of the coefficients, or on whole groups of rows, or both.
struct CompoundProblem : Problem {
  // The points of single runs, from their model rows under each draw.
  Matrix points_of(const std::vector<MatrixMap>& runs) const;

  std::vector<Matrix> transforms;  // per draw
  Index rows = 1;                  // per point
};

// The requests share their feasible set and the rank of their columns, and have no blocks.
// `group_of_row` makes the groups 0, 1, ... the candidates. If it is empty, the rows are.
CompoundProblem pose_compound(const std::vector<DesignRequest>& draws, const Indices& group_of_row,
                              Context& context);

}  // namespace detpick

#endif
