#include "core/labelling/discrepancy.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/simd_wide.h"

namespace detpick {
namespace {

constexpr Index kTile = 64;       // rows: four of the widest registers
constexpr Index kStretch = 1024;  // rows whose tiles stay in cache while other rows visit them
constexpr int kSquarings = 4;     // the kernel's power is 2 to this
// Of h. Nearest neighbours gain from a narrower kernel, and forests lose a little.
constexpr float kNarrowing = 0.3;
constexpr Index kNeighbours = 6;  // m, below. With three, the widths were too noisy
constexpr float kRemote = 0.01;   // the kernel's root is at least this, so nothing is subnormal
constexpr float kCopy = 1e-10;    // a squared distance that is only round-off
constexpr float kNone = 1e30;     // stands for the distance to a neighbour that does not exist

// Calls step.take(squares, at) with the squared distances from `centre` to a pack of rows from
// `at`.
struct EachDistance {
  template <int Lanes, class Step>
  static DETPICK_INLINE double run(const float* tiles, Index first, Index end, Index dimension,
                                   const float* centre, Step step) {
    constexpr Index kWidth = 2 * Lanes;
    using Floats = Pack<kWidth, float>;
    Floats total = {};
    for (; first < end; first += 4 * kWidth) {
      const float* tile = tiles + first / kTile * kTile * dimension + first % kTile;
      Floats squares[4] = {};
      for (Index j = 0; j < dimension; ++j) {
        DETPICK_UNROLL
        for (Index p = 0; p < 4; ++p) {
          Floats gap;
          load(gap, tile + j * kTile + p * kWidth);
          gap -= centre[j * kTile];
          squares[p] += gap * gap;
        }
      }
      DETPICK_UNROLL
      for (Index p = 0; p < 4; ++p) step.take(squares[p], first + p * kWidth, total);
    }
    return sum_lanes(total);
  }
};

struct AddSimilarity {
  const float* widths;
  const float* shares;
  float own_width;
  float weight;
  float* sums;

  template <class Floats>
  DETPICK_INLINE void take(const Floats& squares, Index at, Floats& total) const {
    Floats width;
    load(width, widths + at);
    width += own_width;
    Floats similarity = width / (width + squares);
    similarity = similarity > kRemote ? similarity : kRemote;
    DETPICK_UNROLL
    for (int step = 0; step < kSquarings; ++step) similarity *= similarity;
    Floats share;
    load(share, shares + at);
    total += share * similarity;
    Floats sum;
    load(sum, sums + at);
    sum += weight * similarity;
    store(sum, sums + at);
  }
};

// Each row of `nearest` holds that row's smallest squared distances so far, in order.
struct KeepNearest {
  float* nearest;
  Index stride;
  Index count;

  template <class Floats>
  DETPICK_INLINE void take(const Floats& squares, Index at, Floats& /*total*/) const {
    Floats entering = squares > kCopy ? squares : kNone;
    for (Index rank = 0; rank < count; ++rank) {
      Floats held;
      load(held, nearest + rank * stride + at);
      const Floats smaller = entering < held ? entering : held;
      entering = entering > held ? entering : held;
      store(smaller, nearest + rank * stride + at);
    }
  }
};

}  // namespace

Discrepancy::Discrepancy(const SamplePool& pool, Index k, Context& context)
    : k_(static_cast<double>(k)), size_(pool.places.rows()), dimension_(pool.places.cols()) {
  const Index count = (size_ + kTile - 1) / kTile;
  tiles_.setZero(kTile, count * dimension_);
  for (Index tile = 0; tile < count; ++tile) {
    const Index rows = std::min(kTile, size_ - tile * kTile);
    tiles_.block(0, tile * dimension_, rows, dimension_) =
        pool.places.middleRows(tile * kTile, rows).cast<float>();
  }
  density_.setZero(count * kTile);
  measure_widths(pool.typical, k, context);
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

template <class Step>
double Discrepancy::visit(Index row, Index first, Index end, const Step& step) const {
  const float* centre = tiles_.data() + row / kTile * kTile * dimension_ + row % kTile;
  return run_wide<EachDistance>(kTile, tiles_.data(), first, end, dimension_, centre, step);
}

double Discrepancy::spread(Index row, float weight, Index first, Index end,
                           Eigen::VectorXf& sums) const {
  return visit(row, first, end,
               AddSimilarity{widths_.data(), shares_.data(), widths_[row], weight, sums.data()});
}

// The (n / k)-th nearest of n rows is about as far as the m-th nearest of m k.
void Discrepancy::measure_widths(Index typical, Index k, Context& context) {
  const Index rank = std::clamp<Index>(typical / k, 1, kNeighbours);
  const Index others = typical / k > rank ? rank * k : typical;
  Eigen::MatrixXf nearest = Eigen::MatrixXf::Constant(density_.size(), rank, kNone);
  context.parallel_for((size_ + kStretch - 1) / kStretch, [&](Index task, int /*worker*/) {
    const Index first = task * kStretch;
    context.report("Measuring neighbourhoods", static_cast<double>(first) / size_);
    if (gives_up(context)) return;
    for (Index row = 0; row < others; ++row) {
      visit(row, first, std::min(first + kStretch, size_),
            KeepNearest{nearest.data(), nearest.rows(), rank});
    }
  });
  widths_ = (nearest.array() < kNone).select(nearest, kCopy).rowwise().maxCoeff();
  widths_ *= kNarrowing * (1 << kSquarings) / 2;
}

// Each pair of rows in different tiles is measured once, for both.
void Discrepancy::measure_density(Index typical, Context& context) {
  constexpr Index kParts = 8;  // fixed, so that threads do not change the order of the sums
  shares_.setZero(density_.size());
  shares_.head(typical).setConstant(1 / static_cast<float>(typical));
  std::vector<Eigen::VectorXf> parts(kParts, density_);
  context.parallel_for(kParts, [&](Index part, int /*worker*/) {
    Eigen::VectorXf& sums = parts[part];
    for (Index first = 0; first < typical && !gives_up(context); first += kStretch) {
      context.report("Measuring density",
                     static_cast<double>(part * typical + first) / (kParts * typical));
      const Index end = std::min(first + kStretch, typical);
      for (Index row = first + part; row < size_; row += kParts) {
        const Index own = row / kTile * kTile;
        const double earlier = spread(row, shares_[row], first, std::min(own, end), sums);
        sums[row] += earlier + (own < end ? spread(row, 0, own, own + kTile, sums) : 0);
      }
    }
  });
  for (const Eigen::VectorXf& part : parts) density_ += part;
  mean_density_ = density_.cast<double>().dot(shares_.cast<double>());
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
