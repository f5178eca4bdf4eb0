#include <exception>

#include "bind.h"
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
      table.columns.push_back(map_vector(VECTOR_ELT(x, j)).data());
    }
    return table;
  }
  const MatrixMap matrix = map_matrix(x);
  table.rows = matrix.rows();
  for (Index j = 0; j < matrix.cols(); ++j) table.columns.push_back(matrix.col(j).data());
  return table;
}

// The core numbers its own columns. R gets positions in x, and one value for each column of x.
Rcpp::IntegerVector source_positions(const Regression& data, Indices columns) {
  for (Index& column : columns) column = data.origin(column).source;
  return to_positions(columns);
}

Rcpp::NumericVector by_source(const Regression& data, const Vector& values) {
  Rcpp::NumericVector out(data.loadings().cols());
  for (Index j = 0; j < data.columns(); ++j) out[data.origin(j).source] = values[j];
  return out;
}

Rcpp::List describe_columns(const Regression& data) {
  Vector means(data.columns());
  Vector lengths(data.columns());
  for (Index j = 0; j < data.columns(); ++j) {
    means[j] = data.origin(j).mean;
    lengths[j] = data.origin(j).length;
  }
  Rcpp::List out;
  out["heads"] = source_positions(data, data.terms());
  out["means"] = by_source(data, means);
  out["lengths"] = by_source(data, lengths);
  out["loadings"] = to_matrix(data.loadings());
  return out;
}

// `visits` counts the draws that fell on each model.
Rcpp::List describe_models(const Regression& data, const std::vector<ScoredModel>& models,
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

Rcpp::List describe_draws(const Regression& data, const std::vector<Draw>& draws) {
  Indices owners;
  Indices columns;
  std::vector<double> values;
  Vector sigmas(size_of(draws));
  for (Index d = 0; d < size_of(draws); ++d) {
    owners.insert(owners.end(), draws[d].columns.size(), d);
    columns.insert(columns.end(), draws[d].columns.begin(), draws[d].columns.end());
    values.insert(values.end(), draws[d].values.begin(), draws[d].values.end());
    sigmas[d] = draws[d].sigma;
  }
  Rcpp::List out;
  out["draw"] = to_positions(owners);
  out["column"] = source_positions(data, columns);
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

// `start` is in the user's units, with the response's length divided out.
ModeOptions read_mode_options(const Regression& data, const Rcpp::List& options) {
  const auto number = [&](const char* name) { return Rcpp::as<double>(options[name]); };
  ModeOptions parsed;
  const VectorMap ladder = map_vector(options["v0"]);
  parsed.ladder.assign(ladder.data(), ladder.data() + ladder.size());
  parsed.v1 = number("v1");
  parsed.theta = number("theta");
  parsed.sigma = number("sigma");
  parsed.members = static_cast<Index>(number("members"));
  parsed.start_sd = number("start_sd");
  parsed.tolerance = number("tolerance");
  parsed.most_iterations = static_cast<Index>(number("max_iterations"));
  parsed.keep_path = number("keep_path") != 0;
  const MatrixMap start = map_matrix(options["start"]);
  parsed.start.resize(data.columns(), start.cols());
  for (Index k = 0; k < start.cols(); ++k) {
    for (Index j = 0; j < data.columns(); ++j) {
      parsed.start(j, k) = start(data.origin(j).source, k) * data.origin(j).length;
    }
  }
  return parsed;
}

Rcpp::List describe_modes(const Regression& data, const Modes& found) {
  Rcpp::List modes(size_of(found.modes));
  for (Index k = 0; k < modes.size(); ++k) {
    const Mode& mode = found.modes[k];
    Rcpp::List fields;
    fields["beta"] = by_source(data, mode.beta);
    fields["inclusion"] = by_source(data, mode.inclusion);
    fields["sigma"] = mode.sigma;
    fields["variance"] = mode.variance;
    modes[k] = fields;
  }
  return modes;
}

}  // namespace

// `assign` gives each column's term, or 0 to ignore it. Only `columns` is returned if no term can
// vary, or if there are more than `options$most_terms`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_pick_variables(SEXP x, SEXP y, SEXP assign, SEXP basis, const Rcpp::List& options,
                               const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Regression data(map_table(x), map_vector(y), from_positions(assign), map_matrix(basis),
                        context);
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
  out["mean"] = by_source(data, posterior.mean);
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
  return to_vector(linear_predictor(map_table(x), map_vector(slopes), context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_draw_intervals(SEXP x, SEXP draw, SEXP column, SEXP value, SEXP offsets,
                                        double tail, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const SparseDraws draws{from_positions(draw), from_positions(column), map_vector(value),
                          map_vector(offsets)};
  return to_matrix(draw_intervals(map_matrix(x), draws, tail, context));
}

// NPVS if `options$hessian` is 0 or more, and otherwise DREVS, of which EMVS is a case. A `v1` of 0
// is adapted to the data, and so is NPVS's `sigma`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_find_modes(SEXP x, SEXP y, SEXP assign, const Rcpp::List& options,
                           const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Regression data(map_table(x), map_vector(y), from_positions(assign), map_matrix(R_NilValue),
                        context);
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
  if (order == 0)
    return to_matrix(Matrix::Constant(1, 1, posterior.value(map_vector(beta))).eval());
  if (order == 1) return to_matrix(posterior.gradient(map_vector(beta)));
  return to_matrix(posterior.hessian(map_vector(beta), context));
}
