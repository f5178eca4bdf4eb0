#include "core/variables/pairs.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/linalg/simd.h"
#include "core/linalg/tall.h"
#include "core/variables/working_set.h"

namespace detpick::variables {
namespace {

using Sketch = PairFinder::Sketch;

constexpr Index kBits = 256;
constexpr Index kOrderings = 24;  // the input's own order, and then sorted ones
constexpr Index kWindow = 64;
constexpr Index kExactPairs = 128;  // pairs whose correlation is then computed exactly
constexpr double kLeastCorrelation = 0.5;
constexpr double kPi = 3.141592653589793;

double joint_gain(double a, double b, double rho) {
  return (a * a + b * b - 2 * rho * a * b) / std::max(1 - rho * rho, 1e-10);
}

// Keeps the best distinct pairs of those offered.
class BestPairs {
 public:
  using Entry = std::tuple<double, Index, Index>;  // minus the gain, so that the best sorts first

  explicit BestPairs(Index count) : count_(count) {}
  double cutoff() const { return cutoff_; }
  void offer(double gain, Index a, Index b) {
    if (gain <= cutoff_) return;
    entries_.emplace_back(-gain, std::min(a, b), std::max(a, b));
    if (size_of(entries_) >= 4 * count_) entries();
  }
  const std::vector<Entry>& entries() {
    std::sort(entries_.begin(), entries_.end());
    entries_.erase(std::unique(entries_.begin(), entries_.end()), entries_.end());
    if (size_of(entries_) >= count_) {
      entries_.resize(count_);
      cutoff_ = -std::get<0>(entries_.back());
    }
    return entries_;
  }

