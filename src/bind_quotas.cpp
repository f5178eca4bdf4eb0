#include "bind_quotas.h"

#include <algorithm>

#include "core/constraints/intersection.h"
#include "core/constraints/linear_limits.h"
#include "core/constraints/selection.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

std::vector<int> to_codes(SEXP positions, Index size, Index count, const char* what) {
  const Indices indices = from_positions(positions, count, what);
  require_size(size_of(indices), size, what);
  return {indices.begin(), indices.end()};
}

// `fields` is the list from R's linear_limits().
LinearLimits::Terms from_terms(const Rcpp::List& fields) {
  const Rcpp::IntegerMatrix member = fields["member"];
  const VectorMap lower = map_vector(fields["lower"]);
  const VectorMap upper = map_vector(fields["upper"]);
  require_size(upper.size(), lower.size(), "the quotas' upper bounds");
  LinearLimits::Terms terms;
  for (Index g = 0; g < lower.size(); ++g) terms.groups.push_back({0, lower[g], upper[g]});
  terms.groups_of.resize(member.nrow());
  for (int quota = 0; quota < member.ncol(); ++quota) {
    for (int c = 0; c < member.nrow(); ++c) {
      if (member(c, quota) == NA_INTEGER) continue;
      terms.groups.at(member(c, quota) - 1).quota = quota;
      terms.groups_of[c].push_back(member(c, quota) - 1);
    }
  }
  terms.cost = map_vector(fields["cost"]);
  terms.supply = map_vector(fields["supply"]);
  require_size(terms.supply.size(), terms.cost.size(), "the cells' supplies");
  terms.combination = to_codes(fields["combination"], terms.cost.size(), member.nrow(), "cells");
  terms.budget = Rcpp::as<double>(fields["money"]);
  return terms;
}

// The idle run costs nothing, and is in a group of its own. One of the picks must be idle, so that
// it is among a search's candidates whenever the relaxed design's are.
std::shared_ptr<LinearLimits> linear_limits(LinearLimits::Terms terms, Index picks, bool free,
                                            std::vector<int> cells) {
  if (free) {
    const Index idle = terms.cost.size();
    int quota = 0;
    for (const auto& group : terms.groups) quota = std::max(quota, group.quota + 1);
    terms.combination.push_back(static_cast<int>(terms.groups_of.size()));
    terms.groups_of.push_back({static_cast<int>(terms.groups.size())});
    terms.groups.push_back({quota, 1, kInfinity});
    terms.cost.conservativeResizeLike(Vector::Zero(idle + 1));
    terms.supply.conservativeResizeLike(Vector::Constant(idle + 1, static_cast<double>(++picks)));
    cells.push_back(static_cast<int>(idle));
  }
  return std::make_shared<LinearLimits>(picks, std::move(terms), std::move(cells));
}

}  // namespace

Quotas from_quota_tree(SEXP tree, Index picks) {
  if (Rf_isNull(tree)) return Quotas(picks);
  const Rcpp::List fields(tree);
  const Rcpp::IntegerVector parent = fields["parent"];
  const Rcpp::IntegerVector lower = fields["lower"];
  const Rcpp::IntegerVector upper = fields["upper"];
  require_size(lower.size(), parent.size(), "the quotas' lower bounds");
  require_size(upper.size(), parent.size(), "the quotas' upper bounds");
  std::vector<Quotas::Group> groups(parent.size());
  for (Index g = 0; g < parent.size(); ++g) groups[g] = {parent[g] - 1, lower[g], upper[g]};
  auto leaves = Rcpp::as<std::vector<int>>(fields["leaf"]);
  for (int& leaf : leaves) --leaf;
  return {groups, std::move(leaves)};
}

std::shared_ptr<FeasibleSet> from_limits(SEXP limits, Index picks, Index rows, bool replace) {
  const Rcpp::List fields = Rf_isNull(limits) ? Rcpp::List() : Rcpp::List(limits);
  const bool linear = fields.containsElementNamed("member");
  const bool free = linear && Rcpp::as<bool>(fields["free"]);
  std::shared_ptr<FeasibleSet> feasible;
  if (linear) {
    std::vector<int> cells = to_codes(fields["leaf"], rows, Rf_xlength(fields["cost"]), "quotas");
    feasible = linear_limits(from_terms(fields), picks, free, std::move(cells));
  } else {
    if (!Rf_isNull(limits)) require_size(Rf_xlength(fields["leaf"]), rows, "quotas");
    feasible = from_quota_tree(limits, picks).clone();
  }
  if (replace || free) feasible->limits.uses = std::max<Index>(feasible->picks(), 1);
  if (free) {
    feasible->limits.upper.assign(rows, replace ? picks : 1);
    feasible->limits.upper.push_back(picks + 1);
  }
  return feasible;
}

}  // namespace detpick

using namespace detpick;

// Whether the limits can be met, judged on the cells alone. `least_cost` is a bound on the cost of
// the picks, and infinite if even weights cannot meet the limits: `conflict` then holds the groups
// that prove it.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_check_limits(const Rcpp::List& fields, int picks, bool whole,
                             const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Indices cells = all_indices(Rf_xlength(fields["cost"]));
  const bool free = Rcpp::as<bool>(fields["free"]);
  const auto feasible =
      linear_limits(from_terms(fields), picks, free, {cells.begin(), cells.end()});
  const Index size = size_of(cells) + (free ? 1 : 0);
  const Vector supply = feasible->terms().supply.head(size).cwiseMin(feasible->picks());
  feasible->limits = {feasible->picks(), {}, {supply.data(), supply.data() + size}};
  const Vector saving = -feasible->terms().cost.head(size);
  const LinearLimits::Solution cheapest = feasible->solve(saving);
  WholePicks met{{}, cheapest.value > -kInfinity, cheapest.value == -kInfinity};
  if (whole && met.found) met = find_selection(*feasible, saving, context);
  return Rcpp::List::create(Rcpp::Named("found") = met.found,
                            Rcpp::Named("impossible") = met.impossible,
                            Rcpp::Named("least_cost") = -cheapest.value,
                            Rcpp::Named("conflict") = to_positions(cheapest.conflict));
}

// A largest set of independent rows of x, taking those of high preference first.
// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_independent_rows(SEXP x, SEXP preference, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const MatrixMap rows = map_matrix(x);
  require_size(Rf_xlength(preference), rows.rows(), "preference");
  const Quotas any(std::min(rows.rows(), rows.cols()));
  return to_positions(independent_selection(rows, any, map_vector(preference), context));
}

// The two selections that the quota matroid gives, for comparison with enumeration.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_quota_selections(SEXP x, SEXP tree, int picks, SEXP scores,
                                 const Rcpp::List& settings) {
  Context context = make_context(settings);
  const Quotas quotas = from_quota_tree(tree, picks);
  Rcpp::List out;
  out["best"] = to_positions(quotas.maximize(map_vector(scores)).candidates);
  out["independent"] =
      to_positions(independent_selection(map_matrix(x), quotas, map_vector(scores), context));
  return out;
}
