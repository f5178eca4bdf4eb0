#include "bind_kernel.h"
#include "core/linalg/column_basis.h"
#include "core/sampling/decomposition.h"
#include "core/sampling/kernel_law.h"
#include "core/sampling/spectral.h"

using namespace detpick;

namespace {

// Saved processes hold these lists, so their names are fixed.

ScaledRows from_rows(const Rcpp::List& fields, Index n) {
  ScaledRows rows{map_matrix(fields["x"]), map_vector(fields["scale"])};
  require_size(rows.x.rows(), n, "the process's rows");
  if (rows.scale.size() > 0) require_size(rows.scale.size(), n, "the rows' scale");
  return rows;
}

Eigenbasis from_basis(const Rcpp::List& fields, Index n, Index rank) {
  Eigenbasis basis{from_rows(fields, n), map_matrix(fields["transform"]),
                   map_vector(fields["mass"]), map_vector(fields["reach"])};
  require_size(basis.rank(), rank, "the eigenvectors");
  if (basis.is_formed()) return basis;
  require_size(basis.transform.rows(), basis.features.x.cols(), "the eigenvectors' transform");
  require_size(basis.mass.size(), n, "the rows' proposal weights");
  require_size(basis.reach.size(), rank, "the eigenvectors' proposal bounds");
  return basis;
}

MatrixMap from_prior(SEXP prior, const MatrixMap& x) {
  require_size(map_matrix(prior).cols(), x.cols(), "the prior");
  return map_matrix(prior);
}

RegularizedDpp from_regularized(const Rcpp::List& fields, Index n) {
  const Rcpp::List state = fields["state"];
  const ScaledRows rows = from_rows(fields, n);
  const VectorMap chance = map_vector(state["chance"]);
  require_size(map_vector(state["logit"]).size(), n, "the logits");
  require_size(map_vector(state["p"]).size(), n, "the probabilities");
  return {rows,
          from_prior(fields["prior"], rows.x),
          map_vector(state["logit"]),
          map_vector(state["p"]),
          from_basis(state["basis"], n, chance.size()),
          chance,
          Rcpp::as<double>(state["log_det"])};
}

Rcpp::RObject to_optional(const VectorView& x) {
  return x.size() > 0 ? Rcpp::RObject(to_vector(x)) : Rcpp::RObject();
}

// `data` is R's own matrix, which is shared and not copied where the rows are it.
Rcpp::List to_rows(const ScaledRows& rows, SEXP data) {
  const bool shared = rows.x.data() == map_matrix(data).data();
  Rcpp::List out;
  out["x"] = shared ? Rcpp::RObject(data) : Rcpp::RObject(to_matrix(rows.x));
  out["scale"] = to_optional(rows.scale);
  return out;
}

Rcpp::List to_basis(const Eigenbasis& basis, SEXP data) {
  Rcpp::List out = to_rows(basis.features, data);
  out["transform"] =
      basis.is_formed() ? Rcpp::RObject() : Rcpp::RObject(to_matrix(basis.transform));
  out["mass"] = to_optional(basis.mass);
  out["reach"] = to_optional(basis.reach);
  return out;
}

Rcpp::RObject to_decomposition(const Decomposition& decomposition, SEXP data) {
  Rcpp::List out;
  if (const auto* spectrum = std::get_if<KernelSpectrum>(&decomposition)) {
    out["basis"] = to_basis(spectrum->basis, data);
    out["sigma"] = to_vector(spectrum->sigma);
    out["from_kernel"] = spectrum->from_kernel;
  } else if (const auto* process = std::get_if<RegularizedDpp>(&decomposition)) {
    Rcpp::List state;
    state["logit"] = to_vector(process->logit);
    state["p"] = to_vector(process->p);
    state["basis"] = to_basis(process->basis, data);
    state["chance"] = to_vector(process->chance);
    state["log_det"] = process->log_det;
    out = to_rows(process->rows, data);
    out["prior"] = to_matrix(process->prior);
    out["state"] = state;
  }
  return out.size() > 0 ? Rcpp::RObject(out) : Rcpp::RObject();
}

Rcpp::RObject to_draws(const Draws& draws) {
  Rcpp::List out(size_of(draws));
  for (Index i = 0; i < size_of(draws); ++i) out[i] = to_positions(draws[i]);
  return out;
}

Index rows_of(const Rcpp::List& process) {
  return Rf_nrows(Rcpp::List(process["features"])["matrix"]);
}

bool is_marginal(const Rcpp::List& features) {
  return Rcpp::as<std::string>(features["kernel"]) == "marginal";
}

// `conditions` is the list from R's check_given().
std::unique_ptr<Law> law_of(const Rcpp::List& process, const Rcpp::List& conditions,
                            const Limits& limits, Context& context) {
  const Rcpp::List features = process["features"];
  const Index n = rows_of(process);
  const Conditions given{Rf_isNull(conditions["k"]) ? kAnySize : Rf_asInteger(conditions["k"]),
                         from_positions(conditions["keep"], n, "keep"),
                         from_positions(conditions["drop"], n, "drop")};
  if (!process.containsElementNamed("decomposition") || Rf_isNull(process["decomposition"])) {
    const Indices forced = from_positions(conditions["route"]);
    RouteChoice choice;
    if (!forced.empty()) choice.route = static_cast<Route>(forced[0] + 1);
    if (forced.size() == 3) choice.shape = PoolShape{forced[1] + 1, forced[2] + 1};
    return kernel_law(from_features(features, context), given, choice, limits, context);
  }
  const Rcpp::List fields = process["decomposition"];
  if (fields.containsElementNamed("prior")) {
    return regularized_law(from_regularized(fields, n), given, limits, context);
  }
  if (!given.drop.empty() && !is_marginal(features)) {
    const KernelMatrix kernel = from_features(features, context);
    return decomposed_law(decompose_kernel(kernel, given.drop, false, limits, context), given,
                          limits, context);
  }
  const VectorMap sigma = map_vector(fields["sigma"]);
  const KernelSpectrum spectrum{from_basis(fields["basis"], n, sigma.size()), sigma,
                                Rcpp::as<bool>(fields["from_kernel"])};
  return spectral_law(spectrum, is_marginal(features), given, limits, context);
}

// Runs a binding for R's call_dpp(), which words the refusal that this may return.
Rcpp::RObject answer(const Rcpp::List& settings,
                     const std::function<Rcpp::RObject(const Limits&, Context&)>& work) {
  Context context = make_context(settings);
  try {
    const double nanoseconds = 1e9 * context.threads() * Rcpp::as<double>(settings["max_seconds"]);
    return work({Rcpp::as<double>(settings["max_bytes"]), nanoseconds}, context);
  } catch (const DppRefusal& refusal) {
    Rcpp::NumericVector out = {refusal.first, refusal.second};
    out.attr("refusal") = refusal.reason;
    return out;
  }
}

}  // namespace

