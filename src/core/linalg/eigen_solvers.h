#ifndef DETPICK_LINALG_EIGEN_SOLVERS_H
#define DETPICK_LINALG_EIGEN_SOLVERS_H

// As eigen_core.h, for the few files that instantiate decompositions.
#pragma GCC system_header

#include <Eigen/Eigenvalues>
#include <Eigen/Householder>
#include <Eigen/SVD>

#endif
