#include <exception>

#include "bind_variables.h"
#include "core/linalg/tall.h"
#include "core/runtime/failure.h"
#include "core/variables/modes.h"

// After Eigen, whose names its BLAS declarations would otherwise precede.
#include <R_ext/Applic.h>

using namespace detpick;

namespace detpick::variables {
namespace {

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
    Rcpp::List fields = describe_coefficients(
        data, data.in_user_units({Vector::Zero(1), all_indices(data.columns()), mode.beta}));
    fields["inclusion"] = by_source(data, mode.inclusion);
    fields["sigma"] = mode.sigma * data.response_length() / std::sqrt(data.freedom());
    fields["variance"] = mode.variance;
    modes[k] = fields;
  }
  return modes;
}

}  // namespace
}  // namespace detpick::variables

// NPVS if `options$hessian` is 0 or more, and otherwise DREVS, of which EMVS is a case. A `v1` of 0
// is adapted to the data, and so is NPVS's `sigma`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_find_modes(SEXP x, SEXP y, SEXP assign, const Rcpp::List& options,
                           const Rcpp::List& settings) {
  Context context = make_context(settings);
  const variables::Rows data =
      variables::read_rows(x, y, R_NilValue, assign, Rcpp::IntegerVector(), context);
  const auto number = [&](const char* name) { return Rcpp::as<double>(options[name]); };
  Rcpp::List out;
  out["columns"] = variables::describe_columns(data);
  if (data.terms().empty()) return out;

  variables::ModeOptions parsed = variables::read_mode_options(data, options);
  const bool variational = number("hessian") >= 0;
  const bool searched_start = number("searched_start") != 0;
  if (searched_start || parsed.v1 == 0 || (variational && parsed.sigma == 0)) {
    const variables::Guess guess = guess_model(data, context);
    if (searched_start) parsed.favoured = guess.terms;
    const double widest_spike = *std::max_element(parsed.ladder.begin(), parsed.ladder.end());
    if (parsed.v1 == 0) parsed.v1 = std::max(guess.v1, 4 * widest_spike);
    if (variational && parsed.sigma == 0) parsed.sigma = guess.sigma;
  }
  const variables::Modes found =
      variational
          ? npvs(data, parsed,
                 static_cast<variables::PriorForm>(static_cast<int>(number("hessian"))),
                 variables::minimize_by_lbfgsb, context)
          : drevs(data, parsed, {number("lambda"), number("coefficient_kernel") != 0}, context);

  const variables::PriorOptions prior{false, parsed.v1 * data.freedom(), number("shape_in"),
                                      number("shape_out")};
  Rcpp::List objectives(size_of(found.rungs));
  std::vector<double> converged;
  for (const variables::Rung& rung : found.rungs) {
    objectives[size_of(converged)] = variables::from_list(rung.objective);
    converged.push_back(rung.converged ? 1 : 0);
  }
  out["modes"] = variables::describe_modes(data, found);
  out["models"] =
      variables::describe_models(data, score_modes(data, found.modes, prior, context), {});
  out["objectives"] = objectives;
  out["converged"] = variables::from_list(converged);
  Vector scales(data.columns());
  for (Index j = 0; j < data.columns(); ++j)
    scales[j] = data.origin(j).length / data.response_length();
  out["scales"] = variables::by_source(data, scales);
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
  const variables::ContinuousPosterior posterior{
      map_matrix(x),
      map_vector(y),
      {number("v0"), number("v1"), number("theta")},
      number("sigma"),
      number("surrogate") != 0 ? variables::PriorForm::kSurrogate : variables::PriorForm::kExact};
  require_size(posterior.y.size(), posterior.x.rows(), "the response");
  require_size(map_vector(beta).size(), posterior.x.cols(), "the coefficients");
  if (order == 0)
    return to_matrix(Matrix::Constant(1, 1, posterior.value(map_vector(beta))).eval());
  if (order == 1) return to_matrix(posterior.gradient(map_vector(beta)));
  return to_matrix(posterior.hessian(map_vector(beta), context));
}