// The decomposition; or NULL to leave it until a request shows the best route; or, for a marginal
// kernel, the matrix L in its place.
// [[Rcpp::export(rng = false)]]
SEXP core_dpp(const Rcpp::List& features, const Rcpp::List& settings) {
  return answer(settings, [&](const Limits& limits, Context& context) -> Rcpp::RObject {
    const KernelMatrix kernel = from_features(features, context);
    if (is_marginal(features)) {
      const auto found = decompose_marginal(kernel, limits, context);
      if (const auto* ensemble = std::get_if<Matrix>(&found)) return to_matrix(*ensemble);
      return to_decomposition(*std::get_if<KernelSpectrum>(&found), features["matrix"]);
    }
    if (!kernel.has_features() && kernel.size() > kSmallKernel) return R_NilValue;
    return to_decomposition(decompose_kernel(kernel, {}, false, limits, context),
                            features["matrix"]);
  });
}

// The decomposition, or the columns that nothing determines.
// [[Rcpp::export(rng = false)]]
SEXP core_dpp_regularized(SEXP x, SEXP prior, SEXP p, const Rcpp::List& settings) {
  return answer(settings, [&](const Limits&, Context& context) -> Rcpp::RObject {
    const MatrixMap rows = map_matrix(x);
    const VectorMap chance = map_vector(p);
    require_size(chance.size(), rows.rows(), "the probabilities");
    const auto process = RegularizedDpp::decompose({rows, {}}, from_prior(prior, rows),
                                                   chance.unaryExpr(&logit_of), context);
    if (!process.is_singular()) return to_decomposition(process, x);
    const Matrix weighted = chance.cwiseSqrt().asDiagonal() * rows;
    return to_positions(column_basis(weighted, process.prior, 0, context).aliased);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_dpp_draws(const Rcpp::List& process, const Rcpp::List& given, int count,
                    const Rcpp::List& settings) {
  return answer(settings, [&](const Limits& limits, Context& context) {
    return to_draws(law_of(process, given, limits, context)->draw(count));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_dpp_inclusion(const Rcpp::List& process, const Rcpp::List& given,
                        const Rcpp::List& settings) {
  return answer(settings, [&](const Limits& limits, Context& context) -> Rcpp::RObject {
    return to_vector(law_of(process, given, limits, context)->inclusion());
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_dpp_log_probs(const Rcpp::List& process, const Rcpp::List& given, const Rcpp::List& sets,
                        const Rcpp::List& settings) {
  const Index n = rows_of(process);
  Draws rows;
  for (Index i = 0; i < sets.size(); ++i) rows.push_back(from_positions(sets[i], n, "rows"));
  return answer(settings, [&](const Limits& limits, Context& context) -> Rcpp::RObject {
    return to_vector(law_of(process, given, limits, context)->log_probs(rows));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_dpp_designs(SEXP x, SEXP prior, SEXP weights, int k, int count,
                      const Rcpp::List& settings) {
  const MatrixMap rows = map_matrix(x);
  if (!Rf_isNull(weights)) require_size(Rf_xlength(weights), rows.rows(), "the weights");
  return answer(settings, [&](const Limits& limits, Context& context) {
    return to_draws(sample_designs(rows, from_prior(prior, rows), map_vector(weights), k, count,
                                   limits, context));
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_effective_dimensions(SEXP x, SEXP prior, SEXP shares,
                                              const Rcpp::List& settings) {
  Context context = make_context(settings);
  const MatrixMap rows = map_matrix(x);
  return to_vector(
      effective_dimensions(rows, from_prior(prior, rows), map_vector(shares), context));
}
