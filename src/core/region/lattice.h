#ifndef DETPICK_REGION_LATTICE_H
#define DETPICK_REGION_LATTICE_H

#include <algorithm>
#include <vector>

#include "core/linalg/types.h"
#include "core/runtime/context.h"

// A region as the search sees it. Every factor has a finite list of settings that can be dialled
// in, its "levels", and a point is one level for each factor. So no design needs rounding.

namespace detpick {

// One point in each column.
using LatticePoints = Eigen::MatrixXi;

// A function of a few factors, tabulated over their levels with the first varying fastest.
struct Lookup {
  double at(const int* point) const {
    Index cell = 0;
    for (std::size_t i = 0; i < factors.size(); ++i) cell += strides[i] * point[factors[i]];
    return values[cell];
  }

  Indices factors;
  Indices strides;
  Vector values;
};

// A logical expression in postfix order. It does R's arithmetic in R's order, so the two agree on
// points that are exactly on the boundary.
struct Condition {
  // The comparisons, `both` and `either` give a violation: zero for true, and otherwise how far
  // off.
  enum class Operation {
    lookup,
    add,
    subtract,
    multiply,
    divide,
    power,
    absolute,
    root,
    less,
    at_most,
    equal,
    both,
    either
  };
  static constexpr int kDeepest = 64;

  double violation(const int* point) const;

  std::vector<Operation> program;
  std::vector<Lookup> lookups;  // in the order of their use
};

// The points reached by adding t * step to one factor's level. In a mixture, a partner makes up for
// it.
struct LatticeLine {
  void shift(int* point, int t) const {
    point[factor] += t * step;
    if (partner >= 0) point[partner] -= t * partner_step;
  }

  Index factor;
  int step = 1;
  Index partner = -1;
  int partner_step = 0;
};

// A range of t on a line.
struct Segment {
  int low, high;
};

struct Lattice {
  struct Factor {
    int levels;
    bool ordered;
    int grains;               // of the mixture's total, per level; zero for a process factor
    std::vector<int> coarse;  // the few levels at which good designs mostly lie
    Indices neighbors = {};   // the factors that share a condition with it
    bool conditioned = false;
  };

  Lattice(std::vector<Factor> factors, std::vector<Condition> conditions, Index grains);

  Index size() const { return size_of(factors); }
  bool constrained() const { return !conditions.empty() || !components.empty(); }
  // Zero if the point is in the region.
  double violation(const int* point) const;

  LatticeLine line(Index factor, Index partner = -1) const;
  // For a component, the partner is another one at random.
  LatticeLine random_line(Index factor, Random& random) const;
  Segment segment(const int* point, const LatticeLine& line) const;

  // Moves along the line to a nearby point of the region, or else to where the violation is least.
  bool repair_along(int* point, const LatticeLine& line) const;
  // The same along each movable factor in turn.
  bool repair(int* point, const std::vector<bool>& movable, Random& random) const;

  std::vector<Factor> factors;
  std::vector<Condition> conditions;
  Indices components;
  Index grains;  // what the components' levels times their grains add up to
};

// Points spread uniformly over a region that is too thin to be hit by chance, from Markov chains.
// None if no point of the region was found.
LatticePoints walk_region(const Lattice& lattice, Index count, Context& context);

// The t with the least loss(t) that a scan of `probes` points and repeated halving find. `least`
// comes in as loss(0), and goes out as the loss there.
template <class Loss>
int minimize_on(const Segment& segment, int probes, double& least, const Loss& loss) {
  int best = 0;
  const auto consider = [&](int t) {
    if (t == 0 || t < segment.low || t > segment.high) return;
    const double value = loss(t);
    if (value < least) {
      least = value;
      best = t;
    }
  };
  int stride = std::max(1, (segment.high - segment.low + probes - 1) / probes);
  for (int t = segment.low; t < segment.high; t += stride) consider(t);
  consider(segment.high);
  while (stride > 1) {
    stride = (stride + 1) / 2;
    const int center = best;
    consider(center - stride);
    consider(center + stride);
  }
  return best;
}

// The t nearest to `outside` that bisection finds with holds(t), given that holds(inside).
template <class Predicate>
int last_inside(int inside, int outside, const Predicate& holds) {
  while (std::abs(outside - inside) > 1) {
    const int middle = inside + (outside - inside) / 2;
    (holds(middle) ? inside : outside) = middle;
  }
  return inside;
}

}  // namespace detpick

#endif
