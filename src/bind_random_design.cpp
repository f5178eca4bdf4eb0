#include "bind_design.h"
#include "core/linalg/products.h"

using namespace detpick;

// The log of a smooth criterion at these runs. Unlike core_score_runs() it finds no bound.
// [[Rcpp::export(rng = false)]]
double core_runs_value(const Rcpp::List& problem, SEXP runs, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Problem posed(from_design_problem(problem), context);
  return posed.criterion.log_value(posed.loss(product(map_matrix(runs), posed.transform)));
}
