#include "core/labelling/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/constraints/intersection.h"
#include "core/constraints/selection.h"
#include "core/labelling/discrepancy.h"
#include "core/linalg/column_basis.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/objective/fit_error.h"
#include "core/solvers/subset_search.h"

namespace detpick {
namespace {

// A direction that the sample does not span costs 1 / kRidge, where a random sample's whole error
// is about d / k.
constexpr double kRidge = 1e-4;
// Each exchange weighs the rows where the sample is thinnest, and the next others of the pool. Four
// times as many did no better.
constexpr Index kCandidatesByNeed = 30;
constexpr Index kCandidatesInTurn = 100;
// The length of the search at effort 1, in exchanges per pick and in all.
constexpr double kSweeps = 3;
constexpr double kFewestExchanges = 500;
// Under quotas the pool holds this many selections that meet them and share as few rows as they
// can.
constexpr int kSelectionsInPool = 8;

FitError fit_error(const SamplePool& pool, const Indices& rows) {
  return {gather_rows(pool.model, rows),
          gather_rows(pool.departures, rows),
          gather(pool.noise, rows),
          {kRidge, kRidge, 0}};
}

bool is_estimable(const FitError& error) { return error.inverse().trace() < 0.9 / kRidge; }

Vector random_scores(Index count, Random& random) {
  Vector scores(count);
  for (Index i = 0; i < count; ++i) scores[i] = random.uniform();
  return scores;
}

class SampleLoss final : public SubsetLoss {
 public:
  SampleLoss(const SamplePool& pool, Index k, Context& context)
      : pool_(pool),
        context_(context),
        terms_(stack_rows(pool.model.transpose(), pool.departures.transpose())),
        spread_(pool.noise + pool.departures.array().square().rowwise().sum().matrix()),
        error_(fit_error(pool, {})),
        discrepancy_(pool, k, context) {
    const Eigen::ArrayXd leverages =
        pool.model.topRows(pool.typical).array().square().rowwise().sum();
    const double random_error =
        (leverages * spread_.head(pool.typical).array()).mean() / static_cast<double>(k);
    const double random_discrepancy = discrepancy_.random_value();
    weight_ =
        random_discrepancy * static_cast<double>(k) > kTie ? random_error / random_discrepancy : 0;
  }

  Index candidates() const override { return spread_.size(); }
  bool is_exhaustive() const override { return candidates() <= kCandidatesInTurn; }

  void assign(const Indices& rows) override {
    error_ = fit_error(pool_, rows);
    discrepancy_.assign(rows, context_);
  }

  void add(Index row) override {
    error_.add(pool_.model.row(row), pool_.departures.row(row), pool_.noise[row]);
    discrepancy_.add(row);
  }

  void remove(Index row) override {
    error_.remove(pool_.model.row(row), pool_.departures.row(row), pool_.noise[row]);
    discrepancy_.remove(row);
  }

  double value(const Indices& rows) override {
    return error_.loss() + weight_ * discrepancy_.value(rows);
  }

  Index best_addition(const std::vector<char>& open, Index incumbent) override {
    const Indices rows = worth_weighing(open, incumbent);
    if (rows.empty()) return -1;
    const Index d = pool_.model.cols();
    Matrix terms(size_of(rows), terms_.rows());
    for (Index i = 0; i < terms.rows(); ++i) terms.row(i) = terms_.col(rows[i]);
    Vector losses = error_.losses_with(terms.leftCols(d), terms.rightCols(terms.cols() - d),
                                       gather(spread_, rows));
    const double tie = kTie * std::min(std::abs(losses.minCoeff()), 1.0) / static_cast<double>(d);
    for (Index i = 0; i < terms.rows(); ++i)
      losses[i] += weight_ * discrepancy_.slope() * discrepancy_.shortfall()[rows[i]];
    const double good_enough = losses.minCoeff() + tie;
    Index best = 0;
    while (losses[best] > good_enough) ++best;
    return rows[best];
  }

  const FitError& error() const { return error_; }
  double relative_discrepancy(const Indices& rows) const {
    return weight_ > 0 ? discrepancy_.value(rows) / discrepancy_.random_value() : 0;
  }

 private:
  Indices worth_weighing(const std::vector<char>& open, Index incumbent) {
    Vector need = discrepancy_.shortfall();
    for (Index row = 0; row < need.size(); ++row) {
      if (open[row] == 0) need[row] = -kInfinity;
    }
    Indices rows(incumbent >= 0 ? 1 : 0, incumbent);
    for (Index seen = 0; seen < need.size() && size_of(rows) <= kCandidatesInTurn; ++seen) {
      if (open[next_] != 0) rows.push_back(next_);
      need[next_] = -kInfinity;
      next_ = next_ + 1 < need.size() ? next_ + 1 : 0;
    }
    for (const Index row : top_indices(need, kCandidatesByNeed)) {
      if (need[row] > -kInfinity) rows.push_back(row);
    }
    return rows;
  }

