#include "bind_design.h"

#include <array>
#include <numeric>
#include <string>

#include "core/linalg/products.h"

namespace detpick {
namespace {

ColumnBasis from_basis(const Rcpp::List& fields, const MatrixMap& x) {
  ColumnBasis basis{from_positions(fields["kept"], x.cols(), "basis"),
                    from_positions(fields["aliased"], x.cols(), "basis"),
                    map_matrix(fields["relations"]),
                    map_matrix(fields["factor"]),
                    map_vector(fields["scale"]),
                    from_positions(fields["anchors"], x.rows(), "anchors"),
                    Rcpp::as<double>(fields["noise"])};
  require_size(basis.scale.size(), x.cols(), "basis");
  require_size(basis.factor.rows(), size_of(basis.kept), "basis");
  require_size(basis.factor.cols(), size_of(basis.kept), "basis");
  return basis;
}

// Optional rows in the model's columns.
MatrixMap from_rows(SEXP rows, Index columns, const char* what) {
  const MatrixMap mapped = map_matrix(rows);
  if (mapped.size() > 0) require_size(mapped.cols(), columns, what);
  return mapped;
}

std::shared_ptr<FeasibleSet> from_constraints(const Rcpp::List& problem, Index rows) {
  const SEXP tree = problem["quotas"];
  if (!Rf_isNull(tree)) require_size(Rf_xlength(Rcpp::List(tree)["leaf"]), rows, "quotas");
  const auto feasible = from_quota_tree(tree, Rcpp::as<int>(problem["picks"])).clone();
  UseLimits& limits = feasible->limits;
  if (Rcpp::as<bool>(problem["replace"])) limits.uses = std::max<Index>(feasible->picks(), 1);
  for (const Index row : from_positions(problem["excluded"], rows, "excluded")) {
    limits.upper.resize(rows, limits.uses);
    limits.upper[row] = 0;
  }
  return feasible;
}

void add_blocks(const Rcpp::List& fields, DesignRequest& request) {
  const Rcpp::IntegerVector sizes = fields["sizes"];
  require_size(std::accumulate(sizes.begin(), sizes.end(), Index{0}), request.feasible->picks(),
               "blocks");
  request.blocks = {{sizes.begin(), sizes.end()}, Rcpp::as<bool>(fields["reuse"]), {}};
  const auto codes = [](SEXP given, Index size, Index count) {
    const Indices positions = from_positions(given, count, "strata");
    require_size(size_of(positions), size, "strata");
    return std::vector<int>(positions.begin(), positions.end());
  };
  for (const Rcpp::List stratum : Rcpp::List(fields["plots"])) {
    request.blocks.strata.push_back(
        {codes(stratum["plot"], sizes.size(), sizes.size()),
         codes(stratum["setting"], request.x.rows(), request.x.rows())});
  }
  request.block_prior = from_rows(fields["prior"], sizes.size(), "block prior");
  request.constant = map_vector(fields["constant"]);
  if (request.constant.size() > 0)
    require_size(request.constant.size(), request.x.cols(), "constant");
}

}  // namespace

DesignRequest from_design_problem(const Rcpp::List& problem) {
  const MatrixMap x = map_matrix(problem["matrix"]);
  DesignRequest request{x,
                        from_rows(problem["fixed"], x.cols(), "fixed"),
                        from_basis(problem["basis"], x),
                        Rcpp::as<std::string>(problem["criterion"]),
                        from_rows(problem["targets"], x.cols(), "targets"),
                        Rcpp::as<double>(problem["target_scale"]),
                        from_constraints(problem, x.rows())};
  if (!Rf_isNull(problem["blocks"])) add_blocks(problem["blocks"], request);
  return request;
}

Matrix to_points(const PosedProblem& problem, SEXP rows) {
  const MatrixMap mapped = map_matrix(rows);
  require_size(mapped.cols(), problem.transform.rows(), "runs");
  if (problem.blocks.count() > 0) require_size(mapped.rows(), problem.picks(), "runs");
  return product(mapped, problem.transform);
}

Rcpp::List to_list(const DesignResult& result) {
  constexpr std::array<const char*, 5> kStops{"optimal", "searched", "time_limit", "greedy",
                                              "inestimable"};
  return Rcpp::List::create(Rcpp::Named("rows") = to_positions(result.rows),
                            Rcpp::Named("weights") = to_vector(result.weights),
                            Rcpp::Named("log_value") = result.log_value,
                            Rcpp::Named("log_bound") = result.log_bound,
                            Rcpp::Named("log_value_with_repeats") = result.log_value_with_repeats,
                            Rcpp::Named("stopped") = kStops[static_cast<int>(result.stop)]);
}

}  // namespace detpick

using namespace detpick;

// [[Rcpp::export(rng = false)]]
Rcpp::List core_column_basis(SEXP x, SEXP extra, int leaders, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const ColumnBasis basis = column_basis(map_matrix(x), map_matrix(extra), leaders, context);
  return Rcpp::List::create(Rcpp::Named("kept") = to_positions(basis.kept),
                            Rcpp::Named("aliased") = to_positions(basis.aliased),
                            Rcpp::Named("relations") = to_matrix(basis.relations),
                            Rcpp::Named("factor") = to_matrix(basis.factor),
                            Rcpp::Named("scale") = to_vector(basis.scale),
                            Rcpp::Named("anchors") = to_positions(basis.anchors),
                            Rcpp::Named("noise") = basis.noise);
}

// `solver` is "exchange", "greedy" or "proof".
// [[Rcpp::export(rng = false)]]
Rcpp::List core_exact_design(const Rcpp::List& problem, const std::string& solver,
                             const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Problem posed = pose(from_design_problem(problem), context);
  if (solver == "greedy") return to_list(greedy_design(posed, context));
  Indices start;
  if (problem.containsElementNamed("start"))
    start = from_positions(problem["start"], posed.size(), "start");
  if (!start.empty()) require_size(size_of(start), posed.picks(), "start");
  return to_list((solver == "proof" ? proven_design : exchange_design)(posed, context, start));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_design_weights(const Rcpp::List& problem, double gap, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return to_list(optimal_weights(pose(from_design_problem(problem), context), gap, context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_score_runs(const Rcpp::List& problem, SEXP runs, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const PosedProblem posed = pose(from_design_problem(problem), context);
  return to_list(score_runs(posed, to_points(posed, runs), context));
}

// The log of the criterion at these runs, with no bound.
// [[Rcpp::export(rng = false)]]
double core_runs_value(const Rcpp::List& problem, SEXP runs, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const PosedProblem posed = pose(from_design_problem(problem), context);
  return value_of(posed, to_points(posed, runs), context);
}
