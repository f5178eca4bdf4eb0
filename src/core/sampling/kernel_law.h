#ifndef DETPICK_SAMPLING_KERNEL_LAW_H
#define DETPICK_SAMPLING_KERNEL_LAW_H

#include <optional>

#include "core/linalg/kernel_matrix.h"
#include "core/sampling/costs.h"
#include "core/sampling/law.h"

namespace detpick {

enum class Route : std::uint8_t { kCheapest, kDense, kIntermediate, kSpectral };

// Tests name a route, and the shape of its pools.
struct RouteChoice {
  Route route = Route::kCheapest;
  std::optional<PoolShape> shape;
};

// The law of an RBF or stored kernel that has not been decomposed. Each request takes the cheapest
// exact route: a Cholesky factor (dense.h), pools of rows (intermediate.h), or the
// eigendecomposition. The first two decline what they cannot do accurately, and the third explains
// any refusal.
std::unique_ptr<Law> kernel_law(KernelMatrix kernel, const Conditions& given, RouteChoice choice,
                                const Limits& limits, Context& context);

}  // namespace detpick

#endif
