#include "bind.h"
#include "core/region/aberration.h"
#include "core/region/coordinate_exchange.h"
#include "core/region/polynomial_maximum.h"
#include "core/runtime/failure.h"

namespace detpick {
namespace {

void require_region(bool holds) {
  if (!holds) throw Failure("The core was given a region whose parts do not agree.");
}

// R has a point in each row, with levels that count from one. Zero stands for no level.
LatticePoints from_level_rows(SEXP given, const Lattice& lattice, bool complete = true) {
  const Rcpp::IntegerMatrix levels(given);
  require_size(levels.ncol(), lattice.size(), "A table of levels");
  LatticePoints points(lattice.size(), levels.nrow());
  for (Index f = 0; f < lattice.size(); ++f) {
    for (Index i = 0; i < points.cols(); ++i) {
      require_region(levels(i, f) >= (complete ? 1 : 0) &&
                     levels(i, f) <= lattice.factors[f].levels);
      points(f, i) = levels(i, f) - 1;
    }
  }
  return points;
}

Rcpp::IntegerMatrix to_level_rows(const LatticePoints& points) {
  Rcpp::IntegerMatrix levels(points.cols(), points.rows());
  Eigen::Map<LatticePoints>(levels.begin(), points.cols(), points.rows()) =
      points.transpose().array() + 1;
  return levels;
}

std::vector<int> from_levels(SEXP given, Index count) {
  const Indices levels = from_positions(given, count, "A level");
  return {levels.begin(), levels.end()};
}

Lookup from_lookup(const Rcpp::List& given, const std::vector<Lattice::Factor>& factors) {
  Lookup lookup{from_positions(given["factors"], size_of(factors), "A lookup's factor"),
                {},
                map_vector(given["values"])};
  Index cells = 1;
  for (const Index f : lookup.factors) {
    lookup.strides.push_back(cells);
    cells *= factors[f].levels;
  }
  require_size(lookup.values.size(), cells, "A lookup");
  return lookup;
}

Condition from_condition(const Rcpp::List& given, const std::vector<Lattice::Factor>& factors) {
  using Operation = Condition::Operation;
  Condition condition;
  Index depth = 0, lookups = 0;
  for (const Index code :
       from_positions(given["program"], static_cast<Index>(Operation::either) + 1, "A program")) {
    const auto operation = static_cast<Operation>(code);
    const bool unary = operation == Operation::absolute || operation == Operation::root;
    lookups += operation == Operation::lookup ? 1 : 0;
    depth += operation == Operation::lookup ? 1 : unary ? 0 : -1;
    require_region(depth >= 1 && depth <= Condition::kDeepest);
    condition.program.push_back(operation);
  }
  for (const SEXP lookup : Rcpp::List(given["lookups"])) {
    condition.lookups.push_back(from_lookup(lookup, factors));
  }
  require_region(depth == 1 && lookups == size_of(condition.lookups));
  return condition;
}

Lattice from_lattice(const Rcpp::List& given) {
  const Rcpp::IntegerVector sizes = given["sizes"], grains = given["grains"];
  const Rcpp::LogicalVector ordered = given["ordered"];
  const Rcpp::List coarse = given["coarse"];
  for (const Index size : {grains.size(), ordered.size(), coarse.size()}) {
    require_size(size, sizes.size(), "The factors");
  }
  std::vector<Lattice::Factor> factors;
  for (Index f = 0; f < sizes.size(); ++f) {
    factors.push_back({sizes[f], ordered[f] != 0, grains[f], from_levels(coarse[f], sizes[f])});
    require_region(!factors.back().coarse.empty());
  }
  std::vector<Condition> conditions;
  for (const SEXP condition : Rcpp::List(given["conditions"])) {
    conditions.push_back(from_condition(condition, factors));
  }
  Lattice lattice(std::move(factors), std::move(conditions), Rcpp::as<int>(given["total"]));
  require_region(lattice.components.size() != 1);
  return lattice;
}

TabulatedModel from_tabulated(SEXP model, const Lattice& lattice) {
  if (Rf_isNull(model)) return {};
  const Rcpp::List given(model), listed = given["tables"];
  const Rcpp::IntegerMatrix function_of = given["function_of"];
  const VectorMap scale = map_vector(given["scale"]);
  require_size(listed.size(), lattice.size(), "The model's tables");
  require_size(function_of.ncol(), lattice.size(), "The model's factors");
  require_size(function_of.nrow(), scale.size(), "The model's columns");
  const Eigen::Map<const Eigen::MatrixXi> functions(function_of.begin(), scale.size(),
                                                    lattice.size());
  std::vector<Matrix> tables;
  for (Index f = 0; f < lattice.size(); ++f) {
    tables.emplace_back(map_matrix(listed[f]));
    require_size(tables[f].rows(), lattice.factors[f].levels, "A factor's table");
    require_region((functions.col(f).array() <= tables[f].cols()).all());
  }
  return {std::move(tables), functions, scale};
}

WorkingWeight from_working_weight(SEXP weight, Index columns) {
  if (Rf_isNull(weight)) return {};
  const Rcpp::List given(weight);
  WorkingWeight out{map_vector(given["coefficients"]), Rcpp::as<double>(given["low"]),
                    Rcpp::as<double>(given["high"]), map_vector(given["values"])};
  require_size(out.coefficients.size(), columns, "The coefficients");
  require_region(out.values.size() > 1 && out.low < out.high);
  return out;
}

LevelQuotas from_level_quotas(SEXP quotas, const Lattice& lattice) {
  if (Rf_isNull(quotas)) return {};
  const Rcpp::List given(quotas);
  const Rcpp::IntegerVector lower = given["lower"], upper = given["upper"];
  require_size(upper.size(), lower.size(), "The quotas");
  LevelQuotas out{from_lookup(given["cell"], lattice.factors),
                  {},
                  {lower.begin(), lower.end()},
                  {upper.begin(), upper.end()}};
  for (const SEXP groups : Rcpp::List(given["groups"])) {
    out.groups_of_cell.push_back(from_positions(groups, lower.size(), "A quota's group"));
  }
  require_region(out.cell.values.minCoeff() >= 0 &&
                 out.cell.values.maxCoeff() < size_of(out.groups_of_cell));
  return out;
}

RegionProblem from_region_problem(const Rcpp::List& given) {
  const Lattice lattice = from_lattice(given["lattice"]);
  const TabulatedModel model = from_tabulated(given["model"], lattice);
  const TabulatedModel potential = from_tabulated(given["potential"], lattice);
  RegionProblem problem{
      lattice,
      model,
      potential,
      from_working_weight(given["weight"], model.columns()),
      {map_matrix(given["fixed"]), map_matrix(given["typical"]), map_matrix(given["targets"]),
       Rcpp::as<double>(given["parameters"]), potential.columns(),
       Rcpp::as<double>(given["ceiling"]), map_matrix(given["fixed_cross"])},
      {},
      from_level_quotas(given["quotas"], lattice),
      map_vector(given["copies"]),
      from_level_rows(given["locked"], lattice, false),
      from_positions(given["scope"]),
      from_level_rows(given["pool"], lattice),
      {}};
  Index columns = model.columns();
  for (const SEXP each : Rcpp::List(given["strata"])) {
    const Rcpp::List stratum(each);
    problem.strata.push_back({{}, from_positions(stratum["factors"], lattice.size(), "A factor")});
    for (const SEXP unit : Rcpp::List(stratum["units"])) {
      problem.strata.back().units.push_back(from_positions(unit, problem.runs(), "A run"));
      require_region(Rf_length(unit) > 0);
      ++columns;
    }
  }
  for (const SEXP mirror : Rcpp::List(given["mirrors"])) {
    require_region(size_of(problem.mirrors) < lattice.size());
    const int levels = lattice.factors[problem.mirrors.size()].levels;
    problem.mirrors.push_back(from_levels(mirror, levels));
    require_size(size_of(problem.mirrors.back()), levels, "A factor's mirror");
  }
  const RegionCriterion& criterion = problem.criterion;
  require_size(criterion.fixed.rows(), columns, "The fixed information");
  require_size(criterion.typical.rows(), columns, "The typical information");
  require_size(criterion.fixed.size() + criterion.typical.size(), 2 * columns * columns,
               "The information");
  if (criterion.targets.size() > 0 || criterion.potential > 0) {
    require_size(criterion.targets.rows(), columns, "The targets");
    require_size(criterion.targets.cols(), columns, "The targets");
  }
  if (problem.distinct()) require_size(size_of(problem.scope), problem.runs(), "The scopes");
  if (criterion.potential > 0) {
    require_size(criterion.fixed_cross.rows(), criterion.potential, "The fixed cross product");
    require_size(criterion.fixed_cross.cols(), columns, "The fixed cross product");
  }
  require_size(problem.locked.cols(), problem.runs(), "The locked levels");
  require_region(problem.pool.cols() > 0 && model.columns() > 0 &&
                 (problem.mirrors.empty() || size_of(problem.mirrors) == lattice.size()));
  return problem;
}

}  // namespace
}  // namespace detpick

