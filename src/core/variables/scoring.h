#ifndef DETPICK_VARIABLES_SCORING_H
#define DETPICK_VARIABLES_SCORING_H

#include <cmath>

#include "core/variables/cross_products.h"

// The log posterior of one model, with a point-mass spike and a flat prior on log(sigma):
//
//   score = -log(volume) / 2 - freedom / 2 * log(S) + log prior(size) + log prior(g)
//
// Columns and the response have unit length, so both slabs have one scale g.
//
// | slab        | A                    | S                         | volume                      |
// | independent | G + blockdiag(G) / g | 1 - c'A^-1 c              | det(g A) / det(blockdiag G) |
// | Zellner's   | G                    | 1 - g / (1 + g) c'A^-1 c  | (1 + g)^columns             |
//
// G and c are the model's correlations, and blockdiag keeps those within a term. A factor's slab
// thus follows its own columns, and its contrasts do not matter.

namespace detpick::variables {

class Laplace;

struct PriorOptions {
  bool zellner = false;
  double scale = 0;  // g, or zero to average over a grid
  double shape_in = 1;
  double shape_out = 0;  // zero for the number of terms
  // By the input's terms, and empty if they do not apply: the positive relative prior odds, and the
  // terms that must be in the model before this one may enter.
  Vector odds{};
  std::vector<Indices> margins{};
  double largest_scale = kInfinity;  // of the grid
  double stretch = 1;                // what g is on these cross products, if not the rows' own
};

// One value of g.
struct Slab {
  double scale = 1;
  double log_weight = 0;
  double ridge = 0;                 // 1 / g, or zero for Zellner's slab
  double shrinkage = 1;             // g / (1 + g) for Zellner's slab
  double log_volume = 0;            // what a column adds, apart from its pivot
  double least_pivot = -kInfinity;  // a model with a smaller pivot has no prior mass

  bool zellner() const { return ridge == 0; }
  // S, for a model that has c'A^-1 c = `explained`. It means nothing below kLeastResidual.
  double residual(double explained) const {
    return std::max(1 - shrinkage * explained, kLeastResidual);
  }
  static constexpr double kLeastResidual = 1e-15;
};

struct Scoring {
  Scoring(const CrossProducts& data, const PriorOptions& options);

  double score(const Slab& slab, Index size, double log_volume, double residual) const {
    return by_size[size] + slab.log_weight - (log_volume + freedom * std::log(residual)) / 2;
  }

  // The log prior of a model and a level.
  double log_prior(const Terms& terms, const Slab& slab) const;
  // The score by the outcome's own likelihood. There must be a `laplace`.
  double laplace_score(const Terms& terms, const Slab& slab) const;
  Terms with_margins(const Terms& terms) const;
  bool is_hereditary(const Terms& terms) const {
    return margins.empty() || with_margins(terms) == terms;
  }

  std::vector<Slab> slabs;      // increasing; a position here is a "level"
  std::vector<double> by_size;  // the log prior of one model with this many terms
  Index most_columns;
  double freedom;
  Vector log_odds;             // by head: what a term adds to the log prior
  std::vector<Terms> margins;  // by head, or empty: the terms that an interaction contains

  // If set, the cross products only approximate the likelihood, and serve to propose moves. A
  // term's gain is then corrected by the error that was measured where it had a certain pivot, and
  // by less where the model has more of it already. An anchor's correction also goes to the terms
  // that could stand in for it.
  const Laplace* laplace = nullptr;
  struct Correction {
    Index head;
    double shift, pivot;
  };
  std::vector<Correction> anchors, corrections;
};

}  // namespace detpick::variables

#endif
