#ifndef DETPICK_SAMPLING_SPECTRAL_H
#define DETPICK_SAMPLING_SPECTRAL_H

#include "core/sampling/eigenbasis.h"
#include "core/sampling/law.h"

namespace detpick {

// The law of a DPP whose eigendecomposition is known: of the kernel L, in which the dropped rows
// must already be zero, or of the marginal kernel K.
std::unique_ptr<Law> spectral_law(KernelSpectrum spectrum, bool marginal, const Conditions& given,
                                  const Limits& limits, Context& context);

// log det(rows * rows'), or minus infinity if at length one they are within `tolerance` of
// dependent.
double log_volume(Matrix rows, double tolerance);

}  // namespace detpick

#endif
