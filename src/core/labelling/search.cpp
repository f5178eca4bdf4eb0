#include "core/labelling/search.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/constraints/intersection.h"
#include "core/labelling/discrepancy.h"
#include "core/linalg/column_basis.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/objective/fit_error.h"

namespace detpick {
namespace {

// A direction that the sample does not span costs 1 / kRidge, where a random sample's whole error
// is about d / k.
constexpr double kRidge = 1e-4;
// Losses that differ by less than this share are ties, so that round-off decides nothing.
constexpr double kTie = 1e-5;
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

class SampleSearch {
 public:
  // `quotas` and `keep` refer to the pool's rows.
  SampleSearch(const SamplePool& pool, const FeasibleSet& feasible, const Indices& keep,
               Context& context)
      : pool_(pool),
        feasible_(feasible),
        context_(context),
        random_(context.random(1)),
        fixed_(size_of(keep)),
        k_(fixed_ + feasible.picks()),
        rows_(keep),
        terms_(stack_rows(pool.model.transpose(), pool.departures.transpose())),
        spread_(pool.noise + pool.departures.array().square().rowwise().sum().matrix()),
        error_(fit_error(pool, {})),
        discrepancy_(pool, k_, context),
        tally_(feasible) {
    const Index typical = pool.typical;
    const double random_error = (pool.model.topRows(typical).array().square().rowwise().sum() *
                                 spread_.head(typical).array())
                                    .mean() /
                                static_cast<double>(k_);
    const double random_discrepancy = discrepancy_.random_value();
    weight_ = random_discrepancy > kTie ? random_error / random_discrepancy : 0;
    start(spanning_rows());
  }

  // Sweeps until `steps` picks have been reconsidered. From a local optimum it starts again nearby.
  // True if the best sample is a local optimum among the whole pool.
  bool run(double steps) {
    if (fixed_ == k_ || k_ == size()) return true;
    Indices best;
    double best_loss = kInfinity;
    Index unchanged = 0;
    for (Index step = 0; static_cast<double>(step) < steps; ++step) {
      if (context_.out_of_time()) break;
      context_.report("Exchanging", static_cast<double>(step) / steps);
      unchanged = exchange(fixed_ + step % (k_ - fixed_)) ? 0 : unchanged + 1;
      if (unchanged < k_ - fixed_ || size() > kCandidatesInTurn) continue;
      if (loss() < best_loss * (1 - kTie)) {
        best = rows_;
        best_loss = loss();
      }
      restart_near(best);
      unchanged = 0;
    }
    const bool still_falling = loss() < best_loss * (1 - kTie);
    if (!still_falling) rows_ = best;
    load();
    return !still_falling;
  }

  const Indices& rows() const { return rows_; }
  const FitError& error() const { return error_; }
  double loss() const { return error_.loss() + weight_ * discrepancy_.value(rows_); }
  double relative_discrepancy() const {
    return weight_ > 0 ? discrepancy_.value(rows_) / discrepancy_.random_value() : 0;
  }

 private:
  Index size() const { return pool_.model.rows(); }

  // Random rows that span as much of the model as the kept rows and the quotas allow.
  Indices spanning_rows() {
    constexpr double kSpanned = 1e-7;  // of a row's length
    Matrix outside = pool_.model;
    const Matrix span =
        extend_span(Matrix(outside.cols(), 0), gather_rows(outside, rows_), kSpanned);
    if (span.cols() == outside.cols()) return {};
    multiply(product(pool_.model, span), span, outside, kSubtractTransposed);
    Vector preference = random_scores(size(), random_);
    for (Index row = 0; row < size(); ++row) {
      if (outside.row(row).norm() <= kSpanned * pool_.model.row(row).norm())
        preference[row] = -kInfinity;
    }
    for (const Index row : pool_.outliers) preference[row] -= 1;
    return independent_selection(outside, feasible_, preference, context_);
  }

  // Completes the kept rows and `preferred` with random ones.
  void start(const Indices& preferred) {
    rows_.resize(fixed_);
    Vector scores = random_scores(size(), random_);
    for (const Index row : pool_.outliers) scores[row] -= 1;
    for (const Index row : preferred) scores[row] += 2;
    for (const Index row : rows_) scores[row] = -kInfinity;
    const Indices picks = feasible_.maximize(scores).candidates;
    rows_.insert(rows_.end(), picks.begin(), picks.end());
    load();
  }

  void restart_near(const Indices& rows) {
    Indices staying(rows.begin() + fixed_, rows.end());
    random_.shuffle(staying);
    staying.resize(random_.below(size_of(staying)));
    start(staying);
  }

