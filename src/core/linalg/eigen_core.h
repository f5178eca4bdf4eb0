#ifndef DETPICK_LINALG_EIGEN_CORE_H
#define DETPICK_LINALG_EIGEN_CORE_H

// R adds Eigen with -I, and GCC then prints tens of thousands of lines about its vector types. This
// marks it as the library that it is. Keep the package's own code out of this file.
#pragma GCC system_header

#include <Eigen/Core>

#endif
