#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "bind_design.h"
#include "bind_kernel.h"
#include "bind_quotas.h"
#include "core/coreset/certificate.h"
#include "core/coreset/layers.h"
#include "core/coreset/screening.h"
#include "core/coreset/whitening.h"
#include "core/diversity/survey.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

using namespace detpick;

namespace {

Rcpp::List slope_to_list(const Slope& slope) {
  Rcpp::List out;
  out["gradient"] = to_matrix(slope.gradient);
  out["variance"] = to_matrix(slope.variance);
  return out;
}

Matrix times_factor(const DesignRequest& request, SEXP factor) {
  require_size(map_matrix(factor).rows(), request.x.cols(), "factor");
  return product(request.x, map_matrix(factor));
}

// The columns of a matrix or a data frame of doubles.
std::vector<VectorMap> map_table(SEXP x) {
  std::vector<VectorMap> columns;
  if (Rf_isNewList(x)) {
    for (Index j = 0; j < Rf_xlength(x); ++j) {
      columns.push_back(map_vector(VECTOR_ELT(x, j)));
      require_size(columns.back().size(), columns.front().size(), "a column");
    }
  } else {
    const MatrixMap matrix = map_matrix(x);
    for (Index j = 0; j < matrix.cols(); ++j) {
      columns.emplace_back(matrix.col(j).data(), matrix.rows());
    }
  }
  require_size(std::min<Index>(size_of(columns), 1), 1, "columns");
  return columns;
}

// Folds bytes into a hash, in lanes that the processor can work on at once. Each step is one to
// one, so a change in a single word always shows.
std::uint64_t fold_bytes(std::uint64_t hash, const void* data, std::size_t size) {
  constexpr std::size_t kLanes = 8;
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  const auto step = [](std::uint64_t state, std::uint64_t word) {
    state = (state ^ word) * 0x9e3779b97f4a7c15ULL;
    return (state << 29) | (state >> 35);
  };
  const auto* bytes = static_cast<const char*>(data);
  std::size_t at = 0;
  std::uint64_t word = 0;
  if (size >= kLanes * kWord) {
    std::array<std::uint64_t, kLanes> lanes{};
    for (; at + kLanes * kWord <= size; at += kLanes * kWord) {
#pragma GCC unroll 8
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        std::memcpy(&word, bytes + at + lane * kWord, kWord);
        lanes[lane] = step(lanes[lane], word);
      }
    }
    for (const std::uint64_t lane : lanes) hash = step(hash, lane);
  }
  for (; at < size; at += kWord) {
    word = 0;
    std::memcpy(&word, bytes + at, std::min(kWord, size - at));
    hash = step(hash, word);
  }
  return step(hash, size);
}

std::uint64_t fold_values(std::uint64_t hash, SEXP x) {
  const R_xlen_t n = Rf_isVector(x) ? Rf_xlength(x) : 0;
  const auto count = static_cast<std::size_t>(n);
  if (n == 0) return hash;
  if (TYPEOF(x) == REALSXP) return fold_bytes(hash, REAL_RO(x), count * sizeof(double));
  if (TYPEOF(x) == INTSXP) return fold_bytes(hash, INTEGER_RO(x), count * sizeof(int));
  if (TYPEOF(x) == LGLSXP) return fold_bytes(hash, LOGICAL_RO(x), count * sizeof(int));
  for (R_xlen_t i = 0; TYPEOF(x) == STRSXP && i < n; ++i) {
    SEXP text = STRING_ELT(x, i);
    hash = fold_bytes(hash, CHAR(text), text == NA_STRING ? 1 : LENGTH(text));
  }
  for (R_xlen_t i = 0; TYPEOF(x) == VECSXP && i < n; ++i) {
    hash = fold_values(hash, VECTOR_ELT(x, i));
  }
  return hash;
}

}  // namespace

// A hash of the values in a list of vectors. Unlike one of their serialization, it does not depend
// on how R stores them, nor on a worker's version of R.
// [[Rcpp::export(rng = false)]]
double core_fingerprint(SEXP columns) {
  const std::uint64_t hash = fold_values(1, columns);
  return static_cast<double>((hash ^ (hash << 32)) >> 11);
}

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

// |row * factor|^2 for each row of a matrix or a data frame.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_row_scores(SEXP x, SEXP factor, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const MatrixMap right = map_matrix(factor);
  const bool frame = Rf_isNewList(x);
  require_size(right.rows(), frame ? Rf_xlength(x) : map_matrix(x).cols(), "factor");
  return to_vector(frame ? row_scores(map_table(x), right, context)
                         : tall_row_norms(map_matrix(x), right, false, context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_leading_rows(SEXP scores, double floor, SEXP tree, int picks) {
  return to_positions(leading_rows(from_quota_tree(tree, picks), map_vector(scores), floor));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_outlyingness(SEXP x, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const std::vector<VectorMap> columns = map_table(x);
  const Matrix whitening = Rf_isNewList(x) ? sample_whitening(columns, context)
                                           : rough_whitening(map_matrix(x), context);
  return to_vector(outlyingness(columns, whitening, context));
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
  const Dual dual = relaxed_dual(pose(from_design_problem(problem), context), gap, context);
  Rcpp::List out = to_list(dual.weights);
  out["gradient"] = to_matrix(dual.slope.gradient);
  out["variance"] = to_matrix(dual.slope.variance);
  out["intercept"] = dual.intercept;
  out["power"] = dual.power;
  out["from_fixed"] = dual.from_fixed;
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_design_slope(const Rcpp::List& problem, SEXP runs, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const PosedProblem posed = pose(from_design_problem(problem), context);
  return slope_to_list(design_slope(posed, to_points(posed, runs)));
}

// [[Rcpp::export(rng = false)]]
double core_gradient_floor(const Rcpp::List& problem, SEXP factor, int count) {
  const DesignRequest request = from_design_problem(problem);
  return gradient_floor(*request.feasible, times_factor(request, factor), count);
}

// The log of the bound that a dual solution proves. `screen` is NULL if no other row can add to it.
// [[Rcpp::export(rng = false)]]
double core_dual_bound(const Rcpp::List& problem, const Rcpp::List& dual, SEXP screen) {
  const DesignRequest request = from_design_problem(problem);
  if (Rf_xlength(dual["gradient"]) == 0) return -kInfinity;
  const Matrix points = times_factor(request, dual["gradient"]);
  double unseen = 0;
  if (!Rf_isNull(screen)) {
    const Rcpp::List known(screen);
    unseen = largest_unseen(map_matrix(known["points"]), Rcpp::as<double>(known["rest"]), points);
  }
  const double total =
      Rcpp::as<double>(dual["from_fixed"]) + steepest_total(*request.feasible, points, unseen);
  return Rcpp::as<double>(dual["intercept"]) - Rcpp::as<double>(dual["power"]) * std::log(total);
}
