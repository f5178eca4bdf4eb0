#include <algorithm>
#include <array>

#include "bind_design.h"
#include "bind_kernel.h"
#include "bind_quotas.h"
#include "core/diversity/bandwidth.h"
#include "core/diversity/search.h"
#include "core/linalg/tall.h"

using namespace detpick;

namespace {

const char* stop_word(DiverseStop stop) {
  constexpr std::array<const char*, 6> kWords = {"greedy",     "local_optimum",  "searched",
                                                 "time_limit", "dependent_keep", "singular"};
  return kWords.at(static_cast<std::size_t>(stop));
}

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
  Context context = make_context(settings);
  const KernelMatrix kernel = from_features(features, context);
  const Points points(kernel, context);
  if (!rescaled && !in_range(points)) return R_NilValue;
  const Index n = points.size();
  const DiverseOptions options{from_positions(keep, n, "keep"), exchange,
                               from_positions(start, n, "start")};
  if (!options.start.empty()) require_size(size_of(options.start), picks, "start");
  const DiverseResult result = pick_diverse(points, *from_limits(tree, picks, n), options, context);
  Rcpp::List out = to_list(result.picks);
  out["stop"] = stop_word(result.stop);
  out["start_value"] = result.start_log_det;
  return out;
}

// `group` numbers each row's group, from 1 to `count`. `picks`, `tree` and `keep` are for groups.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_pick_diverse_groups(const Rcpp::List& features, SEXP group, int count, int picks,
                                    SEXP tree, SEXP keep, bool exchange,
                                    const Rcpp::List& settings) {
  Context context = make_context(settings);
  const KernelMatrix kernel = from_features(features, context);
  const Indices group_of = from_positions(group, count, "group");
  require_size(size_of(group_of), kernel.size(), "group");
  std::vector<Indices> groups(count);
  for (Index row = 0; row < kernel.size(); ++row) groups[group_of[row]].push_back(row);
  const DiverseGroups found =
      pick_diverse_groups(Points(kernel, context), groups, *from_limits(tree, picks, count),
                          {from_positions(keep, count, "keep"), exchange, {}}, context);
  return Rcpp::List::create(Rcpp::Named("groups") = to_positions(found.groups),
                            Rcpp::Named("stop") = stop_word(found.stop));
}

// The gap among `rows` and half as many of the most remote, which a sample would miss.
// [[Rcpp::export(rng = false)]]
double core_farthest_first_gap(const Rcpp::List& features, SEXP rows, int k,
                               const Rcpp::List& settings) {
  Context context = make_context(settings);
  const KernelMatrix kernel = from_features(features, context);
  const Indices typical = from_positions(rows, kernel.size(), "rows");
  if (typical.empty()) return 0;
  const Indices remote = remote_rows(kernel, typical, size_of(typical) / 2 + 1, context);
  Indices among = sorted_union(typical, remote);
  std::iter_swap(among.begin(), std::find(among.begin(), among.end(), remote[0]));
  return farthest_first_gap(kernel, among, k, context);
}

// The order and gains of these rows, of which the first `fixed` keep their places.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_rank_rows(const Rcpp::List& features, SEXP rows, int fixed,
                          const Rcpp::List& settings) {
  Context context = make_context(settings);
  const KernelMatrix kernel = from_features(features, context);
  const Indices picks = from_positions(rows, kernel.size(), "rows");
  if (fixed < 0 || fixed > size_of(picks)) require_size(fixed, size_of(picks), "keep");
  return to_list(rank_rows(Points(kernel, context), picks, fixed, context));
}

// The rows, besides `keep`, with the largest det(X'X). The columns of `x` must be independent.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_span_diverse(SEXP x, int picks, SEXP tree, SEXP keep, bool exchange,
                             const Rcpp::List& settings) {
  Context context = make_context(settings);
  const MatrixMap rows = map_matrix(x);
  const Indices kept = from_positions(keep, rows.rows(), "keep");
  const Matrix fixed = gather_rows(rows, kept);
  const auto feasible = from_limits(tree, picks, rows.rows());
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
