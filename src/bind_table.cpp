// Passes over the columns of a data frame.

#include <utility>

#include "bind.h"
#include "core/runtime/failure.h"

namespace detpick {
namespace {

struct Variable {
  MatrixMap table;
  const int* codes;  // each row's level, counted from one, or null
};

Variable read_variable(SEXP table, SEXP codes, Index rows) {
  Variable variable{map_matrix(table), nullptr};
  if (Rf_isNull(codes)) {
    require_size(variable.table.rows(), rows, "a column");
    return variable;
  }
  require_size(TYPEOF(codes) == INTSXP ? Rf_xlength(codes) : 0, rows, "a factor");
  variable.codes = INTEGER_RO(codes);
  const Eigen::Map<const Eigen::ArrayXi> all(variable.codes, rows);
  if (rows > 0 && (all.minCoeff() < 1 || all.maxCoeff() > variable.table.rows())) {
    throw Failure("A factor has a code that is none of its levels.");
  }
  return variable;
}

// Multiplies `out` by one column of a variable, or sets it to that column if it is the `first`.
void multiply(const Variable& variable, Index column, bool first, Eigen::Ref<Vector> out) {
  const auto values = variable.table.col(column);
  if (variable.codes != nullptr) {
    for (Index i = 0; i < out.size(); ++i) {
      out[i] = (first ? 1 : out[i]) * values[variable.codes[i] - 1];
    }
  } else if (first) {
    out = values;
  } else {
    out.array() *= values.array();
  }
}

}  // namespace
}  // namespace detpick

using namespace detpick;

// For each column, whether it is of type double and finite throughout.
// [[Rcpp::export(rng = false)]]
Rcpp::LogicalVector core_finite_columns(const Rcpp::List& columns) {
  Rcpp::LogicalVector finite(columns.size());
  for (Index j = 0; j < columns.size(); ++j) {
    const SEXP column = columns[j];
    if (TYPEOF(column) != REALSXP || Rf_inherits(column, "integer64")) continue;
    // Zero times a value is zero, unless the value is infinite or not a number.
    finite[j] = (0.0 * map_vector(column)).sum() == 0;
  }
  return finite;
}

// The model matrix. A term's columns are all products of one column from each of its `tables`, the
// first varying fastest. A table has a row for each of the matrix's, or for each level if it has
// `codes`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_model_matrix(const Rcpp::List& tables, const Rcpp::List& codes,
                                      const Rcpp::List& terms, int rows,
                                      const Rcpp::CharacterVector& names,
                                      const Rcpp::List& settings) {
  Context context = make_context(settings);
  require_size(codes.size(), tables.size(), "the factors' codes");
  std::vector<Variable> variables;
  for (Index j = 0; j < tables.size(); ++j) {
    variables.push_back(read_variable(tables[j], codes[j], rows));
  }
  std::vector<Indices> members;
  std::vector<std::pair<Index, Index>> columns;  // a term, and a position among its columns
  for (const SEXP term : terms) {
    members.push_back(from_positions(term, size_of(variables), "a term"));
    Index width = 1;
    for (const Index j : members.back()) width *= variables[j].table.cols();
    for (Index at = 0; at < width; ++at) columns.emplace_back(size_of(members) - 1, at);
  }
  require_size(size_of(columns), names.size(), "a row of the model matrix");
  Rcpp::NumericMatrix encoded(Rcpp::no_init(rows, static_cast<int>(names.size())));
  Eigen::Map<Matrix> out(encoded.begin(), rows, names.size());
  const auto fill = [&](Index column, int /*worker*/) {
    context.check();
    auto [term, at] = columns[column];
    if (members[term].empty()) out.col(column).setOnes();
    bool first = true;
    for (const Index j : members[term]) {
      const Index width = variables[j].table.cols();
      multiply(variables[j], at % width, std::exchange(first, false), out.col(column));
      at /= width;
    }
  };
  constexpr Index kWorthThreads = 1'000'000;  // entries
  if (out.size() >= kWorthThreads) {
    context.parallel_for(out.cols(), fill);
  } else {
    for (Index column = 0; column < out.cols(); ++column) fill(column, 0);
  }
  encoded.attr("dimnames") = Rcpp::List::create(R_NilValue, names);
  return encoded;
}
