#include <exception>

#include "bind.h"
#include "core/linalg/tall.h"
#include "core/runtime/failure.h"
#include "core/variables/modes.h"
#include "core/variables/selection.h"

// After Eigen, whose names its BLAS declarations would otherwise precede.
#include <R_ext/Applic.h>

using namespace detpick;
using namespace detpick::variables;

namespace {

Rcpp::NumericVector from_list(const std::vector<double>& values) {
  return to_vector(VectorMap(values.data(), size_of(values)));
}

// A matrix, or a list of columns.
Table map_table(SEXP x) {
  Table table;
  if (TYPEOF(x) == VECSXP) {
    table.rows = Rf_xlength(VECTOR_ELT(x, 0));
    for (Index j = 0; j < Rf_xlength(x); ++j) {
      const VectorMap column = map_vector(VECTOR_ELT(x, j));
      require_size(column.size(), table.rows, "a column");
      table.columns.push_back(column.data());
    }
    return table;
  }
  const MatrixMap matrix = map_matrix(x);
  table.rows = matrix.rows();
  for (Index j = 0; j < matrix.cols(); ++j) table.columns.push_back(matrix.col(j).data());
  return table;
}

// `assign` gives each column's term, or 0 if it is no candidate.
Rows read_rows(SEXP x, SEXP y, SEXP assign, SEXP covariates, Context& context) {
  const Table table = map_table(x);
  require_size(map_vector(y).size(), table.rows, "the response");
  require_size(Rf_xlength(assign), table.cols(), "the columns' terms");
  return {table, map_vector(y), from_positions(assign),
          from_positions(covariates, table.cols(), "the covariates"), context};
}

// The core numbers its own columns. R gets positions in x, and one value for each column of x.
Rcpp::IntegerVector source_positions(const CrossProducts& data, Indices columns) {
  for (Index& column : columns) column = data.origin(column).source;
  return to_positions(columns);
}

Rcpp::NumericVector by_source(const CrossProducts& data, const Vector& values) {
  Rcpp::NumericVector out(data.sources());
  for (Index j = 0; j < data.columns(); ++j) out[data.origin(j).source] = values[j];
  return out;
}

Rcpp::List describe_columns(const CrossProducts& data) {
  Rcpp::List out;
  out["heads"] = source_positions(data, data.terms());
  out["aliased"] = to_positions(data.aliased());
  out["response_length"] = data.response_length();
  return out;
}

// `values` has a standardized coefficient for every column.
Rcpp::List describe_coefficients(const CrossProducts& data, const Vector& values) {
  const Coefficients fit = data.in_user_units(
      {Vector::Zero(data.fixed_spread().size()), all_indices(data.columns()), values});
  Rcpp::List out;
  out["fixed"] = to_vector(fit.fixed);
  out["slopes"] = by_source(data, fit.values);
  return out;
}

// `visits` counts the draws that fell on each model.
Rcpp::List describe_models(const CrossProducts& data, const std::vector<ScoredModel>& models,
                           const std::vector<Draw>& draws) {
  Rcpp::List heads(size_of(models));
  Vector scores(size_of(models));
  Vector visits = Vector::Zero(size_of(models));
  for (Index i = 0; i < size_of(models); ++i) {
    heads[i] = source_positions(data, models[i].terms);
    scores[i] = models[i].score;
    for (const Draw& draw : draws) visits[i] += draw.terms == models[i].terms ? 1 : 0;
  }
  Rcpp::List out;
  out["heads"] = heads;
  out["scores"] = to_vector(scores);
  out["visits"] = to_vector(visits);
  return out;
}

Rcpp::List describe_draws(const CrossProducts& data, const std::vector<Draw>& draws) {
  Indices owners;
  Indices columns;
  std::vector<double> values;
  Vector sigmas(size_of(draws));
  Matrix fixed(size_of(draws), data.fixed_spread().size());
  for (Index d = 0; d < size_of(draws); ++d) {
    const Coefficients drawn = data.in_user_units(draws[d].coefficients);
    owners.insert(owners.end(), drawn.columns.size(), d);
    columns.insert(columns.end(), drawn.columns.begin(), drawn.columns.end());
    values.insert(values.end(), drawn.values.data(), drawn.values.data() + drawn.values.size());
    fixed.row(d) = drawn.fixed;
    sigmas[d] = draws[d].sigma * data.response_length();
  }
  Rcpp::List out;
  out["fixed"] = to_matrix(fixed);
  out["draw"] = to_positions(owners);
  out["column"] = to_positions(columns);
  out["value"] = from_list(values);
  out["sigma"] = to_vector(sigmas);
  return out;
}

// An exception must not unwind through R's optimizer. It is kept, and a flat loss ends the run.
struct LossCall {
  const Loss& loss;
  Vector gradient;
  std::exception_ptr failure;
};

void minimize_by_lbfgsb(const Loss& loss, Vector& point, double lower, double upper) {
  const auto size = static_cast<int>(point.size());
  LossCall call{loss, Vector(size), nullptr};
  const auto value = [](int count, double* at, void* extra) {
    auto& state = *static_cast<LossCall*>(extra);
    try {
      if (!state.failure) {
        const double result = state.loss(VectorMap(at, count), state.gradient);
        if (std::isfinite(result)) return result;
        throw Failure("The objective overflowed. Check `sigma` and `start`.");
      }
    } catch (...) {
      state.failure = std::current_exception();
    }
    state.gradient.setZero();
    return -1e300;
  };
  // lbfgsb() asks for the gradient right after the value at the same point.
  const auto gradient = [](int count, double* /*at*/, double* out, void* extra) {
    std::copy_n(static_cast<LossCall*>(extra)->gradient.data(), count, out);
  };
  std::vector<double> lowers(size, lower);
  std::vector<double> uppers(size, upper);
  std::vector<int> bounded(size);
  bounded.back() = 2;
  double least = 0;
  int status = 0;
  int evaluations = 0;
  char message[100];
  const void* memory = vmaxget();
  lbfgsb(size, 5, point.data(), lowers.data(), uppers.data(), bounded.data(), &least, value,
         gradient, &status, &call, 10, 1e-6, &evaluations, &evaluations, 12, message, 0, 1);
  vmaxset(memory);
  if (call.failure) std::rethrow_exception(call.failure);
}

// `start` and `sigma` are in the user's units.
ModeOptions read_mode_options(const Rows& data, const Rcpp::List& options) {
  const auto number = [&](const char* name) { return Rcpp::as<double>(options[name]); };
  ModeOptions parsed;
  const VectorMap ladder = map_vector(options["v0"]);
  parsed.ladder.assign(ladder.data(), ladder.data() + ladder.size());
  parsed.v1 = number("v1");
  parsed.theta = number("theta");
  parsed.sigma = number("sigma") * std::sqrt(data.freedom()) / data.response_length();
  parsed.members = static_cast<Index>(number("members"));
  parsed.start_sd = number("start_sd");
  parsed.tolerance = number("tolerance");
  parsed.most_iterations = static_cast<Index>(number("max_iterations"));
  parsed.keep_path = number("keep_path") != 0;
  const MatrixMap start = map_matrix(options["start"]);
  if (start.cols() > 0) require_size(start.rows(), data.sources(), "the start");
  parsed.start.resize(data.columns(), start.cols());
  for (Index k = 0; k < start.cols(); ++k) {
    for (Index j = 0; j < data.columns(); ++j) {
      parsed.start(j, k) =
          start(data.origin(j).source, k) * data.origin(j).length / data.response_length();
    }
  }
  return parsed;
}

Rcpp::List describe_modes(const Rows& data, const Modes& found) {
  Rcpp::List modes(size_of(found.modes));
  for (Index k = 0; k < modes.size(); ++k) {
    const Mode& mode = found.modes[k];
    Rcpp::List fields = describe_coefficients(data, mode.beta);
    fields["inclusion"] = by_source(data, mode.inclusion);
    fields["sigma"] = mode.sigma * data.response_length() / std::sqrt(data.freedom());
    fields["variance"] = mode.variance;
    modes[k] = fields;
  }
  return modes;
}

}  // namespace

