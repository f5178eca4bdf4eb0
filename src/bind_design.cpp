#include "bind_design.h"

#include <array>
#include <string>

namespace detpick {
namespace {

ColumnBasis from_basis(const Rcpp::List& basis) {
  return {from_positions(basis["kept"]),   from_positions(basis["aliased"]),
          map_matrix(basis["relations"]),  map_matrix(basis["factor"]),
          map_vector(basis["scale"]),      from_positions(basis["anchors"]),
          Rcpp::as<double>(basis["noise"])};
}

Criterion::Kind from_criterion(const std::string& letter) {
  if (letter == "D") return Criterion::Kind::determinant;
  if (letter == "E") return Criterion::Kind::largest_eigenvalue;
  if (letter == "G") return Criterion::Kind::largest_variance;
  return letter == "T" ? Criterion::Kind::total_information : Criterion::Kind::trace;
}

Blocks from_blocks(SEXP given) {
  if (Rf_isNull(given)) return {};
  const Rcpp::List fields(given);
  const Rcpp::IntegerVector sizes = fields["sizes"];
  return {{sizes.begin(), sizes.end()},
          1 / Rcpp::as<double>(fields["variance_ratio"]),
          Rcpp::as<std::vector<int>>(fields["setting"]),
          map_vector(fields["constant"])};
}

}  // namespace

DesignRequest from_design_problem(const Rcpp::List& problem) {
  return {map_matrix(problem["matrix"]),
          map_matrix(problem["fixed"]),
          from_basis(problem["basis"]),
          from_criterion(Rcpp::as<std::string>(problem["criterion"])),
          map_matrix(problem["targets"]),
          Rcpp::as<double>(problem["target_scale"]),
          from_quota_tree(problem["quotas"], Rcpp::as<int>(problem["picks"])),
          Rcpp::as<bool>(problem["replace"]),
          from_positions(problem["excluded"]),
          from_blocks(problem["blocks"])};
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

// [[Rcpp::export(rng = false)]]
Rcpp::List core_exact_design(const Rcpp::List& problem, bool greedy, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const DesignRequest request = from_design_problem(problem);
  return to_list(greedy ? greedy_design(request, context) : exchange_design(request, context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_design_weights(const Rcpp::List& problem, double gap, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return to_list(optimal_weights(from_design_problem(problem), gap, context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_score_runs(const Rcpp::List& problem, SEXP runs, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return to_list(score_runs(from_design_problem(problem), map_matrix(runs), context));
}
