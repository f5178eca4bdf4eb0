#ifndef DETPICK_REGION_POLYNOMIAL_MAXIMUM_H
#define DETPICK_REGION_POLYNOMIAL_MAXIMUM_H

#include <vector>

#include "core/linalg/types.h"
#include "core/runtime/context.h"

// A proof of how large a polynomial gets on part of the unit cube. On any box a polynomial is a
// weighted mean of its Bernstein coefficients, so the largest of them bounds it, and halving the
// box brings the bound four times nearer.

namespace detpick {

// One polynomial and its constraints, as Bernstein coefficients of the same degrees, with the first
// variable varying fastest. Column 0 is to be maximized, where every other column is at most zero.
using BernsteinPatch = Matrix;

struct PolynomialMaximum {
  double bound = -kInfinity;     // no feasible point of any patch is higher
  double attained = -kInfinity;  // at a feasible point
  // Feasible points that are higher than `floor`: their patches, and one point in each column.
  Indices patches;
  Matrix points;
};

// Subdivides until the bound is within the share `tolerance` of what is attained or of `floor`, or
// `work` coefficients have been computed.
PolynomialMaximum maximize_polynomials(std::vector<BernsteinPatch> patches, const Indices& degrees,
                                       double floor, double tolerance, double work,
                                       Context& context);

}  // namespace detpick

#endif
