#ifndef DETPICK_SAMPLING_DENSE_H
#define DETPICK_SAMPLING_DENSE_H

#include "core/sampling/subkernel.h"

namespace detpick {

// Above this, scale times the largest eigenvalue leaves too few digits in I + scale * L.
constexpr double kLargestScaledEigenvalue = 1e8;

// The DPP of scale * L from one Cholesky factor, I + scale * L = C C', with no eigenvectors.
class DenseDpp {
 public:
  // Nothing if the factorization breaks down.
  static std::optional<DenseDpp> factor(const Subkernel& kernel, double scale, Context& context);
  // One whose draws often have `size` rows. Any scale gives the same law at a fixed size. Nothing
  // if that scale is too large to be accurate.
  static std::optional<DenseDpp> for_size(const Subkernel& kernel, Index size, Index draws,
                                          Random& random, Context& context);

  // `size` may be kAnySize.
  Indices draw(Index size, Random& random, Context& context) const;
  // One draw of any size, abandoned once it has more than `most` rows.
  Indices thin(Index most, Random& random, Context& context) const;
  Vector inclusion(Context& context) const;
  // log det(I + scale * L).
  double log_total() const { return excess_.array().log1p().sum(); }

 private:
  Matrix upper_;   // C'. What lies below the diagonal is not set.
  Vector excess_;  // C_ii^2 - 1, computed without the 1
};

// (L L')^-1, for the L in the lower triangle.
Matrix cholesky_inverse(const Matrix& lower, Context& context);

}  // namespace detpick

#endif
