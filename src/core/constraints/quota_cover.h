#ifndef DETPICK_CONSTRAINTS_QUOTA_COVER_H
#define DETPICK_CONSTRAINTS_QUOTA_COVER_H

#include <functional>
#include <memory>

#include "core/constraints/quotas.h"
#include "core/runtime/context.h"

// The composable coresets of Mahabadi and Vuong: Definitions 17, 21 and 23, and Theorem 36.
//
// In a group that may have c picks, one of c disjoint layers misses any given selection, and one of
// that layer's rows can stand in for any row left out. A group with a lower bound is peeled on its
// own, because a stand-in from elsewhere could break that bound.
//
// The quotas here describe one piece of the data. Each inner group must have a leaf with no rows
// and no bounds of its own, which stands for the other pieces.

namespace detpick {

struct Peeled {
  Indices rows;      // sorted
  Index widest = 0;  // the most rows in one layer
};

// The successive layers of some rows.
class LayerSource {
 public:
  virtual ~LayerSource() = default;
  virtual bool empty() const = 0;
  // Takes the next layer out. It has at least one row.
  virtual Indices next() = 0;
  // Takes out the rows for which `gone` is true.
  virtual void remove(const std::function<bool(Index row)>& gone) = 0;
};
using Layering = std::function<std::unique_ptr<LayerSource>(Indices sorted_rows)>;

// With `single`, each innermost group gives one layer.
Peeled peel_quotas(Index size, const Quotas& quotas, const Layering& layering, bool single,
                   Context& context);

// The rows of this piece that a selection with the largest sum of scores could need, whatever the
// other pieces hold. Rows that score below `floor` are left out.
Indices leading_rows(const Quotas& quotas, const VectorView& scores, double floor);

}  // namespace detpick

#endif
