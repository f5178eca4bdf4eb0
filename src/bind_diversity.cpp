#include <array>

#include "bind_kernel.h"
#include "core/diversity/ranking.h"
#include "core/diversity/search.h"
#include "core/linalg/tall.h"

using namespace detpick;

namespace {

Rcpp::List to_list(const Ranking& ranking) {
  Rcpp::List out;
  out["rows"] = to_positions(ranking.rows);
  out["gains"] = to_vector(ranking.log_gains);
  out["rank"] = static_cast<int>(ranking.rank);
  return out;
}

// Whether products of the kernel's entries and their inverses stay far from overflow.
bool in_range(const Points& points) {
  const double largest = points.diagonal().maxCoeff();
  return largest > 1e-100 && largest < 1e100;
}

}  // namespace

// `picks` does not count `keep`. Gives NULL if the features must first be rescaled.
// [[Rcpp::export(rng = false)]]
SEXP core_pick_diverse(const Rcpp::List& features, int picks, SEXP tree, SEXP keep, SEXP start,
                       bool exchange, bool rescaled, const Rcpp::List& settings) {
  constexpr std::array<const char*, 6> kStops = {"greedy",     "local_optimum",  "searched",
                                                 "time_limit", "dependent_keep", "singular"};
  Context context = make_context(settings);
  const KernelMatrix kernel = from_features(features, context);
  const Points points(kernel, context);
  if (!rescaled && !in_range(points)) return R_NilValue;
  const DiverseOptions options{from_positions(keep), exchange, from_positions(start)};
  const DiverseResult result = pick_diverse(points, from_quota_tree(tree, picks), options, context);
  Rcpp::List out = to_list(result.picks);
  out["stop"] = kStops.at(static_cast<std::size_t>(result.stop));
  out["start_value"] = result.start_log_det;
  return out;
}

// The order and gains of all the rows of `features`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_rank_rows(const Rcpp::List& features, int fixed, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const KernelMatrix kernel = from_features(features, context);
  return to_list(rank_rows(Points(kernel, context), all_indices(kernel.size()), fixed, context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_local_optimum(const Rcpp::List& features, SEXP available, int size,
                                       double zeta, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const KernelMatrix kernel = from_features(features, context);
  std::vector<bool> allowed(kernel.size(), false);
  for (const Index row : from_positions(available)) allowed[row] = true;
  return to_positions(local_optimum(Points(kernel, context), allowed, size, zeta, context));
}

// What multiplies each row of linear or cosine features.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_row_scale(const Rcpp::List& features, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return to_vector(from_features(features, context).row_scale());
}
