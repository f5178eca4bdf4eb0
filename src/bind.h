#ifndef DETPICK_BIND_H
#define DETPICK_BIND_H

#include <Rcpp/Lightest>

#include "core/linalg/types.h"
#include "core/runtime/context.h"

// Conversions between R's objects and the core's, shared by the bind_*.cpp files.

namespace detpick {

// `settings` is the list that R's call_core() hands to its function.
Context make_context(const Rcpp::List& settings);

// Views of R's memory, which must be of type double and outlive the view. NULL is empty, and a
// vector is one column.
MatrixMap map_matrix(SEXP x);
VectorMap map_vector(SEXP x);
// The columns of a matrix, or of a list of vectors of one length.
std::vector<VectorMap> map_columns(SEXP x);

// Refuses input whose size is not the one that the core will read. `what` names the input.
void require_size(Index size, Index expected, const char* what);

// R counts from one, and the core from zero.
Indices from_positions(SEXP positions);
// Refuses positions outside 1..count.
Indices from_positions(SEXP positions, Index count, const char* what);
Rcpp::IntegerVector to_positions(const Indices& indices);

Rcpp::NumericMatrix to_matrix(const MatrixView& x);
Rcpp::NumericVector to_vector(const VectorView& x);

}  // namespace detpick

#endif
