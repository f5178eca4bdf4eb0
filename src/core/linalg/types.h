#ifndef DETPICK_LINALG_TYPES_H
#define DETPICK_LINALG_TYPES_H

#include <limits>
#include <vector>

#include "core/linalg/eigen_core.h"

namespace detpick {

using Index = Eigen::Index;
using Indices = std::vector<Index>;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

// Someone else's memory, such as R's. Cheap to copy and safe to store.
using MatrixMap = Eigen::Map<const Matrix>;
using VectorMap = Eigen::Map<const Vector>;

// Parameter types that accept a matrix, a map or a block without copying.
using MatrixView = Eigen::Ref<const Matrix>;
using VectorView = Eigen::Ref<const Vector>;
using MatrixSpan = Eigen::Ref<Matrix>;
using VectorSpan = Eigen::Ref<Vector>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

template <class Container>
Index size_of(const Container& items) {
  return static_cast<Index>(items.size());
}

}  // namespace detpick

#endif
