#include "core/labelling/discrepancy.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/distances.h"
#include "core/linalg/simd_wide.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

constexpr Index kTile = 64;       // rows: four of the widest registers
constexpr Index kStretch = 1024;  // rows whose tiles stay in cache while other rows visit them
constexpr int kSquarings = 4;     // the kernel's power is 2 to this
// Of h. Nearest neighbours gain from a narrower kernel, and forests lose a little.
constexpr double kNarrowing = 0.6;
constexpr float kRemote = 100;  // farther rows count as this far, so that nothing is subnormal

struct SpreadSimilarity {
  template <int Lanes>
  static DETPICK_INLINE double run(const float* tiles, Index count, Index dimension,
                                   const float* centre, float weight, float* sums) {
    constexpr Index kWidth = Index{2} * Lanes;
    using Floats = Pack<kWidth, float>;
    Floats total = {};
    for (Index first = 0; first < count; first += 4 * kWidth) {
      const float* tile = tiles + first / kTile * kTile * dimension + first % kTile;
      Floats base[4] = {};
      for (Index j = 0; j < dimension; ++j) {
        DETPICK_UNROLL
        for (Index p = 0; p < 4; ++p) {
          Floats gap;
          load(gap, tile + j * kTile + p * kWidth);
          gap -= centre[j * kTile];
          base[p] += gap * gap;
        }
      }
      DETPICK_UNROLL
      for (Index p = 0; p < 4; ++p) {
        Floats similarity = 1 / (1 + (base[p] < kRemote ? base[p] : kRemote));
        DETPICK_UNROLL
        for (int step = 0; step < kSquarings; ++step) similarity *= similarity;
        total += similarity;
        Floats sum;
        load(sum, sums + first + p * kWidth);
        sum += weight * similarity;
        store(sum, sums + first + p * kWidth);
      }
    }
    return sum_lanes(total);
  }
};

// The median distance from a row to its (n / k)-th nearest, or to the nearest that is no copy.
double neighbourhood_radius(const MatrixView& places, Index k) {
  constexpr Index kProbes = 100;  // their median is within a few percent of all rows'
  const Index n = places.rows();
  const Index rank = std::clamp<Index>(n / k, 1, std::max<Index>(n - 1, 1));
  Matrix all(n, std::min(n, kProbes));
  squared_distances(places, places.topRows(all.cols()), 1, all);
  std::vector<double> radii;
  for (Index probe = 0; probe < all.cols(); ++probe) {
    const VectorView squares = all.col(probe);
    const double nearest = (squares.array() > 0).select(squares, kInfinity).minCoeff();
    if (nearest == kInfinity) return 1;
    radii.push_back(std::max(nearest, squares[top_indices(-squares, rank + 1).back()]));
  }
  const auto median = radii.begin() + size_of(radii) / 2;
  std::nth_element(radii.begin(), median, radii.end());
  return std::sqrt(*median);
}

}  // namespace

Discrepancy::Discrepancy(const SamplePool& pool, Index k, Context& context)
    : k_(static_cast<double>(k)), size_(pool.places.rows()), dimension_(pool.places.cols()) {
  const double unit = neighbourhood_radius(pool.places.topRows(pool.typical), k) *
                      std::sqrt(kNarrowing * (1 << kSquarings));
  const Index count = (size_ + kTile - 1) / kTile;
  tiles_.setZero(kTile, count * dimension_);
  for (Index tile = 0; tile < count; ++tile) {
    const Index rows = std::min(kTile, size_ - tile * kTile);
    tiles_.block(0, tile * dimension_, rows, dimension_) =
        (pool.places.middleRows(tile * kTile, rows) / unit).cast<float>();
  }
  density_.setZero(count * kTile);
  measure_density(pool.typical, context);
  shortfall_ = static_cast<float>(k) * density_;
}

// A small pool is measured in a fraction of a second, so that its sample has a value in any case.
bool Discrepancy::gives_up(Context& context) {
  constexpr Index kSmallPool = 10000;
  context.check();
  if (size_ > kSmallPool && context.out_of_time()) complete_ = false;
  return !complete_;
}

double Discrepancy::spread(Index row, float weight, Index first, Index end,
                           Eigen::VectorXf& sums) const {
  const float* centre = tiles_.data() + row / kTile * kTile * dimension_ + row % kTile;
  return run_wide<SpreadSimilarity>(kTile, tiles_.data() + first * dimension_, end - first,
                                    dimension_, centre, weight, sums.data() + first);
}

// Each pair of rows in different whole tiles is measured once, for both.
void Discrepancy::measure_density(Index typical, Context& context) {
  constexpr Index kParts = 8;  // fixed, so that threads do not change the order of the sums
  std::vector<Eigen::VectorXf> parts(kParts, density_);
  const Index whole = typical / kTile * kTile;
  context.parallel_for(kParts, [&](Index part, int /*worker*/) {
    Eigen::VectorXf& sums = parts[part];
    for (Index first = 0; first < whole && !gives_up(context); first += kStretch) {
      context.report("Measuring density",
                     static_cast<double>(part * whole + first) / (kParts * whole));
      for (Index row = first + part; row < size_; row += kParts) {
        const Index end = std::min({first + kStretch, row / kTile * kTile, whole});
        if (end > first) sums[row] += spread(row, row < whole ? 1 : 0, first, end, sums);
      }
    }
    for (Index row = part; row < typical; row += kParts) {
      const Index own = row / kTile * kTile;
      spread(row, 1, row < whole ? own : 0, row < whole ? own + kTile : size_, sums);
    }
  });
  for (const Eigen::VectorXf& part : parts) density_ += part / static_cast<float>(typical);
  mean_density_ = density_.head(typical).cast<double>().mean();
}

void Discrepancy::assign(const Indices& rows, Context& context) {
  shortfall_ = static_cast<float>(k_) * density_;
  for (Index first = 0; first < size_ && !gives_up(context); first += kStretch) {
    for (const Index row : rows)
      spread(row, -1, first, std::min(first + kStretch, size_), shortfall_);
  }
}

double Discrepancy::value(const Indices& rows) const {
  if (!complete_) return std::nan("");
  double sum = 0;
  for (const Index row : rows) sum += shortfall_[row] / k_ + density_[row];
  return std::max(0.0, mean_density_ - sum / k_);
}

}  // namespace detpick
