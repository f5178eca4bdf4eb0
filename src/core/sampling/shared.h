#ifndef DETPICK_SAMPLING_SHARED_H
#define DETPICK_SAMPLING_SHARED_H

#include <memory>
#include <new>

#include "core/linalg/types.h"

namespace detpick {

// A constant matrix or vector that is either a view of the caller's memory or a result moved into
// it. Copies share the numbers, so a process that R holds is used without copying its rows.
template <class Dense>
class Shared : public Eigen::Map<const Dense> {
 public:
  using View = Eigen::Map<const Dense>;

  Shared() : View(nullptr, 0, Dense::ColsAtCompileTime == 1 ? 1 : 0) {}
  Shared(const View& view) : View(view) {}
  Shared(Dense&& result) : Shared(std::make_shared<const Dense>(std::move(result))) {}
  Shared(const Shared&) = default;
  Shared& operator=(const Shared& other) {
    if (this == &other) return *this;
    new (static_cast<View*>(this)) View(other);  // Eigen's way to move a map
    owner_ = other.owner_;
    return *this;
  }

 private:
  explicit Shared(std::shared_ptr<const Dense> owner)
      : View(owner->data(), owner->rows(), owner->cols()), owner_(std::move(owner)) {}

  std::shared_ptr<const Dense> owner_;
};

}  // namespace detpick

#endif
