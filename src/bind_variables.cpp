#include "bind_variables.h"

#include "core/variables/ld_checks.h"
#include "core/variables/prediction.h"
#include "core/variables/selection.h"

using namespace detpick;

namespace detpick::variables {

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

Rows read_rows(SEXP x, SEXP y, SEXP weights, SEXP assign, SEXP covariates, Context& context) {
  const Table table = map_table(x);
  require_size(map_vector(y).size(), table.rows, "the response");
  require_size(Rf_xlength(assign), table.cols(), "the columns' terms");
  if (!Rf_isNull(weights)) require_size(Rf_xlength(weights), table.rows, "the weights");
  return {table,
          map_vector(y),
          map_vector(weights),
          from_positions(assign),
          from_positions(covariates, table.cols(), "the covariates"),
          context};
}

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

Rcpp::List describe_coefficients(const CrossProducts& data, const Coefficients& fit) {
  Rcpp::List out;
  out["fixed"] = to_vector(fit.fixed);
  out["slopes"] = by_source(data, fit.values);
  return out;
}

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

namespace {

Rcpp::List describe_draws(const CrossProducts& data, const std::vector<Draw>& draws) {
  Indices owners;
  Indices columns;
  std::vector<double> values;
  Vector sigmas(size_of(draws));
  Matrix fixed(size_of(draws), data.fixed_spread().size());
  for (Index d = 0; d < size_of(draws); ++d) {
    const Coefficients& drawn = draws[d].coefficients;
    owners.insert(owners.end(), drawn.columns.size(), d);
    columns.insert(columns.end(), drawn.columns.begin(), drawn.columns.end());
    values.insert(values.end(), drawn.values.data(), drawn.values.data() + drawn.values.size());
    fixed.row(d) = drawn.fixed;
    sigmas[d] = draws[d].sigma;
  }
  Rcpp::List out;
  out["fixed"] = to_matrix(fixed);
  out["draw"] = to_positions(owners);
  out["column"] = to_positions(columns);
  out["value"] = from_list(values);
  out["sigma"] = to_vector(sigmas);
  return out;
}

MatrixMap map_ld(SEXP ld, Index count) {
  const MatrixMap matrix = map_matrix(ld);
  require_size(matrix.rows(), count, "the LD matrix");
  require_size(matrix.cols(), count, "the LD matrix");
  return matrix;
}

Mismatch read_mismatch(SEXP mismatch) {
  require_size(Rf_xlength(mismatch), 2, "the mismatch");
  return {map_vector(mismatch)[0], map_vector(mismatch)[1]};
}

SelectionOptions read_selection_options(const CrossProducts& data, const Rcpp::List& options) {
  const auto number = [&](const char* name) { return Rcpp::as<double>(options[name]); };
  SelectionOptions parsed{{number("zellner") != 0, number("scale"), number("shape_in"),
                           number("shape_out"), map_vector(options["odds"])},
                          static_cast<Index>(number("members")),
                          static_cast<Averaging>(static_cast<int>(number("averaging")))};
  const Rcpp::List margins = options["margins"];
  for (Index t = 0; t < margins.size(); ++t)
    parsed.prior.margins.push_back(from_positions(margins[t], margins.size(), "the margins"));
  Index terms = 0;
  for (const Index head : data.terms()) terms = std::max(terms, data.origin(head).term + 1);
  for (const Index given : {parsed.prior.odds.size(), size_of(parsed.prior.margins)}) {
    if (given > 0) require_size(std::min(given, terms), terms, "the terms' prior");
  }
  return parsed;
}

// Only `columns` is returned if no term can vary, or if there are too many to enumerate as asked.
Rcpp::List run_selection(const CrossProducts& data, const Rcpp::List& options, Context& context,
                         const std::function<Selection(const SelectionOptions&)>& select) {
  Rcpp::List out;
  out["columns"] = describe_columns(data);
  const SelectionOptions parsed = read_selection_options(data, options);
  const bool too_many =
      parsed.averaging == Averaging::kEnumerate && size_of(data.terms()) > kMostEnumerated;
  if (data.terms().empty() || too_many) return out;
  const Selection selection = select(parsed);
  const Posterior& posterior = selection.posterior;
  out["inclusion"] = by_source(data, posterior.inclusion);
  out["error"] = by_source(data, posterior.error);
  out["mean"] = describe_coefficients(data, selection.mean);
  out["scales"] = from_list(selection.scales);
  out["by_level"] = from_list(posterior.by_level);
  out["draws"] = describe_draws(data, posterior.draws);
  out["models"] = describe_models(data, selection.models, posterior.draws);
  out["members"] = describe_models(data, selection.members, {});
  out["plausible"] = source_positions(data, selection.credible.plausible);
  out["correlations"] = to_matrix(selection.credible.correlations);
  Vector first_copy(data.columns());
  for (Index j = 0; j < data.columns(); ++j)
    first_copy[j] = static_cast<double>(data.origin(selection.credible.first_copy[j]).source + 1);
  out["first_copy"] = by_source(data, first_copy);
  out["distribution"] = static_cast<int>(selection.distribution);
  out["shape"] = selection.shape;
  out["log_total"] = posterior.log_total;
  out["sweeps"] = static_cast<double>(posterior.sweeps);
  out["tolerance"] = posterior.tolerance;
  out["enumerated"] = selection.enumerated;
  out["timed_out"] = context.timed_out();
  return out;
}

}  // namespace
}  // namespace detpick::variables

