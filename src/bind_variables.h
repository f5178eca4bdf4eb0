#ifndef DETPICK_BIND_VARIABLES_H
#define DETPICK_BIND_VARIABLES_H

#include "bind.h"
#include "core/variables/model.h"
#include "core/variables/rows.h"

// What the bindings of pick_variables() and of the paper's methods share.

namespace detpick::variables {

Rcpp::NumericVector from_list(const std::vector<double>& values);

// `assign` gives each column's term, or 0 if it is no candidate.
Rows read_rows(SEXP x, SEXP y, SEXP weights, SEXP assign, SEXP covariates, Context& context);

// The core numbers its own columns. R gets positions in x, and one value for each column of x.
Rcpp::NumericVector by_source(const CrossProducts& data, const Vector& values);
Rcpp::List describe_columns(const CrossProducts& data);
// `fit` has a value for every column.
Rcpp::List describe_coefficients(const CrossProducts& data, const Coefficients& fit);
// `visits` counts the draws that fell on each model.
Rcpp::List describe_models(const CrossProducts& data, const std::vector<ScoredModel>& models,
                           const std::vector<Draw>& draws);

}  // namespace detpick::variables

#endif
