#ifndef DETPICK_CORESET_LAYERS_H
#define DETPICK_CORESET_LAYERS_H

#include <functional>
#include <optional>

#include "core/diversity/basis.h"

namespace detpick {

struct LayerOptions {
  Index size;    // a layer has this many rows, or the rank of the remaining rows if that is less
  double zeta;   // no swap with a remaining row multiplies its determinant by more
  bool spanner;  // add rows until x' (W'W)^-1 x <= 1 for each remaining row x
};

// The successive layers of one group of rows.
//
// A layer that spans the remaining rows is the same in any coordinates. It is then sought in
// whitened ones, among a pool of the longest rows, which grows until the rows outside are too short
// to matter. So many layers can cost little more than one pass.
class Layers {
 public:
  // `all` must outlive it. `rows` are sorted positions in it.
  Layers(const Points& all, Indices rows, const LayerOptions& options, Context& context);

  bool empty() const { return left_ == 0; }
  // Takes the next layer out of the group. Rows that are all zero give a layer of one.
  Indices next();
  // Takes out the rows for which `gone` is true.
  void remove(const std::function<bool(Index row)>& gone);

 private:
  void whiten(bool by_pool);
  void fill_pool(Index count);
  Index rivals(const Indices& layer, Index size, double spanner_reach) const;
  double extend_to_spanner(Indices& layer) const;

  const Points& all_;
  LayerOptions options_;
  Context& context_;
  bool spanning_;
  Indices rows_;
  Vector lengths_;  // squared, and minus infinity for rows that were taken out
  Index left_;
  Matrix transform_;
  bool refitted_ = false;

  Indices pool_;  // positions in rows_
  std::vector<bool> available_;
  double longest_outside_ = 0;
  Matrix data_;
  std::optional<KernelMatrix> kernel_;
  std::optional<Points> own_points_;
  const Points* points_ = nullptr;  // the pool's
};

}  // namespace detpick

#endif
