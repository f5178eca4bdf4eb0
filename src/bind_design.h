#ifndef DETPICK_BIND_DESIGN_H
#define DETPICK_BIND_DESIGN_H

#include "bind.h"
#include "core/design/exact_design.h"

namespace detpick {

// `problem` is the list from R's design_problem(), and must outlive the request.
DesignRequest from_design_problem(const Rcpp::List& problem);
Rcpp::List to_list(const DesignResult& result);

}  // namespace detpick

#endif
