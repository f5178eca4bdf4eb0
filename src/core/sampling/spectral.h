#ifndef DETPICK_SAMPLING_SPECTRAL_H
#define DETPICK_SAMPLING_SPECTRAL_H

#include "core/sampling/draws.h"
#include "core/sampling/eigenbasis.h"

// Draws from a DPP whose eigendecomposition is known.

namespace detpick {

struct SpectralRequest {
  Index count;
  Index size;        // or kAnySize
  double max_bytes;  // for tables that only save time
};

// The basis is already conditioned on `keep`, which is added to each draw and not counted in the
// size.
Draws sample_spectral(const Eigenbasis& basis, const VectorView& log_odds, const Indices& keep,
                      const SpectralRequest& request, Context& context);

// The regularized DPP: the union of that DPP with independent picks of probability `p`. A fixed
// size is met by rejection, so the caller must first bring the expected size near it.
Draws sample_regularized(const Eigenbasis& basis, const VectorView& log_odds, const VectorView& p,
                         const SpectralRequest& request, Context& context);

}  // namespace detpick

#endif
