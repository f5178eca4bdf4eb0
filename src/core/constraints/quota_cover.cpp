#include "core/constraints/quota_cover.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/linalg/tall.h"

namespace detpick {
namespace {

using RowsByGroup = std::map<int, Indices>;

int child_toward(const Quotas& quotas, int group, Index row) {
  int child = quotas.cell_of(row);
  while (quotas.group(child).parent != group) child = quotas.group(child).parent;
  return child;
}

RowsByGroup split_by_child(const Quotas& quotas, int group, const Indices& rows) {
  RowsByGroup parts;
  for (const Index row : rows) parts[child_toward(quotas, group, row)].push_back(row);
  return parts;
}

void append(Indices& rows, const Indices& more) {
  rows.insert(rows.end(), more.begin(), more.end());
}

class Peeler {
 public:
  Peeler(Index size, const Quotas& quotas, const Layering& layering, bool single, Context& context)
      : size_(size), quotas_(quotas), layering_(layering), single_(single), context_(context) {}

  void peel_group(int group, Indices rows, Index cap) {
    cap = std::min(cap, quotas_.group(group).upper);
    if (quotas_.is_leaf(group)) {
      peel_leaf(std::move(rows), single_ ? 1 : cap);
      return;
    }
    RowsByGroup free;
    for (auto& [child, part] : split_by_child(quotas_, group, rows)) {
      if (quotas_.group(child).lower > 0) {
        peel_group(child, std::move(part), cap);
      } else {
        free[child] = std::move(part);
      }
    }
    rows = Indices();
    // Each layer touches a new child, so `cap` layers would touch all of that many.
    if (size_of(free) > cap) free = touched_children(group, std::move(free), cap);
    for (auto& [child, part] : free) peel_group(child, std::move(part), cap);
  }

  Peeled result;

 private:
  Indices next_layer(LayerSource& layers) {
    Indices layer = layers.next();
    result.widest = std::max(result.widest, size_of(layer));
    return layer;
  }

  void peel_leaf(Indices rows, Index count) {
    const auto share = static_cast<double>(rows.size()) / static_cast<double>(size_);
    if (size_of(rows) <= count) {
      append(result.rows, rows);
    } else {
      const auto layers = layering_(std::move(rows));
      for (Index i = 0; i < count && !layers->empty(); ++i) {
        context_.report("Peeling",
                        done_ + share * static_cast<double>(i) / static_cast<double>(count));
        append(result.rows, next_layer(*layers));
      }
    }
    done_ += share;
  }

  // Peels layers that share no child. They stand in for the rows of the children that none touches.
  RowsByGroup touched_children(int group, RowsByGroup children, Index count) {
    Indices rows;
    for (const auto& child : children) append(rows, child.second);
    std::sort(rows.begin(), rows.end());
    const auto layers = layering_(std::move(rows));
    RowsByGroup touched;
    Indices peeled;
    std::vector<bool> gone(quotas_.cells(), false);
    for (Index i = 0; i < count && !layers->empty(); ++i) {
      for (const Index row : next_layer(*layers)) {
        peeled.push_back(row);
        const int child = child_toward(quotas_, group, row);
        touched.insert(children.extract(child));
        std::fill(gone.begin() + child, gone.begin() + quotas_.end(child), true);
      }
      layers->remove([&](Index row) { return gone[quotas_.cell_of(row)]; });
    }
    if (!children.empty()) append(result.rows, peeled);
    return touched;
  }

  Index size_;
  const Quotas& quotas_;
  const Layering& layering_;
  bool single_;
  Context& context_;
  double done_ = 0;
};

Indices leaders_of_group(const Quotas& quotas, int group, Indices rows, const VectorView& scores) {
  Indices leaders;
  if (!quotas.is_leaf(group)) {
    RowsByGroup parts = split_by_child(quotas, group, rows);
    rows.clear();
    for (auto& [child, part] : parts) {
      append(quotas.group(child).lower > 0 ? leaders : rows,
             leaders_of_group(quotas, child, std::move(part), scores));
    }
  }
  for (const Index i : top_indices(gather(scores, rows), quotas.group(group).upper)) {
    leaders.push_back(rows[i]);
  }
  return leaders;
}

}  // namespace

Peeled peel_quotas(Index size, const Quotas& quotas, const Layering& layering, bool single,
                   Context& context) {
  Peeler peeler(size, quotas, layering, single, context);
  // A row that may never be picked must not stand in for one that may.
  std::vector<bool> barred(quotas.cells(), false);
  for (int g = 1; g < quotas.cells(); ++g) {
    barred[g] = quotas.group(g).upper == 0 || barred[quotas.group(g).parent];
  }
  peeler.peel_group(0,
                    positions_where(size, [&](Index row) { return !barred[quotas.cell_of(row)]; }),
                    quotas.picks());
  return {sorted_union(std::move(peeler.result.rows), {}), peeler.result.widest};
}

Indices leading_rows(const Quotas& quotas, const VectorView& scores, double floor) {
  Indices rows = positions_where(scores.size(), [&](Index row) { return scores[row] >= floor; });
  return sorted_union(leaders_of_group(quotas, 0, std::move(rows), scores), {});
}

}  // namespace detpick