  void load() {
    error_ = fit_error(pool_, rows_);
    discrepancy_.assign(rows_, context_);
    tally_ = Tally(feasible_);
    for (Index at = fixed_; at < k_; ++at) tally_.add(feasible_.cell_of(rows_[at]));
  }

  // `leaving`, and some rows that may replace it.
  Indices candidates(Index leaving) {
    Vector need = discrepancy_.shortfall();
    for (const Index row : rows_) need[row] = -kInfinity;
    for (const Index row : pool_.outliers) need[row] = -kInfinity;
    if (feasible_.constrained()) {
      std::vector<char> open(feasible_.cells());
      for (int g = 0; g < feasible_.cells(); ++g)
        open[g] = static_cast<char>(tally_.can_swap(feasible_.cell_of(leaving), g));
      for (Index row = 0; row < size(); ++row) {
        if (open[feasible_.cell_of(row)] == 0) need[row] = -kInfinity;
      }
    }
    Indices rows = {leaving};
    for (Index seen = 0; seen < size() && size_of(rows) <= kCandidatesInTurn; ++seen) {
      if (need[next_] > -kInfinity) rows.push_back(next_);
      need[next_] = -kInfinity;
      next_ = (next_ + 1) % size();
    }
    for (const Index row : top_indices(need, kCandidatesByNeed)) {
      if (need[row] > -kInfinity) rows.push_back(row);
    }
    return rows;
  }

  // Replaces one pick by the best candidate. True if that is another row.
  bool exchange(Index at) {
    const Index leaving = rows_[at];
    error_.remove(pool_.model.row(leaving), pool_.departures.row(leaving), pool_.noise[leaving]);
    discrepancy_.remove(leaving);
    const Indices rows = candidates(leaving);
    const Index d = pool_.model.cols();
    Matrix terms(size_of(rows), terms_.rows());
    for (Index i = 0; i < terms.rows(); ++i) terms.row(i) = terms_.col(rows[i]);
    Vector losses = error_.losses_with(terms.leftCols(d), terms.rightCols(terms.cols() - d),
                                       gather(spread_, rows));
    for (Index i = 0; i < terms.rows(); ++i)
      losses[i] += weight_ * discrepancy_.slope() * discrepancy_.shortfall()[rows[i]];
    const double good_enough = losses.minCoeff() + kTie * error_.loss();
    Index best = 0;
    while (losses[best] > good_enough) ++best;
    const Index entering = rows_[at] = rows[best];
    error_.add(pool_.model.row(entering), pool_.departures.row(entering), pool_.noise[entering]);
    discrepancy_.add(entering);
    tally_.remove(feasible_.cell_of(leaving));
    tally_.add(feasible_.cell_of(entering));
    return entering != leaving;
  }

  const SamplePool& pool_;
  const FeasibleSet& feasible_;
  Context& context_;
  Random random_;
  Index fixed_;
  Index k_;
  Indices rows_;
  Matrix terms_;  // the pool's model and departures, one row to a column, which gathers quickly
  Vector spread_;
  FitError error_;
  Discrepancy discrepancy_;
  double weight_ = 0;  // makes the two parts equal for a random sample
  Tally tally_;
  Index next_ = 0;
};

void compare_with_random(const SamplePool& pool, const FitError& error, SampleResult& result,
                         Context& context) {
  constexpr int kSamples = 21;
  const Index k = size_of(result.rows);
  Random random = context.random(2);
  Indices rows = all_indices(std::max(pool.typical, k));
  std::vector<double> errors;
  for (int sample = 0; sample < kSamples; ++sample) {
    context.check();
    random.shuffle(rows);
    const FitError other = fit_error(pool, {rows.begin(), rows.begin() + k});
    if (is_estimable(other)) errors.push_back(other.loss());
  }
  std::sort(errors.begin(), errors.end());
  result.estimable = is_estimable(error);
  result.random_failures = 1 - static_cast<double>(errors.size()) / kSamples;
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
      for (const Index row : feasible.maximize(scores).candidates) {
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
  SampleSearch search(pool, *on_pool, kept, context);
  SampleResult result;
  const double steps = std::max(kSweeps * static_cast<double>(feasible.picks()), kFewestExchanges);
  result.local_optimum = search.run(context.effort() * steps) && size_of(pool.rows) == n;
  for (const Index row : search.rows()) result.rows.push_back(pool.rows[row]);
  result.loss = search.loss();
  result.relative_discrepancy = search.relative_discrepancy();
  result.coefficients = pool.model.cols();
  result.whole_model = pool.whole_model;
  compare_with_random(pool, search.error(), result, context);
  return result;
}

}  // namespace detpick
