// Runs the chains side by side, draws their working sets, and decides when they agree.

#include <algorithm>
#include <cmath>

#include "core/linalg/tall.h"
#include "core/variables/chain.h"
#include "core/variables/laplace.h"
#include "core/variables/posterior.h"

namespace detpick::variables {
namespace {

constexpr Index kChains = 10;
constexpr Index kLeastSweeps = 50;
constexpr Index kWarmSweeps = 8;  // in each of two epochs
constexpr double kAlwaysDrawn = 0.005;
constexpr double kSettled = 0.995;

class Sampler {
 public:
  Sampler(const CrossProducts& data, const Scoring& scoring, Search& search, Context& context)
      : data_(data),
        scoring_(scoring),
        context_(context),
        random_(context.random(0)),
        epoch_{search.working_set_with({}), {}, {}, {}, {}} {}

  // Starts the chains on the members, in proportion to their posterior weights, and warms them up.
  void start(const Search& search, const std::vector<ScoredModel>& members) {
    double total = 0;
    for (const ScoredModel& member : members) total += std::exp(member.score - members[0].score);
    const ChainSums empty(data_.columns(), data_.fixed_spread().size(), size_of(scoring_.slabs));

    double reached = 0.5;
    for (const ScoredModel& member : members) {
      reached += kChains * std::exp(member.score - members[0].score) / total;
      while (size_of(chains_) < static_cast<Index>(reached)) {
        chains_.emplace_back(member, Random(random_.bits(), 0), empty);
      }
    }
    jumps_ = search.jumps();
    inclusion_ = search.relevance();
    for (Index j = 0; j < data_.columns(); ++j) {
      inclusion_[j] = 1 / (1 + std::exp(-std::max(inclusion_[j], -700.0)));
    }
    expected_ = inclusion_;
    for (const ScoredModel& member : members) {
      for (const Index head : member.terms) expected_[head] = 1;
    }
    for (const Terms& jump : jumps_) {
      for (const Index head : jump) expected_[head] = 1;
    }
    error_.setZero(data_.columns());
    for (int epoch = 0; epoch < 2 && !context_.out_of_time(); ++epoch) run_epoch(kWarmSweeps);
    for (Chain& chain : chains_) chain.sums = empty;
  }

  // Returns the largest standard error among the working set's terms.
  double run_epoch(Index sweeps) {
    draw_working_set();
    epoch_.sweeps = sweeps;
    if (scoring_.laplace != nullptr) scoring_.laplace->trim();
    run_tasks(context_, kChains, sweeps * sweep_work(),
              [&](Index c, int) { chains_[c].run(epoch_, scoring_, context_); });
    double largest = 0;
    for (Index place = 0; place < epoch_.working.size(); ++place) {
      if (epoch_.working.width(place) > 0) largest = std::max(largest, estimate(place));
    }
    return largest;
  }

  // Rough counts of multiplications, for all the chains. They stand in for the clock, which would
  // make results differ from run to run.
  double sweep_work() const {
    const double columns = typical_columns_;
    double move = 2000 + (3 * columns + 60) * static_cast<double>(epoch_.working.size());
    for (const Index head : epoch_.working.wide_heads()) {
      const auto width = static_cast<double>(epoch_.working.width(head));
      const double side = std::min(width, columns);
      move += 2000 + width * (width + side + 20) * (columns + 12) / 2 + side * side * side;
    }
    const double settled = size_of(epoch_.settled);
    return kChains * move * (2 + columns - std::min(settled, columns) * (1 - 1.0 / epoch_.period));
  }
  double setup_work() const { return setup_work_; }

  Posterior finish() {
    Posterior posterior;
    posterior.inclusion = inclusion_;
    posterior.error = error_;
    posterior.mean.setZero(data_.columns() + data_.fixed_spread().size());
    posterior.by_level.resize(scoring_.slabs.size());
    double sweeps = 0;
    for (const Chain& chain : chains_) sweeps += static_cast<double>(chain.sums.ticks);
    sweeps /= kDrawsPerSweep;
    for (Chain& chain : chains_) {
      posterior.mean += chain.sums.mean / sweeps;
      for (Index level = 0; level < size_of(scoring_.slabs); ++level) {
        posterior.by_level[level] += chain.sums.by_level[level] / sweeps;
      }
      for (Draw& draw : chain.sums.draws) posterior.draws.push_back(std::move(draw));
    }
    posterior.sweeps = static_cast<Index>(sweeps) / kChains;
    return posterior;
  }

 private:
  // Chains are independent, so their spread gives the error of the pooled ratio. A term that is
  // never drawn into a working set keeps the search's estimate.
  double estimate(Index place) {
    const Index j = epoch_.working.column(place);
    double in = 0;
    double all = 0;
    for (const Chain& chain : chains_) {
      in += chain.sums.in[j];
      all += chain.sums.in[j] + chain.sums.out[j];
    }
    if (all <= 0) return 0;
    double squares = 0;
    for (const Chain& chain : chains_) {
      const double off = chain.sums.in[j] - in / all * (chain.sums.in[j] + chain.sums.out[j]);
      squares += off * off;
    }
    inclusion_[j] = std::clamp(in / all, 0.0, 1.0);
    error_[j] = std::sqrt(squares * kChains / (kChains - 1)) / all;
    return error_[j];
  }

