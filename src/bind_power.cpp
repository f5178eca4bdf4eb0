#include "bind.h"
#include "core/power/glm_fit.h"

using namespace detpick;

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_glm_deviances(const Rcpp::List& model, SEXP responses, SEXP thresholds,
                                       const Rcpp::List& settings) {
  Context context = make_context(settings);
  const GlmModel glm{map_matrix(model["basis"]), map_vector(model["start"]),
                     static_cast<Distribution>(Rcpp::as<int>(model["distribution"]) - 1),
                     static_cast<Link>(Rcpp::as<int>(model["link"]) - 1),
                     Rcpp::as<double>(model["precision"])};
  const MatrixMap y = map_matrix(responses);
  const VectorMap limits = map_vector(thresholds);
  require_size(glm.start.size(), glm.basis.rows(), "start");
  require_size(y.rows(), glm.basis.rows(), "responses");
  if (limits.size() > 0) require_size(limits.size(), y.cols(), "thresholds");
  return to_vector(glm_deviances(glm, y, limits, context));
}
