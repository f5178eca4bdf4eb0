#ifndef DETPICK_VARIABLES_MODEL_H
#define DETPICK_VARIABLES_MODEL_H

#include "core/variables/scoring.h"
#include "core/variables/working_set.h"

namespace detpick::variables {

// A draw from the posterior, on the standardized scale.
struct Draw {
  Terms terms;
  Coefficients coefficients;
  double sigma = 0;
  double score = 0;
};

// The Cholesky factor of A, updated as terms come and go. Updating its inverse would be as fast,
// but loses the residual of an almost exact fit.
class Model {
 public:
  struct Rotation {
    double cosine, sine;
  };

  // Terms that cannot be added are left out.
  Model(const WorkingSet& working, const Scoring& scoring, Index level, const Terms& terms);

  // `head` is a place in the working set. False, with nothing changed, if the prior rules the
  // result out. Row j of `projections`, if given, is L^-1 G[model, j], which spares solving for it.
  bool add(Index head, const Matrix* projections = nullptr);
  void drop(Index head);
  // Removes the column at `position` of places(), for a caller that follows the rotations. Returns
  // the entry of projection() that left.
  double drop_column(Index position, std::vector<Rotation>& rotations);

  const WorkingSet& working() const { return *working_; }
  const Scoring& scoring() const { return *scoring_; }
  const Slab& slab() const { return scoring_->slabs[level_]; }
  Index level() const { return level_; }
  Index size() const { return size_; }
  const Indices& places() const { return places_; }
  Index position_of(Index place) const;  // -1 if absent
  Indices heads() const;
  Terms terms() const;
  // Whether an interaction in the model contains this term.
  bool is_margin(Index head) const;

  const double* row(Index position) const { return &lower_[position * (position + 1) / 2]; }
  const std::vector<double>& projection() const { return projection_; }  // L^-1 c
  double residual() const;
  // By the cross products, and by the outcome's own likelihood. For normal errors they are one.
  double score() const;
  double exact_score() const;

  // The posterior mean and a draw, by the outcome's own likelihood.
  Coefficients mean() const;
  Draw draw(Random& random) const;

 private:
  Coefficients solve_upper(Vector values) const;

  const WorkingSet* working_;
  const Scoring* scoring_;
  Index level_;
  Index size_ = 0;
  Indices places_;
  std::vector<double> lower_;  // row after row, without the zeros
  std::vector<double> projection_;
};

// A model's score with g averaged out, and the level that contributes most.
struct ScoredModel {
  Terms terms;
  double score = -kInfinity;
  Index level = 0;
};

// Puts the best first, and removes repeats and impossible models.
void sort_distinct(std::vector<ScoredModel>& models);

// `near` is a guess at that level.
ScoredModel score_model(const WorkingSet& working, const Scoring& scoring, const Terms& terms,
                        Index near = 0);

}  // namespace detpick::variables

#endif