  void draw_working_set() {
    const double least = 48.0 / static_cast<double>(data_.terms().size());
    const auto chance = [&](Index head) {
      return std::min(1.0, least + std::max(expected_[head], inclusion_[head]) / kAlwaysDrawn);
    };
    Terms drawn;
    double fresh = 0;
    for (const Index head : data_.terms()) {
      const double q = chance(head);
      if (q < 1 && random_.uniform() >= q) continue;
      drawn.push_back(head);
      fresh += 1 - q;
    }
    Terms used = drawn;
    typical_columns_ = 0;
    for (const Chain& chain : chains_) {
      used.insert(used.end(), chain.terms.begin(), chain.terms.end());
      typical_columns_ += static_cast<double>(data_.columns_of(chain.terms).size()) / kChains;
    }
    WorkingSet& working = epoch_.working;
    working.reset(used, context_);
    const double per_entry = data_.has_gram() ? 0 : (fresh + 20) * data_.rows() / 2;
    setup_work_ = (per_entry + 10.0 * working.size()) * working.size() + 50.0 * data_.columns();

    epoch_.chance.clear();
    epoch_.settled.clear();
    for (Index place = 0; place < working.size(); ++place) {
      epoch_.chance.push_back(chance(working.column(place)));
      if (working.width(place) > 0 && inclusion_[working.column(place)] > kSettled) {
        epoch_.settled.push_back(place);
      }
    }
    epoch_.drawn.assign(working.size(), 0);
    for (const Index head : drawn) epoch_.drawn[working.place_of(head)] = 1;
    epoch_.jumps = jumps_;
    for (Indices& jump : epoch_.jumps) {
      for (Index& head : jump) head = working.place_of(head);
    }
    epoch_.period = std::min<Index>(24, 1 + static_cast<Index>(typical_columns_ / 8));
  }

  const CrossProducts& data_;
  const Scoring& scoring_;
  Context& context_;
  Random random_;
  Epoch epoch_;
  std::vector<Chain> chains_;
  std::vector<Terms> jumps_;
  Vector expected_;  // before sampling; 1 for terms that must be in every working set
  Vector inclusion_;
  Vector error_;
  double typical_columns_ = 0;
  double setup_work_ = 0;
};

// The distinct models among the draws with the highest scores.
std::vector<Terms> best_drawn(const std::vector<Draw>& draws, Index count) {
  Vector scores(size_of(draws));
  for (Index d = 0; d < scores.size(); ++d) scores[d] = draws[d].score;
  std::vector<Terms> models;
  for (const Index d : top_indices(scores, scores.size())) {
    if (size_of(models) == count) break;
    if (std::find(models.begin(), models.end(), draws[d].terms) != models.end()) continue;
    models.push_back(draws[d].terms);
  }
  return models;
}

}  // namespace

Posterior run_chains(const CrossProducts& data, const Scoring& scoring, Search& search,
                     const std::vector<ScoredModel>& members, Index listed, bool nearly_exact,
                     Context& context) {
  Sampler sampler(data, scoring, search, context);
  sampler.start(search, members);

  // Chains that stand in for an enumeration must be nearly exact. Others go on toward that accuracy
  // only while it costs next to nothing.
  const double effort = std::max(context.effort(), 0.01);
  const auto terms = static_cast<double>(data.terms().size());
  const double fine = 0.002 / std::sqrt(effort);
  const double tolerance = nearly_exact ? fine : 0.015 / std::sqrt(effort);
  const double spare = effort * 3.5e9 / std::max(terms, 25.0);
  // Larger data earn longer chains.
  const double budget =
      effort * ((nearly_exact ? 6e10 : 1.5e10) + 2000.0 * data.stored_rows() * data.columns());
  const auto fitting_work = [&] {
    return scoring.laplace != nullptr ? scoring.laplace->work() : 0;
  };
  double spent = 0;
  Index done = 0;
  while (true) {
    // An epoch is long enough to pay for its working set, and there are at least a few of them.
    const auto paying = static_cast<Index>(sampler.setup_work() / sampler.sweep_work());
    const Index sweeps = std::max(std::clamp<Index>(paying, 10, 100), done / 8);
    spent -= fitting_work();
    const double error = sampler.run_epoch(sweeps);
    done += sweeps;
    spent += fitting_work() + sampler.setup_work() + sweeps * sampler.sweep_work();
    const double progress = std::max(spent / budget, std::pow(tolerance / (error + 1e-12), 2));
    const bool polished = error <= fine || spent >= spare;
    if ((progress >= 1 && polished && done >= kLeastSweeps * effort) || context.out_of_time())
      break;
    context.report("Sampling", std::min(progress, 1.0));
  }
  Posterior posterior = sampler.finish();
  posterior.tolerance = tolerance;
  posterior.likely = best_drawn(posterior.draws, listed);
  return posterior;
}

}  // namespace detpick::variables
