#include "bind_kernel.h"
#include "core/linalg/tall.h"
#include "core/sampling/dense.h"
#include "core/sampling/eigenvector_choice.h"
#include "core/sampling/intermediate.h"
#include "core/sampling/low_rank.h"
#include "core/sampling/spectral.h"

using namespace detpick;

namespace {

ScaledRows from_rows(const Rcpp::List& rows) {
  return {map_matrix(rows["x"]), map_vector(rows["scale"])};
}

Index from_size(SEXP size) { return Rf_isNull(size) ? kAnySize : Rf_asInteger(size); }

Rcpp::List to_list(const Draws& draws) {
  Rcpp::List out(size_of(draws));
  for (Index i = 0; i < size_of(draws); ++i) out[i] = to_positions(draws[i]);
  return out;
}

// A kernel with the conditions in R's `given` applied. `open` is empty if they cannot be.
struct Conditioned {
  Conditioned(const Rcpp::List& features, const Rcpp::List& given, Context& context)
      : whole(from_features(features, context)),
        keep(from_positions(given["keep"])),
        open(Subkernel::condition(whole, keep, from_positions(given["drop"]), context)) {}

  KernelMatrix whole;
  Indices keep;
  std::optional<Subkernel> open;
};

// The unscaled DPP, if a Cholesky factor is accurate enough for it.
std::optional<DenseDpp> unscaled_dpp(const std::optional<Subkernel>& kernel, Context& context) {
  if (!kernel || kernel->size() == 0 || kernel->diagonal().sum() > kLargestScaledEigenvalue) {
    return {};
  }
  return DenseDpp::factor(*kernel, 1, context);
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::List core_gram_and_norms(const Rcpp::List& rows, const Rcpp::List& settings) {
  Context context = make_context(settings);
  Vector norms;
  Rcpp::List out;
  out["gram"] = to_matrix(gram_and_norms(from_rows(rows), norms, context));
  out["norms"] = to_vector(norms);
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_orthonormalize(const Rcpp::List& rows, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Orthonormalized result = orthonormalize(from_rows(rows), context);
  Rcpp::List out;
  out["transform"] = to_matrix(result.transform);
  out["coordinates"] = to_matrix(result.coordinates);
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_transformed_norms(const Rcpp::List& rows, SEXP transform,
                                           const Rcpp::List& settings) {
  Context context = make_context(settings);
  return to_vector(transformed_norms(from_rows(rows), map_matrix(transform), context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_transformed_rows(const Rcpp::List& rows, SEXP transform,
                                          const Rcpp::List& settings) {
  Context context = make_context(settings);
  const ScaledRows features = from_rows(rows);
  const MatrixMap right = map_matrix(transform);
  Rcpp::NumericMatrix out(Rcpp::no_init(features.x.rows(), right.cols()));
  Eigen::Map<Matrix> result(out.begin(), features.x.rows(), right.cols());
  for_row_blocks(result.rows(), right.rows(), context, [&](Index first, Index count, int) {
    result.middleRows(first, count) = features.times(right, first, count);
  });
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_eigenvector_choice(SEXP log_odds, SEXP size) {
  const EigenvectorChoice choice(map_vector(log_odds), from_size(size));
  Rcpp::List out;
  out["inclusion"] = to_vector(choice.inclusion());
  out["log_total"] = choice.log_total();
  return out;
}

// `law` is a list from R's spectral_law() or regularized_law(). Only the second has `p`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_sample_spectral(const Rcpp::List& law, int count, double max_bytes,
                                const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Rcpp::List fields = law["basis"];
  const Eigenbasis basis{from_rows(fields), map_matrix(fields["transform"]),
                         map_vector(fields["mass"]), map_vector(fields["reach"])};
  const VectorMap log_odds = map_vector(law["log_odds"]);
  const SpectralRequest request{count, from_size(law["size"]), max_bytes};
  if (law.containsElementNamed("p")) {
    return to_list(sample_regularized(basis, log_odds, map_vector(law["p"]), request, context));
  }
  return to_list(sample_spectral(basis, log_odds, from_positions(law["keep"]), request, context));
}

// F with F F' the kernel without the rows `drop`, or NULL if that needs more than `max_rank`
// columns.
// [[Rcpp::export(rng = false)]]
SEXP core_low_rank_factor(const Rcpp::List& features, const Rcpp::List& given, int max_rank,
                          const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Conditioned kernel(features, given, context);
  if (!kernel.open) return R_NilValue;
  const LowRank low = partial_cholesky(*kernel.open, max_rank, context);
  if (!low.complete) return R_NilValue;
  return to_matrix(low.factor);
}

// This and the next two return NULL where only the eigendecomposition is accurate.
// [[Rcpp::export(rng = false)]]
SEXP core_sample_dense(const Rcpp::List& features, const Rcpp::List& given, int count,
                       const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Conditioned kernel(features, given, context);
  if (!kernel.open) return R_NilValue;
  const Subkernel& open = *kernel.open;
  const Index size = from_size(given["size"]);
  Random random = context.random(0);
  const std::optional<DenseDpp> dpp = size == kAnySize
                                          ? unscaled_dpp(kernel.open, context)
                                          : DenseDpp::for_size(open, size, random, context);
  if (!dpp) return R_NilValue;
  return to_list(repeat_draws(count, kernel.keep, context, [&](Random& stream) {
    return open.origins(dpp->draw(size, stream, context));
  }));
}

// [[Rcpp::export(rng = false)]]
SEXP core_sample_intermediate(const Rcpp::List& features, const Rcpp::List& given, int count,
                              int landmarks, int pool, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Conditioned kernel(features, given, context);
  if (!kernel.open) return R_NilValue;
  Random random = context.random(0);
  const auto sampler = IntermediateSampler::prepare(*kernel.open, from_size(given["size"]), count,
                                                    {landmarks, pool}, random, context);
  if (!sampler) return R_NilValue;
  return to_list(repeat_draws(count, kernel.keep, context,
                              [&](Random& stream) { return sampler->draw(stream, context); }));
}

// log det(I + L) and, if asked, the inclusion probabilities, for the rows left open.
// [[Rcpp::export(rng = false)]]
SEXP core_dense_summary(const Rcpp::List& features, const Rcpp::List& given, bool inclusion,
                        const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Conditioned kernel(features, given, context);
  const std::optional<DenseDpp> dpp = unscaled_dpp(kernel.open, context);
  if (!dpp) return R_NilValue;
  Rcpp::List out;
  out["log_total"] = dpp->log_total();
  if (inclusion) out["inclusion"] = to_vector(dpp->inclusion(context));
  return out;
}
