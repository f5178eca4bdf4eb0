#ifndef DETPICK_BIND_KERNEL_H
#define DETPICK_BIND_KERNEL_H

#include "bind.h"
#include "core/linalg/kernel_matrix.h"

namespace detpick {

// `features` is the list from R's kernel_features(), and must outlive the kernel.
KernelMatrix from_features(const Rcpp::List& features, Context& context);

}  // namespace detpick

#endif
