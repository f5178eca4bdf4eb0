#include <array>

#include "bind_design.h"
#include "bind_kernel.h"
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
  const Index n = points.size();
  const DiverseOptions options{from_positions(keep, n, "keep"), exchange,
                               from_positions(start, n, "start")};
  if (!options.start.empty()) require_size(size_of(options.start), picks, "start");
  const DiverseResult result =
      pick_diverse(points, *feasible_rows(tree, picks, n), options, context);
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
  if (fixed < 0 || fixed > kernel.size()) require_size(fixed, kernel.size(), "keep");
  return to_list(rank_rows(Points(kernel, context), all_indices(kernel.size()), fixed, context));
}

// The rows, besides `keep`, with the largest det(X'X). The columns of `x` must be independent.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_span_diverse(SEXP x, int picks, SEXP tree, SEXP keep, bool exchange,
                             const Rcpp::List& settings) {
  Context context = make_context(settings);
  const MatrixMap rows = map_matrix(x);
  const Indices kept = from_positions(keep, rows.rows(), "keep");
  const Matrix fixed = gather_rows(rows, kept);
  const auto feasible = feasible_rows(tree, picks, rows.rows());
  if (!kept.empty()) feasible->limits.upper.assign(rows.rows(), 1);
  for (const Index row : kept) feasible->limits.upper[row] = 0;
  const Index leaders = std::min(2 * (rows.cols() + picks), rows.rows());
  const Problem problem =
      pose({rows, MatrixMap(fixed.data(), fixed.rows(), fixed.cols()),
            column_basis(rows, fixed, leaders, context), "D", map_matrix(R_NilValue), 1, feasible},
           context);
  return to_list(exchange ? exchange_design(problem, context) : greedy_design(problem, context));
}

// What multiplies each row of linear or cosine features.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_row_scale(const Rcpp::List& features, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return to_vector(from_features(features, context).row_scale());
}
