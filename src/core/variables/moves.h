#ifndef DETPICK_VARIABLES_MOVES_H
#define DETPICK_VARIABLES_MOVES_H

#include "core/variables/model.h"

namespace detpick::variables {

// The offset that bars a term. It is finite, so that sums and differences of it are not NaN.
constexpr double kBarred = -1e300;

// A model, with what it takes to score every addition from the working set at once. With k columns
// in the model and m in the working set, each operation costs O(k m). A swap is a drop and then an
// addition.
class ModelMoves {
 public:
  explicit ModelMoves(const Model& model);

  const Model& model() const { return model_; }
  // Moves to another model on the same working set, and keeps the offsets.
  void assign(const Model& model);
  bool add(Index head);
  void drop(Index head);

  // Adds `offset` to the gain of this term from now on.
  void set_offset(Index head, double offset) { offsets_[head] = offset; }
  // For each place, how much its term would add to the score: about kBarred where there is no such
  // move. The vector is padded past the working set's size. Returns the largest gain. Unless
  // `hereditary`, an interaction is scored even if the model lacks its margins.
  double score_additions(Vector& gains, bool hereditary = true) const;
  double offset(Index head) const { return offsets_[head]; }
  double pivot(Index place) const { return pivots_[place]; }
  // The correlation of each column with the residual, times the residual's length.
  const Vector& residual_cross() const { return residual_cross_; }

 private:
  void append_column(Index position);
  double wide_gain(Index head) const;
  double log_odds(Index head) const {
    return model_.scoring().log_odds[model_.working().column(head)];
  }
  void correct(Vector& gains) const;

  Model model_;
  Index padded_;
  Matrix projections_;  // row j is L^-1 G[model, j]
  Vector pivots_;       // the pivot that each column would have if it were added
  Vector residual_cross_;
  Vector offsets_;
  // The scoring's, with places for heads.
  std::vector<Scoring::Correction> anchors_, corrections_;
  Vector present_;  // kBarred for the model's own columns, and the others' log_odds()
  std::vector<Model::Rotation> rotations_;
};

// Calls visit(dropped, score, gains, top) for the model itself, with dropped = -1, and for the
// model without each of its terms. Together with their additions, these are all its neighbours.
template <class Visitor>
void for_each_submodel(ModelMoves& moves, Context& context, const Visitor& visit,
                       bool hereditary = true) {
  Vector gains;
  double top = moves.score_additions(gains, hereditary);
  visit(-1, moves.model().score(), gains, top);
  for (const Index head : moves.model().heads()) {
    if (context.out_of_time()) return;
    if (moves.model().is_margin(head)) continue;
    moves.drop(head);
    top = moves.score_additions(gains, hereditary);
    visit(head, moves.model().score(), gains, top);
    moves.add(head);
  }
}

// Replaces the padded `gains` by exp(gains - top), and returns their sum.
double exponentiate(Vector& gains, double top);

}  // namespace detpick::variables

#endif