  const SamplePool& pool_;
  Context& context_;
  Matrix terms_;  // the pool's model and departures, one row to a column, which gathers quickly
  Vector spread_;
  FitError error_;
  Discrepancy discrepancy_;
  double weight_ = 0;  // makes the two parts equal for a random sample
  Index next_ = 0;
};

// Random rows that span as much of the model as the kept rows and the quotas allow.
Indices spanning_rows(const SamplePool& pool, const FeasibleSet& feasible, const Indices& keep,
                      Context& context) {
  constexpr double kSpanned = 1e-7;  // of a row's length
  Matrix outside = pool.model;
  const Matrix span = extend_span(Matrix(outside.cols(), 0), gather_rows(outside, keep), kSpanned);
  if (span.cols() == outside.cols()) return {};
  multiply(product(pool.model, span), span, outside, kSubtractTransposed);
  Random random = context.random(4);
  Vector preference = random_scores(outside.rows(), random);
  for (Index row = 0; row < outside.rows(); ++row) {
    if (outside.row(row).norm() <= kSpanned * pool.model.row(row).norm())
      preference[row] = -kInfinity;
  }
  for (const Index row : pool.outliers) preference[row] -= 1;
  return independent_selection(outside, feasible, preference, context);
}

void compare_with_random(const SamplePool& pool, const FitError& error, SampleResult& result,
                         Context& context) {
  constexpr int kSamples = 21;
  const Index k = size_of(result.rows);
  Random random = context.random(2);
  Indices rows = all_indices(std::max(pool.typical, k));
  std::vector<double> errors;
  int drawn = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    if (context.out_of_time() && sample >= 3) break;
    ++drawn;
    random.shuffle(rows);
    const FitError other = fit_error(pool, {rows.begin(), rows.begin() + k});
    if (is_estimable(other)) errors.push_back(other.loss());
  }
  std::sort(errors.begin(), errors.end());
  result.estimable = is_estimable(error);
  result.random_failures = 1 - static_cast<double>(errors.size()) / drawn;
  result.relative_error =
      result.estimable && !errors.empty() ? error.loss() / errors[errors.size() / 2] : std::nan("");
}

}  // namespace

SampleResult pick_sample(const SampleTable& table, const FeasibleSet& feasible, const Indices& keep,
                         Context& context) {
  const Index n = table.x.rows();
  const Index k = size_of(keep) + feasible.picks();
  Indices extra = keep;
  if (feasible.constrained() || !keep.empty()) {
    // Small groups get rows to choose from, and all of them enough to meet the quotas.
    Random random = context.random(3);
    Vector scores = random_scores(n, random);
    for (Index i = 0; i < std::min(size_of(table.typical), sample_pool_size(k)); ++i)
      scores[table.typical[i]] += 1;
    for (const Index row : keep) scores[row] = -kInfinity;
    for (int round = 0; round < kSelectionsInPool; ++round) {
      for (const Index row : best_selection(feasible, scores, context)) {
        extra.push_back(row);
        scores[row] -= 2;
      }
    }
  }
  const SamplePool pool = sample_pool(table, k, extra, context);
  Indices position(n);
  for (Index i = 0; i < size_of(pool.rows); ++i) position[pool.rows[i]] = i;
  Indices kept = keep;
  for (Index& row : kept) row = position[row];

  const auto on_pool = feasible.subset(pool.rows);
  SampleLoss loss(pool, k, context);
  SubsetSearch search(loss, *on_pool, kept, pool.outliers, context);
  search.start(spanning_rows(pool, *on_pool, kept, context));
  SampleResult result;
  const double steps = std::max(kSweeps * static_cast<double>(feasible.picks()), kFewestExchanges);
  result.local_optimum = search.run(context.effort() * steps) && size_of(pool.rows) == n;
  for (const Index row : search.picks()) result.rows.push_back(pool.rows[row]);
  result.loss = loss.value(search.picks());
  result.relative_discrepancy = loss.relative_discrepancy(search.picks());
  result.coefficients = pool.model.cols();
  result.whole_model = pool.whole_model;
  compare_with_random(pool, loss.error(), result, context);
  return result;
}

}  // namespace detpick
