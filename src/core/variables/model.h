#ifndef DETPICK_VARIABLES_MODEL_H
#define DETPICK_VARIABLES_MODEL_H

#include "core/variables/pool.h"

// The posterior of one model, with a point-mass spike and a flat prior on log(sigma). Columns and
// the response have unit length, so both slabs have one scale g:
//
//   independent:  A = G + blockdiag(G) / g,  S = 1 - c'A^-1 c,  volume = det(g A) / det(blockdiag
//   G) Zellner's:    A = G,       S = 1 - g / (1 + g) * c'A^-1 c,  volume = (1 + g)^columns score =
//   -log(volume) / 2 - freedom / 2 * log(S) + log prior(size) + log prior(g)
//
// where G and c are the model's correlations, and blockdiag keeps those within a term. A factor's
// slab thus follows its own columns, and its contrasts do not matter.

namespace detpick::variables {

struct PriorOptions {
  bool zellner = false;
  double scale = 0;  // g, or zero to average over a grid
  double shape_in = 1;
  double shape_out = 0;  // zero for the number of terms
};

// One value of g.
struct Slab {
  double scale = 1;
  double log_weight = 0;
  double ridge = 0;       // 1 / g, or zero for Zellner's slab
  double shrinkage = 1;   // g / (1 + g) for Zellner's slab
  double log_volume = 0;  // what a column adds, apart from its pivot

  bool zellner() const { return ridge == 0; }
  // Under Zellner's slab a model with a smaller pivot is singular, and has no prior mass.
  double least_pivot() const { return zellner() ? 1e-10 : ridge; }
};

struct Prior {
  Prior(const Regression& data, const PriorOptions& options);

  std::vector<Slab> slabs;      // increasing; a position here is a "level"
  std::vector<double> by_size;  // the log prior of one model with this many terms
  Index most_columns;
};

// S is a difference from one, and means nothing below this.
constexpr double kLeastResidual = 1e-15;

// A draw from the posterior, on the standardized scale.
struct Draw {
  Terms terms;
  Indices columns;
  std::vector<double> values;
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
  Model(const Pool& pool, const Prior& prior, Index level, const Terms& terms);

  // `head` is a place in the pool. False, with nothing changed, if the prior rules the result out.
  // Row j of `projections`, if given, is L^-1 G[model, j], which spares solving for it.
  bool add(Index head, const Matrix* projections = nullptr);
  void drop(Index head);
  // Removes the column at `position` of places(), for a caller that follows the rotations. Returns
  // the entry of projection() that left.
  double drop_column(Index position, std::vector<Rotation>& rotations);

  const Pool& pool() const { return *pool_; }
  const Prior& prior() const { return *prior_; }
  const Slab& slab() const { return prior_->slabs[level_]; }
  Index level() const { return level_; }
  Index size() const { return size_; }
  const Indices& places() const { return places_; }
  Index position_of(Index place) const;  // -1 if absent
  Indices heads() const;
  Terms terms() const;

  const double* row(Index position) const { return &lower_[position * (position + 1) / 2]; }
  const std::vector<double>& projection() const { return projection_; }  // L^-1 c
  double residual() const;
  double score() const;

  // The posterior mean of the coefficients, in the order of places().
  std::vector<double> mean() const;
  Draw draw(Random& random) const;

 private:
  void solve_upper(std::vector<double>& values) const;

  const Pool* pool_;
  const Prior* prior_;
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
ScoredModel score_model(const Pool& pool, const Prior& prior, const Terms& terms, Index near = 0);

}  // namespace detpick::variables

#endif
