#include "bind.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/simd.h"
#include "core/linalg/tall.h"
#include "core/runtime/failure.h"

namespace detpick {

Context make_context(const Rcpp::List& settings) {
  Context::Settings parsed;
  parsed.threads = Rcpp::as<int>(settings["threads"]);
  parsed.effort = Rcpp::as<double>(settings["effort"]);
  parsed.time_limit = Rcpp::as<double>(settings["time_limit"]);
  parsed.seed = static_cast<std::uint64_t>(Rcpp::as<double>(settings["seed"]));
  const Rcpp::Function poll = settings["poll"];
  // An interrupt or an error inside the R function reaches the core as a C++ exception.
  return Context(parsed, [poll](const char* stage, double fraction) {
    Rcpp::unwindProtect([&] {
      R_CheckUserInterrupt();
      SEXP call = PROTECT(Rf_lang3(poll, R_NilValue, R_NilValue));
      SETCADR(call, Rf_mkString(stage));
      SETCADDR(call, Rf_ScalarReal(fraction));
      Rf_eval(call, R_BaseEnv);
      UNPROTECT(1);
      return R_NilValue;
    });
  });
}

MatrixMap map_matrix(SEXP x) {
  if (Rf_isNull(x)) return {nullptr, 0, 0};
  return {map_vector(x).data(), Rf_nrows(x), Rf_ncols(x)};
}

VectorMap map_vector(SEXP x) {
  if (Rf_isNull(x)) return {nullptr, 0};
  if (TYPEOF(x) != REALSXP) throw Failure("The core was given data that is not of type double.");
  // REAL() would copy a matrix that R has only wrapped, as it does when dimnames are set.
  return {REAL_RO(x), Rf_xlength(x)};
}

std::vector<VectorMap> map_columns(SEXP x) {
  std::vector<VectorMap> columns;
  if (TYPEOF(x) == VECSXP) {
    for (Index j = 0; j < Rf_xlength(x); ++j) {
      columns.push_back(map_vector(VECTOR_ELT(x, j)));
      require_size(columns.back().size(), columns.front().size(), "a column");
    }
    return columns;
  }
  const MatrixMap matrix = map_matrix(x);
  for (Index j = 0; j < matrix.cols(); ++j) {
    columns.emplace_back(matrix.col(j).data(), matrix.rows());
  }
  return columns;
}

void require_size(Index size, Index expected, const char* what) {
  if (size == expected) return;
  throw Failure("The size of " + std::string(what) + " is " + std::to_string(size) +
                ", but must be " + std::to_string(expected) + ".");
}

Indices from_positions(SEXP positions, Index count, const char* what) {
  Indices indices = from_positions(positions);
  for (const Index index : indices) {
    if (index >= 0 && index < count) continue;
    throw Failure("A position in " + std::string(what) + " is outside 1 to " +
                  std::to_string(count) + ".");
  }
  return indices;
}

Indices from_positions(SEXP positions) {
  if (Rf_isNull(positions)) return {};
  const Rcpp::IntegerVector given(positions);
  Indices indices(given.begin(), given.end());
  for (Index& index : indices) --index;
  return indices;
}

Rcpp::IntegerVector to_positions(const Indices& indices) {
  Rcpp::IntegerVector positions(size_of(indices));
  for (Index i = 0; i < size_of(indices); ++i) positions[i] = static_cast<int>(indices[i] + 1);
  return positions;
}

Rcpp::NumericMatrix to_matrix(const MatrixView& x) {
  Rcpp::NumericMatrix out(static_cast<int>(x.rows()), static_cast<int>(x.cols()));
  Eigen::Map<Matrix>(out.begin(), x.rows(), x.cols()) = x;
  return out;
}

Rcpp::NumericVector to_vector(const VectorView& x) { return {x.data(), x.data() + x.size()}; }

}  // namespace detpick

using namespace detpick;

// [[Rcpp::export(rng = false)]]
bool core_all_finite(SEXP x, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return all_finite(map_matrix(x), context);
}

// [[Rcpp::export(rng = false)]]
std::string core_vector_path() { return using_avx2() ? "avx2" : "portable"; }

// [[Rcpp::export(rng = false)]]
void core_limit_lanes(int lanes) { most_lanes = lanes; }

// Every product and factorization of a and b, for comparison with R's own.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_linalg(SEXP a, SEXP b, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const MatrixMap left = map_matrix(a);
  const MatrixMap right = map_matrix(b);
  require_size(right.rows(), left.cols(), "the right factor");
  const Matrix both = product(left, right);
  const Matrix upper = qr_factor(left);
  Matrix lower = tall_gram(left, context);
  cholesky(lower);
  Vector image(left.rows());
  times_vector(left, right.col(0), image);
  Vector back(left.cols());
  cross_times_vector(left, image, back);
  Rcpp::List out;
  out["product"] = to_matrix(both);
  out["cross"] = to_matrix(cross_product(left, both));
  out["norms"] = to_vector(tall_row_norms(left, right, false, context));
  out["leverage"] = to_vector(tall_row_norms(left, invert_upper(upper), true, context));
  out["cholesky"] = to_matrix(lower);
  out["singular_values"] = to_vector(singular_spectrum(right).values);
  out["back"] = to_vector(back);
  return out;
}
