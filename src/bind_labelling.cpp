#include "bind_quotas.h"
#include "core/labelling/search.h"
#include "core/linalg/tall.h"

using namespace detpick;

// [[Rcpp::export(rng = false)]]
int core_reference_size(int k) {
  return static_cast<int>(std::min<Index>(reference_size(k), INT_MAX));
}

// `typical` holds rows of `x` that are a fair sample of a table of `population` rows, or is NULL if
// `x` is that table. `picks` does not count `keep`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_pick_sample(SEXP x, const std::vector<bool>& indicator, SEXP typical,
                            double population, int picks, SEXP tree, SEXP keep,
                            const Rcpp::List& settings) {
  Context context = make_context(settings);
  const MatrixMap model = map_matrix(x);
  const Index n = model.rows();
  require_size(size_of(indicator), model.cols(), "indicator");
  const Indices kept = from_positions(keep, n, "keep");
  Indices reference = Rf_isNull(typical) ? all_indices(n) : from_positions(typical, n, "typical");
  context.random(0).shuffle(reference);
  reference.resize(std::min(size_of(reference), reference_size(picks + size_of(kept))));
  const SampleResult result = pick_sample({model, indicator, std::move(reference), population},
                                          *from_limits(tree, picks, n), kept, context);
  Rcpp::List out;
  out["rows"] = to_positions(result.rows);
  out["value"] = result.loss;
  out["relative_error"] = std::isnan(result.relative_error) ? NA_REAL : result.relative_error;
  out["relative_discrepancy"] = result.relative_discrepancy;
  out["random_failures"] = result.random_failures;
  out["coefficients"] = static_cast<int>(result.coefficients);
  out["whole_model"] = result.whole_model;
  out["estimable"] = result.estimable;
  out["stopped"] = context.timed_out()    ? "time_limit"
                   : result.local_optimum ? "local_optimum"
                                          : "searched";
  return out;
}
