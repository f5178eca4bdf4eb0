#ifndef DETPICK_DESIGN_SCANNER_H
#define DETPICK_DESIGN_SCANNER_H

#include "core/design/problem.h"

namespace detpick {

// Repeated gradient scans over all rows. If g = z'Qz, then g_new <= max eigenvalue(Q_old^-1 Q_new)
// g_old, so after one full scan most rows need not be read again.
class Scanner {
 public:
  explicit Scanner(const Problem& problem) : problem_(problem) {}

  // Each row's gradient. It is exact wherever it exceeds the price of the row's leaf, and elsewhere
  // an estimate that does not.
  Vector gradients(const Sensitivity& at, const Vector& prices, Context& context);

 private:
  double largest_growth(const Matrix& factor) const;

  const Problem& problem_;
  Vector reference_;
  Matrix reference_root_;  // the Cholesky factor of Q_old, or empty
};

}  // namespace detpick

#endif