// `outcome` has the `distribution`'s number, `tested`, `offset`, `weights` and `tied`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_pick_variables(SEXP x, SEXP y, const Rcpp::List& outcome, SEXP assign,
                               SEXP covariates, const Rcpp::List& options,
                               const Rcpp::List& settings) {
  Context context = make_context(settings);
  variables::Rows data =
      variables::read_rows(x, y, outcome["weights"], assign, covariates, context);
  const variables::Outcome parsed{
      static_cast<variables::Distribution>(Rcpp::as<int>(outcome["distribution"])),
      Rcpp::as<bool>(outcome["tested"]), map_vector(y), map_vector(outcome["offset"]),
      Rcpp::as<double>(outcome["tied"])};
  if (parsed.offset.size() > 0) require_size(parsed.offset.size(), data.rows(), "the offset");
  return variables::run_selection(data, options, context,
                                  [&](const variables::SelectionOptions& given) {
                                    return select_variables(data, parsed, given, context);
                                  });
}

// `errors` may be NULL. `mismatch` is the variance and the least pivot.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_pick_variants(SEXP ld, SEXP z, SEXP errors, double n, SEXP mismatch, SEXP assign,
                              SEXP covariates, const Rcpp::List& options,
                              const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Index count = Rf_xlength(z);
  require_size(Rf_xlength(assign), count, "the variants' terms");
  if (!Rf_isNull(errors)) require_size(Rf_xlength(errors), count, "the standard errors");
  variables::Summaries data(variables::map_ld(ld, count), map_vector(z), map_vector(errors), n,
                            from_positions(assign),
                            from_positions(covariates, count, "the covariates"));
  Rcpp::List out = variables::run_selection(
      data, options, context, [&](const variables::SelectionOptions& given) {
        return select_variables(data, variables::read_mismatch(mismatch), given, context);
      });
  out["inflation"] = data.inflation();
  return out;
}

// The kind, row and column of the first flaw. Kind 0 is none.
// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_find_ld_flaw(SEXP ld, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const variables::Flaw flaw =
      variables::find_flaw(variables::map_ld(ld, map_matrix(ld).rows()), context);
  return to_positions({flaw.kind - 1, flaw.row, flaw.column});
}

// A row for each variant: its position, its expected z score, and whether it looks flipped.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_find_contradictions(SEXP ld, SEXP z, SEXP mismatch, bool external,
                                             const Rcpp::List& settings) {
  Context context = make_context(settings);
  const auto found =
      variables::find_contradictions(variables::map_ld(ld, Rf_xlength(z)), map_vector(z),
                                     variables::read_mismatch(mismatch), external, context);
  Matrix out(size_of(found), 3);
  for (Index i = 0; i < out.rows(); ++i)
    out.row(i) << static_cast<double>(found[i].variant + 1), found[i].expected,
        found[i].flipped ? 1 : 0;
  return to_matrix(out);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_linear_predictor(SEXP x, SEXP slopes, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const variables::Table table = variables::map_table(x);
  require_size(map_vector(slopes).size(), table.cols(), "the coefficients");
  return to_vector(linear_predictor(table, map_vector(slopes), context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_draw_quantiles(SEXP x, const Rcpp::List& draws, SEXP errors, SEXP spreads,
                                        SEXP shares, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const variables::Table table = variables::map_table(x);
  const VectorMap intercepts = map_vector(draws["intercept"]);
  const variables::SparseDraws sparse{
      from_positions(draws["draw"], intercepts.size(), "the draws"),
      from_positions(draws["column"], table.cols(), "the draws' columns"),
      map_vector(draws["value"]),
      intercepts,
      map_vector(errors),
      map_vector(spreads)};
  require_size(size_of(sparse.draws), sparse.values.size(), "the draws");
  require_size(size_of(sparse.columns), sparse.values.size(), "the draws' columns");
  require_size(sparse.errors.size(), intercepts.size(), "the draws' errors");
  require_size(sparse.spreads.size(), table.rows, "the errors' spreads");
  return to_matrix(draw_quantiles(table, sparse, map_vector(shares), context));
}
