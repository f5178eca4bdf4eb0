#ifndef DETPICK_DIVERSITY_VERIFICATION_H
#define DETPICK_DIVERSITY_VERIFICATION_H

#include <atomic>

#include "core/diversity/basis.h"

namespace detpick {

// Some rows' residuals before each uncertain pick of a basis, and the first pick that one beats.
// Threads may record different rows at once.
class Verification {
 public:
  // `storage` is kept from pass to pass, since fresh pages cost as much as a pass over a narrow
  // table.
  Verification(const Basis& basis, Index first, Index rows, Vector& storage)
      : basis_(basis),
        first_(first),
        accepted_(basis.size()),
        residuals_(at_least(storage, rows * (basis.size() - first + 1)), rows,
                   basis.size() - first + 1) {}

  // `projection` is of rows at, at + 1, ..., and its coordinates end with the newest slot.
  // beats(i, residual, slot) is asked only about residuals above the slot's gain.
  template <class Beats>
  void record(Index at, Projection projection, const Beats& beats) {
    Vector& residuals = projection.residuals;
    const Index skipped = basis_.size() - projection.coordinates.cols();
    for (Index slot = basis_.size(); slot >= first_; --slot) {
      const bool picked = slot < basis_.size();
      if (picked) residuals += projection.coordinates.col(slot - skipped).cwiseAbs2();
      if (slot > accepted_) continue;
      residuals_.col(slot - first_).segment(at, residuals.size()) = residuals;
      if (!picked || residuals.maxCoeff() <= basis_.gain(slot)) continue;
      for (Index i = 0; i < residuals.size() && slot < accepted_; ++i) {
        if (residuals[i] > basis_.gain(slot) && beats(i, residuals[i], slot)) reject_from(slot);
      }
    }
  }

  // How many slots stand, and the residuals against those.
  Index accepted() const { return accepted_; }
  VectorView residuals() const { return residuals_.col(accepted_ - first_); }

 private:
  static double* at_least(Vector& storage, Index size) {
    if (storage.size() < size) storage.resize(2 * size);
    return storage.data();
  }

  void reject_from(Index slot) {
    Index known = accepted_;
    while (slot < known && !accepted_.compare_exchange_weak(known, slot)) {
    }
  }

  const Basis& basis_;
  Index first_;
  std::atomic<Index> accepted_;
  Eigen::Map<Matrix> residuals_;
};

}  // namespace detpick

#endif
