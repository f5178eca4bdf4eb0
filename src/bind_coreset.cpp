#include "bind_design.h"
#include "bind_kernel.h"
#include "core/coreset/certificate.h"
#include "core/coreset/peel.h"
#include "core/coreset/whitening.h"
#include "core/diversity/survey.h"
#include "core/linalg/tall.h"

using namespace detpick;

namespace {

Rcpp::List slope_to_list(const Slope& slope) {
  Rcpp::List out;
  out["gradient"] = to_matrix(slope.gradient);
  out["variance"] = to_matrix(slope.variance);
  return out;
}

}  // namespace

// Gives NULL if the features must first be rescaled.
// [[Rcpp::export(rng = false)]]
SEXP core_peel(const Rcpp::List& features, SEXP tree, int picks, const Rcpp::List& layers,
               bool rescaled, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const KernelMatrix kernel = from_features(features, context);
  const Points points(kernel, context);
  const double largest = points.diagonal().maxCoeff();
  if (!rescaled && !(largest > 1e-100 && largest < 1e100)) return R_NilValue;
  const LayerOptions options{Rcpp::as<int>(layers["size"]), Rcpp::as<double>(layers["zeta"]),
                             Rcpp::as<bool>(layers["spanner"]), Rcpp::as<bool>(layers["single"])};
  const Peeled peeled = peel(points, from_quota_tree(tree, picks), options, context);
  Rcpp::List out;
  out["rows"] = to_positions(peeled.rows);
  out["widest"] = static_cast<int>(peeled.widest);
  return out;
}

// What each row's best swap would multiply the determinant by, when the first `size` rows are the
// selection and the first `fixed` of those must stay.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_swap_ratios(const Rcpp::List& features, int size, int fixed,
                                     const Rcpp::List& settings) {
  Context context = make_context(settings);
  const KernelMatrix kernel = from_features(features, context);
  const Points points(kernel, context);
  Basis basis(points, size);
  if (!basis.assign(all_indices(size), context)) return to_vector(Vector::Zero(points.size()));
  Vector bounds = points.diagonal();
  bounds.head(size).setConstant(-kInfinity);
  const Quotas quotas(size - fixed);
  return to_vector(survey_swaps(basis, {quotas, fixed, 1, false}, bounds, context).allowed);
}

// |row * factor|^2 for each row.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_row_scores(SEXP x, SEXP factor, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return to_vector(tall_row_norms(map_matrix(x), map_matrix(factor), false, context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_leading_rows(SEXP scores, double floor, SEXP tree, int picks) {
  return to_positions(leading_rows(from_quota_tree(tree, picks), map_vector(scores), floor));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_rough_whitening(SEXP x, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return to_matrix(rough_whitening(map_matrix(x), context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_summarize_gram(SEXP points, SEXP x, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const GramSummary summary = summarize_gram(map_matrix(points), map_matrix(x), context);
  Rcpp::List out;
  out["rows"] = to_positions(summary.rows);
  out["mix"] = to_matrix(summary.mix);
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_relaxed_dual(const Rcpp::List& problem, double gap, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Dual dual = relaxed_dual(from_design_problem(problem), gap, context);
  Rcpp::List out = slope_to_list(dual.slope);
  out["intercept"] = dual.intercept;
  out["power"] = dual.power;
  out["from_fixed"] = dual.from_fixed;
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_design_slope(const Rcpp::List& problem, SEXP runs, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return slope_to_list(design_slope(from_design_problem(problem), map_matrix(runs), context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_steepest_gradients(const Rcpp::List& problem, SEXP gradients) {
  return to_vector(steepest_gradients(from_design_problem(problem), map_vector(gradients)));
}