 private:
  Index count_;
  double cutoff_ = 0;
  std::vector<Entry> entries_;
};

// Folds the rows into 256 sums with random signs, and mixes those by a Hadamard transform.
Sketch sketch_of(const Vector& column, const Vector& signs, const Indices& shuffle) {
  std::array<double, kBits> folded{};
  for (Index first = 0; first < column.size(); first += kBits) {
    const Index count = std::min(kBits, column.size() - first);
    Eigen::Map<Vector>(folded.data(), count) +=
        column.segment(first, count).cwiseProduct(signs.segment(first, count));
  }
  std::array<double, kBits> mixed{};
  for (Index i = 0; i < kBits; ++i) mixed[i] = folded[shuffle[i]];
  for (Index half = 1; half < kBits; half *= 2) {
    for (Index i = 0; i < kBits / 2; ++i) {
      folded[2 * i] = mixed[i] + mixed[i + kBits / 2];
      folded[2 * i + 1] = mixed[i] - mixed[i + kBits / 2];
    }
    mixed = folded;
  }
  Sketch sketch{};
  for (Index i = 0; i < kBits; ++i) {
    sketch[i / 64] = sketch[i / 64] << 1U | static_cast<std::uint64_t>(mixed[i] > 0);
  }
  return sketch;
}

struct Candidate {
  Sketch sketch;
  double cross;
  Index column;
};

// A kernel only so that it may use the processor's bit count.
struct CompareWithinWindow {
  template <int Lanes>
  static DETPICK_INLINE void run(const std::vector<Candidate>& row, Index window, const double* rho,
                                 BestPairs& best) {
    const Index count = size_of(row);
    for (Index i = 0; i < count; ++i) {
      const Candidate a = row[i];
      const Candidate* const end = row.data() + std::min(count, i + 1 + window);
      for (const Candidate* b = row.data() + i + 1; b < end; ++b) {
        int differ = 0;
        DETPICK_UNROLL
        for (int w = 0; w < 4; ++w) differ += __builtin_popcountll(a.sketch[w] ^ b->sketch[w]);
        if (rho[differ] == 0) continue;
        const double gain = joint_gain(a.cross, b->cross, rho[differ]);
        if (gain > best.cutoff()) best.offer(gain, a.column, b->column);
      }
    }
  }
};

// A counting sort on twelve adjacent signs, taken relative to a thirteenth so that a column and its
// negative sort together.
std::vector<Candidate> sorted_by_signs(const std::vector<Candidate>& all, Index ordering) {
  constexpr std::uint64_t kKeys = 1U << 12U;
  const auto key = [&](const Candidate& candidate) {
    const std::uint64_t bits = candidate.sketch[ordering % 4] >> (ordering / 4 * 10U);
    return ((bits & kKeys) != 0 ? ~bits : bits) % kKeys;
  };
  Indices starts(kKeys + 1);
  for (const Candidate& candidate : all) ++starts[key(candidate) + 1];
  for (std::uint64_t k = 0; k < kKeys; ++k) starts[k + 1] += starts[k];
  std::vector<Candidate> sorted(all.size());
  for (const Candidate& candidate : all) sorted[starts[key(candidate)]++] = candidate;
  return sorted;
}

BestPairs compare_sketches(const std::vector<Candidate>& all, Context& context) {
  std::array<double, kBits + 1> rho{};
  for (Index differ = 0; differ <= kBits; ++differ) {
    const double angle = kPi * std::clamp<double>(differ, 0.25, kBits - 0.25) / kBits;
    if (std::abs(std::cos(angle)) > kLeastCorrelation) rho[differ] = std::cos(angle);
  }
  const bool every_pair = size_of(all) <= 2 * kOrderings * kWindow;
  std::vector<BestPairs> parts(every_pair ? 1 : kOrderings, BestPairs(kExactPairs));
  context.parallel_for(size_of(parts), [&](Index ordering, int) {
    run_vectorized<CompareWithinWindow>(ordering == 0 ? all : sorted_by_signs(all, ordering),
                                        every_pair ? size_of(all) : kWindow, rho.data(),
                                        parts[ordering]);
  });
  BestPairs merged(kExactPairs);
  for (BestPairs& part : parts) {
    for (const auto& [minus_gain, a, b] : part.entries()) merged.offer(-minus_gain, a, b);
  }
  return merged;
}

}  // namespace

PairFinder::PairFinder(const Rows& data, Context& context) : data_(&data) {
  if (data.has_gram()) return;
  // A fixed stream: which pairs are found should not depend on the seed.
  Random random(0, 0);
  Vector signs(data.rows());
  for (Index i = 0; i < data.rows(); ++i) signs[i] = random.uniform() < 0.5 ? -1 : 1;
  Indices shuffle = all_indices(kBits);
  random.shuffle(shuffle);
  sketches_.resize(data.columns());
  constexpr Index kBatch = 64;
  context.parallel_for((data.columns() + kBatch - 1) / kBatch, [&](Index task, int) {
    Vector column(data.rows());
    for (Index j = task * kBatch; j < std::min(data.columns(), (task + 1) * kBatch); ++j) {
      data.standardize(&j, 0, column);
      sketches_[j] = sketch_of(column, signs, shuffle);
    }
  });
}

std::vector<Terms> PairFinder::best(const Vector& residual_cross, const Terms& model, Index count,
                                    Context& context) const {
  BestPairs exact(count);
  const auto offer = [&](Index a, Index b, double rho) {
    if (std::abs(rho) <= kLeastCorrelation) return;
    exact.offer(joint_gain(residual_cross[a], residual_cross[b], rho), a, b);
  };
  std::vector<Candidate> all;
  for (const Index j : difference_of(data_->terms(), model)) {
    if (data_->width(j) > 1) continue;
    all.push_back({data_->has_gram() ? Sketch{} : sketches_[j], residual_cross[j], j});
  }
  if (data_->has_gram()) {
    Indices earlier;
    for (const Candidate& candidate : all) {
      const Matrix rho = data_->cross(earlier, {candidate.column}, context);
      for (Index i = 0; i < rho.rows(); ++i) offer(earlier[i], candidate.column, rho(i, 0));
      earlier.push_back(candidate.column);
    }
  } else {
    BestPairs likely = compare_sketches(all, context);
    for (const auto& [minus_gain, a, b] : likely.entries()) {
      offer(a, b, data_->cross({a}, {b}, context)(0, 0));
    }
  }
  std::vector<Terms> pairs;
  for (const auto& [minus_gain, a, b] : exact.entries()) pairs.push_back({a, b});
  return pairs;
}

}  // namespace detpick::variables
