#ifndef DETPICK_BIND_DESIGN_H
#define DETPICK_BIND_DESIGN_H

#include "bind.h"
#include "core/design/engine.h"
#include "core/design/pose.h"

namespace detpick {

// `problem` is the list from R's design_problem(), and must outlive the result.
DesignRequest from_design_problem(const Rcpp::List& problem);
// Rows in the model's own columns, as points.
Matrix to_points(const PosedProblem& problem, SEXP rows);
Rcpp::List to_list(const DesignResult& result);

}  // namespace detpick

#endif
