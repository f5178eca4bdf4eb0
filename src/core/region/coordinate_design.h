#ifndef DETPICK_REGION_COORDINATE_DESIGN_H
#define DETPICK_REGION_COORDINATE_DESIGN_H

#include "core/region/region_problem.h"

namespace detpick {

// A design on a lattice, and its loss if some of its runs were moved. It knows the constraints and
// the model, and nothing of how moves are chosen.
class CoordinateDesign {
 public:
  explicit CoordinateDesign(const RegionProblem& problem);

  void assign(const LatticePoints& points);
  const LatticePoints& points() const { return points_; }
  // The criterion's, plus a steep price for each broken quota and each forbidden repeat.
  double loss() const;
  Index violations() const { return violations_; }
  // Whether changing this factor can never break a constraint.
  bool is_free(Index factor) const { return free_[factor]; }

  void open(const Indices& runs);
  void close() { information.close(); }
  const Indices& open_runs() const { return open_; }
  // Sets `trial` back to the open runs.
  void revert();
  // The loss with `trial` for the open runs. They differ in the model's `columns` at most.
  double trial_loss(const Indices& columns);
  void accept_trial(const Indices& columns);

  // A faster way for one open run and a free factor, if this returns true.
  bool prepare_line(Index factor);
  double loss_at(int level);

  LatticePoints trial;
  SparseInformation information;

 private:
  void describe_trial(const Indices& columns);
  Index swap_in_trial();
  Index count_violations() const;
  void count_in(Index run, Index sign);
  Index repeats_of(Index run) const;

  const RegionProblem& problem_;
  LatticePoints points_;
  std::vector<bool> free_;
  Indices open_;
  RunChange change_;
  Indices group_counts_;
  Index violations_ = 0;

  Index line_factor_ = 0;
  Vector others_;
  double predictor_ = 0;
  SparseInformation::Steps predictor_slope_{};
};

}  // namespace detpick

#endif
