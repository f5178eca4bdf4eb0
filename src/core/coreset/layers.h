#ifndef DETPICK_CORESET_LAYERS_H
#define DETPICK_CORESET_LAYERS_H

#include <functional>
#include <optional>

#include "core/constraints/quota_cover.h"
#include "core/diversity/basis.h"

namespace detpick {

struct LayerOptions {
  Index size;    // a layer has this many rows, or the rank of the remaining rows if that is less
  double zeta;   // no swap with a remaining row multiplies its determinant by more
  bool spanner;  // add rows until x' (W'W)^-1 x <= 1 for each remaining row x
  // One layer for each innermost group. It is enough when rows may repeat, or when a selection's
  // rows are independent, since a stand-in is then never among them already.
  bool single;
};

// The successive layers of one group of rows.
//
// A layer that spans the remaining rows is the same in any coordinates. It is then sought in
// whitened ones, in a small pool. Only rows outside the pool that are long enough to improve it are
// checked, and those that do improve it join the pool. So many layers can cost about one pass.
class Layers final : public LayerSource {
 public:
  // `all` must outlive it. `rows` are sorted positions in it.
  Layers(const Points& all, Indices rows, const LayerOptions& options, Context& context);

  bool empty() const override { return left_ == 0; }
  // Rows that are all zero give a layer of one.
  Indices next() override;
  void remove(const std::function<bool(Index row)>& gone) override;

 private:
  void whiten();
  void measure_lengths();
  // Calls body(first, features) in parallel, for consecutive pieces of the sorted `rows`.
  void for_features(const Indices& rows,
                    const std::function<void(Index first, const MatrixView& features)>& body) const;
  void start_pool(bool everything);
  void add_to_pool(const Indices& positions);
  void extend_to_spanner(Indices& layer) const;
  double share_longer_than(double length) const;
  bool admit_violators(double length, const Matrix& factor, bool by_largest);
  void repair_rank(Indices& base);
  bool repair_swaps(Indices& base, const Indices& layer);
  Indices take_out(Indices layer);

  const Points& all_;
  LayerOptions options_;
  Context& context_;
  bool spanning_;
  Indices rows_;
  Vector lengths_;  // squared, and minus infinity for rows that were taken out
  Index left_;
  Matrix transform_;
  bool fresh_ = false;     // no row was taken out since whiten()
  bool refitted_ = false;  // the transform suits the pool, and not the average row

  Indices pool_;  // positions in rows_
  std::vector<bool> available_;
  std::vector<bool> pooled_;    // one for each of rows_
  double longest_outside_ = 0;  // at most
  Matrix data_;
  std::optional<KernelMatrix> kernel_;
  std::optional<Points> own_points_;
  const Points* points_ = nullptr;  // the pool's
};

// The coreset of one piece of the data.
inline Peeled peel(const Points& points, const Quotas& quotas, const LayerOptions& options,
                   Context& context) {
  const auto layering = [&](Indices rows) {
    return std::make_unique<Layers>(points, std::move(rows), options, context);
  };
  return peel_quotas(points.size(), quotas, layering, options.single, context);
}

}  // namespace detpick

#endif
