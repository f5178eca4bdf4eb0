#ifndef DETPICK_SAMPLING_DECOMPOSITION_H
#define DETPICK_SAMPLING_DECOMPOSITION_H

#include <variant>

#include "core/linalg/kernel_matrix.h"
#include "core/sampling/regularized.h"

namespace detpick {

// Low-rank features plus a ridge are a regularized DPP. The first alternative is "not decomposed".
using Decomposition = std::variant<std::monostate, KernelSpectrum, RegularizedDpp>;

// Up to this many rows, a kernel's eigendecomposition takes milliseconds.
constexpr Index kSmallKernel = 200;

// Decomposes a kernel with the rows `drop` set to zero. With `low_rank_only`, an RBF or stored
// kernel is left alone unless a few columns reproduce it.
Decomposition decompose_kernel(const KernelMatrix& kernel, const Indices& drop, bool low_rank_only,
                               const Limits& limits, Context& context);

// The spectrum of a marginal kernel K, or else the matrix L = (I - K)^-1 - I of the same process,
// which a large K gives more cheaply.
std::variant<KernelSpectrum, Matrix> decompose_marginal(const KernelMatrix& kernel,
                                                        const Limits& limits, Context& context);

// For a decomposition of L whose dropped rows are already zero.
std::unique_ptr<Law> decomposed_law(const Decomposition& decomposition, const Conditions& given,
                                    const Limits& limits, Context& context);

}  // namespace detpick

#endif