using namespace detpick;

// [[Rcpp::export(rng = false)]]
Rcpp::List core_coordinate_exchange(const Rcpp::List& search, const Rcpp::List& starts, double goal,
                                    const Rcpp::List& settings) {
  Context context = make_context(settings);
  const RegionProblem problem = from_region_problem(search);
  std::vector<LatticePoints> given;
  for (const SEXP start : starts) {
    given.push_back(from_level_rows(start, problem.lattice));
    require_size(given.back().cols(), problem.runs(), "A starting design");
  }
  const std::vector<AnnealingResult> best = coordinate_exchange(problem, given, goal, context);
  Rcpp::List designs(best.size());
  for (Index i = 0; i < size_of(best); ++i) designs[i] = to_level_rows(best[i].points);
  return Rcpp::List::create(Rcpp::Named("designs") = designs,
                            Rcpp::Named("loss") = best.empty() ? kInfinity : best[0].loss,
                            Rcpp::Named("timed_out") = context.timed_out());
}

// [[Rcpp::export(rng = false)]]
Rcpp::IntegerMatrix core_walk_region(const Rcpp::List& lattice, int count,
                                     const Rcpp::List& settings) {
  Context context = make_context(settings);
  return to_level_rows(walk_region(from_lattice(lattice), std::max(count, 0), context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_least_aberration(const Rcpp::IntegerMatrix& array,
                                          const Rcpp::IntegerVector& levels,
                                          const Rcpp::List& settings) {
  Context context = make_context(settings);
  require_region(array.nrow() > 0);
  return to_positions(
      least_aberration(Eigen::Map<const Eigen::MatrixXi>(array.begin(), array.nrow(), array.ncol()),
                       {levels.begin(), levels.end()}, context));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_maximize_polynomials(const Rcpp::List& patches, const Rcpp::IntegerVector& degrees,
                                     double floor, double tolerance, double work,
                                     const Rcpp::List& settings) {
  Context context = make_context(settings);
  Index size = 1;
  for (const int degree : degrees) size *= std::max(degree + 1, 0);
  require_region(degrees.size() > 0 && size > 0);
  std::vector<BernsteinPatch> given;
  for (const SEXP patch : patches) {
    given.emplace_back(map_matrix(patch));
    require_size(given.back().rows(), size, "A polynomial");
    require_region(given.back().cols() > 0);
  }
  const PolynomialMaximum found = maximize_polynomials(
      std::move(given), {degrees.begin(), degrees.end()}, floor, tolerance, work, context);
  return Rcpp::List::create(Rcpp::Named("bound") = found.bound,
                            Rcpp::Named("attained") = found.attained,
                            Rcpp::Named("patches") = to_positions(found.patches),
                            Rcpp::Named("points") = to_matrix(found.points.transpose()));
}
