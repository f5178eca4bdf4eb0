#include "bind_design.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <string>

#include "bind_quotas.h"
#include "core/design/pose_compound.h"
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
  auto feasible = from_limits(problem["quotas"], Rcpp::as<int>(problem["picks"]), rows,
                              Rcpp::as<bool>(problem["replace"]));
  UseLimits& limits = feasible->limits;
  for (const Index row : from_positions(problem["excluded"], rows, "excluded")) {
    if (limits.upper.empty()) limits.upper.assign(rows, limits.uses);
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

// `own` holds the rows: it is the problem itself, or one of its draws.
DesignRequest request_of(const Rcpp::List& problem, const Rcpp::List& own,
                         const std::shared_ptr<const FeasibleSet>& feasible) {
  const MatrixMap x = map_matrix(own["matrix"]);
  return {x,
          from_rows(own["fixed"], x.cols(), "fixed"),
          from_basis(own["basis"], x),
          Rcpp::as<std::string>(problem["criterion"]),
          from_rows(own["targets"], x.cols(), "targets"),
          Rcpp::as<double>(own["target_scale"]),
          feasible};
}

SEXP optional_field(const Rcpp::List& list, const char* name) {
  return list.containsElementNamed(name) ? static_cast<SEXP>(list[name]) : R_NilValue;
}

bool is_compound(const Rcpp::List& problem) {
  return !Rf_isNull(optional_field(problem, "draws")) ||
         !Rf_isNull(optional_field(problem, "group"));
}

CompoundProblem compound_of(const Rcpp::List& problem, Context& context) {
  const Index rows = map_matrix(problem["matrix"]).rows();
  const Indices group = from_positions(optional_field(problem, "group"), rows, "group");
  if (!group.empty()) require_size(size_of(group), rows, "group");
  const auto feasible = from_constraints(
      problem, group.empty() ? rows : 1 + *std::max_element(group.begin(), group.end()));
  const SEXP given = optional_field(problem, "draws");
  std::vector<DesignRequest> draws;
  for (const Rcpp::List own : Rf_isNull(given) ? Rcpp::List::create(problem) : Rcpp::List(given)) {
    draws.push_back(request_of(problem, own, feasible));
    require_size(draws.back().x.rows(), rows, "a draw");
    require_size(size_of(draws.back().basis.kept), size_of(draws[0].basis.kept), "a draw's basis");
  }
  return pose_compound(draws, group, context);
}

Problem pose_problem(const Rcpp::List& problem, Context& context) {
  if (is_compound(problem)) return compound_of(problem, context);
  return pose(from_design_problem(problem), context);
}

// With the points of some model rows. For a compound problem, `runs` lists them under each draw.
std::pair<Problem, Matrix> pose_with_runs(const Rcpp::List& problem, SEXP runs, Context& context) {
  if (!is_compound(problem)) {
    const PosedProblem posed = pose(from_design_problem(problem), context);
    return {posed, to_points(posed, runs)};
  }
  const CompoundProblem posed = compound_of(problem, context);
  std::vector<MatrixMap> rows;
  for (const SEXP own : Rcpp::List(runs)) {
    rows.push_back(map_matrix(own));
    require_size(rows.back().rows(), rows.front().rows(), "runs");
    require_size(rows.back().cols(), posed.transforms.front().rows(), "runs");
  }
  require_size(size_of(rows), size_of(posed.transforms), "the list of runs");
  return {posed, posed.points_of(rows)};
}

}  // namespace

DesignRequest from_design_problem(const Rcpp::List& problem) {
  DesignRequest request =
      request_of(problem, problem, from_constraints(problem, map_matrix(problem["matrix"]).rows()));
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
  const auto plain = [&] {
    const DesignRequest request = from_design_problem(problem);
    return sparse_if_cheaper(request, pose(request, context));
  };
  const Problem posed = is_compound(problem) ? pose_problem(problem, context) : plain();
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
  return to_list(optimal_weights(pose_problem(problem, context), gap, context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_score_runs(const Rcpp::List& problem, SEXP runs, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const auto [posed, points] = pose_with_runs(problem, runs, context);
  return to_list(score_runs(posed, points, context));
}

// The log of the criterion at these runs, with no bound.
// [[Rcpp::export(rng = false)]]
double core_runs_value(const Rcpp::List& problem, SEXP runs, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const auto [posed, points] = pose_with_runs(problem, runs, context);
  return value_of(posed, points, context);
}
