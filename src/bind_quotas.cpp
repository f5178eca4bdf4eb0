#include "bind.h"
#include "core/constraints/intersection.h"

using namespace detpick;

// The two selections that the quota matroid gives, for comparison with enumeration.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_quota_selections(SEXP x, SEXP tree, int picks, SEXP scores,
                                 const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Quotas quotas = from_quota_tree(tree, picks);
  Rcpp::List out;
  out["best"] = to_positions(quotas.maximize(map_vector(scores)).candidates);
  out["independent"] =
      to_positions(independent_selection(map_matrix(x), quotas, map_vector(scores), context));
  return out;
}