// Only `columns` is returned if no term can
// vary, or if there are more than `options$most_terms`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_pick_variables(SEXP x, SEXP y, SEXP assign, SEXP covariates,
                               const Rcpp::List& options, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Rows data = read_rows(x, y, assign, covariates, context);
  const auto number = [&](const char* name) { return Rcpp::as<double>(options[name]); };
  Rcpp::List out;
  out["columns"] = describe_columns(data);
  if (data.terms().empty() || size_of(data.terms()) > number("most_terms")) return out;

  const SelectionOptions parsed{
      {number("zellner") != 0, number("scale"), number("shape_in"), number("shape_out")},
      static_cast<Index>(number("members")),
      static_cast<Index>(number("most_enumerated"))};
  const Selection selection = select_variables(data, parsed, context);
  const Posterior& posterior = selection.posterior;
  out["inclusion"] = by_source(data, posterior.inclusion);
  out["error"] = by_source(data, posterior.error);
  out["mean"] = describe_coefficients(data, posterior.mean);
  out["scales"] = from_list(selection.scales);
  out["by_level"] = from_list(posterior.by_level);
  out["draws"] = describe_draws(data, posterior.draws);
  out["models"] = describe_models(data, selection.models, posterior.draws);
  out["members"] = describe_models(data, selection.members, {});
  out["plausible"] = source_positions(data, selection.plausible);
  out["correlations"] = to_matrix(selection.correlations);
  out["log_total"] = posterior.log_total;
  out["sweeps"] = static_cast<double>(posterior.sweeps);
  out["tolerance"] = posterior.tolerance;
  out["enumerated"] = selection.enumerated;
  out["timed_out"] = context.timed_out();
  return out;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_linear_predictor(SEXP x, SEXP slopes, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Table table = map_table(x);
  require_size(map_vector(slopes).size(), table.cols(), "the coefficients");
  return to_vector(linear_predictor(table, map_vector(slopes), context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_draw_intervals(SEXP x, SEXP draw, SEXP column, SEXP value, SEXP offsets,
                                        double tail, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const SparseDraws draws{from_positions(draw, Rf_xlength(offsets), "the draws"),
                          from_positions(column, map_matrix(x).cols(), "the draws' columns"),
                          map_vector(value), map_vector(offsets)};
  require_size(size_of(draws.draws), draws.values.size(), "the draws");
  require_size(size_of(draws.columns), draws.values.size(), "the draws' columns");
  return to_matrix(draw_intervals(map_matrix(x), draws, tail, context));
}

// NPVS if `options$hessian` is 0 or more, and otherwise DREVS, of which EMVS is a case. A `v1` of 0
// is adapted to the data, and so is NPVS's `sigma`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_find_modes(SEXP x, SEXP y, SEXP assign, const Rcpp::List& options,
                           const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Rows data = read_rows(x, y, assign, Rcpp::IntegerVector(), context);
  const auto number = [&](const char* name) { return Rcpp::as<double>(options[name]); };
  Rcpp::List out;
  out["columns"] = describe_columns(data);
  if (data.terms().empty()) return out;

  ModeOptions parsed = read_mode_options(data, options);
  const bool variational = number("hessian") >= 0;
  const bool searched_start = number("searched_start") != 0;
  if (searched_start || parsed.v1 == 0 || (variational && parsed.sigma == 0)) {
    const Guess guess = guess_model(data, context);
    if (searched_start) parsed.favoured = guess.terms;
    const double widest_spike = *std::max_element(parsed.ladder.begin(), parsed.ladder.end());
    if (parsed.v1 == 0) parsed.v1 = std::max(guess.v1, 4 * widest_spike);
    if (variational && parsed.sigma == 0) parsed.sigma = guess.sigma;
  }
  const Modes found =
      variational
          ? npvs(data, parsed, static_cast<PriorForm>(static_cast<int>(number("hessian"))),
                 minimize_by_lbfgsb, context)
          : drevs(data, parsed, {number("lambda"), number("coefficient_kernel") != 0}, context);

  const PriorOptions prior{false, parsed.v1 * data.freedom(), number("shape_in"),
                           number("shape_out")};
  Rcpp::List objectives(size_of(found.rungs));
  std::vector<double> converged;
  for (const Rung& rung : found.rungs) {
    objectives[size_of(converged)] = from_list(rung.objective);
    converged.push_back(rung.converged ? 1 : 0);
  }
  out["modes"] = describe_modes(data, found);
  out["models"] = describe_models(data, score_modes(data, found.modes, prior, context), {});
  out["objectives"] = objectives;
  out["converged"] = from_list(converged);
  Vector scales(data.columns());
  for (Index j = 0; j < data.columns(); ++j)
    scales[j] = data.origin(j).length / data.response_length();
  out["scales"] = by_source(data, scales);
  out["v1"] = parsed.v1;
  out["timed_out"] = context.timed_out();
  return out;
}

// The log posterior (order 0), its gradient (1) or its Hessian (2), on x and y as they are.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_spike_slab(SEXP x, SEXP y, SEXP beta, const Rcpp::List& options, int order,
                                    const Rcpp::List& settings) {
  Context context = make_context(settings);
  const auto number = [&](const char* name) { return Rcpp::as<double>(options[name]); };
  const ContinuousPosterior posterior{
      map_matrix(x),
      map_vector(y),
      {number("v0"), number("v1"), number("theta")},
      number("sigma"),
      number("surrogate") != 0 ? PriorForm::kSurrogate : PriorForm::kExact};
  require_size(posterior.y.size(), posterior.x.rows(), "the response");
  require_size(map_vector(beta).size(), posterior.x.cols(), "the coefficients");
  if (order == 0)
    return to_matrix(Matrix::Constant(1, 1, posterior.value(map_vector(beta))).eval());
  if (order == 1) return to_matrix(posterior.gradient(map_vector(beta)));
  return to_matrix(posterior.hessian(map_vector(beta), context));
}
