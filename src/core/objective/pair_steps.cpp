// With G and H as in exchange_formulas.h, moving weight t from point j to point i multiplies det M
// by 1 + t (G_ii - G_jj) - t^2 (G_ii G_jj - G_ij^2), the "ratio". It lowers a trace by
// (t (H_ii - H_jj) - t^2 (G_ii H_jj + G_jj H_ii - 2 G_ij H_ij)) / ratio. In both, the coefficient
// of t is the "slope" and that of -t^2 the "curvature".

#include "core/objective/pair_steps.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/simd_wide.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// A box that cannot be pruned is solved until its gap is this share of its distance to the cutoff.
// A sharper solution fixes more points, and branches better.
constexpr double kGapShare = 0.6;
constexpr int kStepsPerBox = 60;
// Updates lose digits: each adds its ratio of determinants, or the inverse, to the drift.
constexpr double kMostDrift = 2000;
constexpr double kLeastRatio = 1e-3;
constexpr double kNoWeight = 1e-11;

// The table's columns. One for each coordinate of M^-1 z follows.
enum TableColumn { kLeverageOf, kBenefitOf, kImages };

}  // namespace

struct PairSteps::Kernel {
  // Columns of scratch space. The G and H columns of the two points come first.
  enum { kInnerI, kWeightedI, kInnerJ, kWeightedJ, kAbove, kBelow, kScore, kImageI };

  Kernel(const PairSteps& steps, Box& solved, std::vector<double>& space)
      : owner(steps),
        box(solved),
        size(size_of(box.members)),
        stride(stride_for(size)),
        d(steps.rotated_.rows()),
        traced(steps.importance_.size() > 0) {
    space.assign(kImageI * stride + 3 * d, 0);
    scratch = space.data();
    load_box();
  }

  double* own(Index column) const { return scratch + column * stride; }
  double* table(Index column) const { return entries + column * stride; }
  const double* gains() const { return table(traced ? kBenefitOf : kLeverageOf); }
  // From gains to gradients.
  double unit() const { return 1 / (traced ? value : static_cast<double>(d)); }
  double loss() const {
    return traced ? std::log(value) : box.loss - std::log(value) / static_cast<double>(d);
  }

  void load_box() {
    for (Index m = 0; m < size; ++m) set_weight(m, box.members[m].weight);
    value = traced ? std::exp(box.loss) : 1;
  }
  DETPICK_INLINE void set_weight(Index m, double weight) const {
    Box::Member& member = box.members[m];
    member.weight = weight;
    own(kAbove)[m] = member.upper - weight;
    own(kBelow)[m] = weight - member.lower;
  }

  // Member m's columns of G and H, and its image M^-1 z.
  template <int Lanes>
  DETPICK_INLINE void columns(Index m, Index into, double* image) const {
    const double* point = &owner.rotated_(0, box.members[m].point);
    const double* images = table(kImages);
    double* weighed = own(kImageI) + 2 * d;
    for (Index c = 0; c < d; ++c) image[c] = images[c * stride + m];
    for (Index c = 0; traced && c < d; ++c) weighed[c] = image[c] * owner.importance_[c];
    Index at = 0;
    for (; at + 24 <= stride; at += Index{3} * Lanes) dots<Lanes, 3>(point, weighed, at, into);
    for (; at < stride; at += Lanes) dots<Lanes, 1>(point, weighed, at, into);
  }

  template <int Lanes, int Packs>
  DETPICK_INLINE void dots(const double* point, const double* weighed, Index at, Index into) const {
    Pack<Lanes> inner[Packs] = {}, weighted[Packs] = {}, entry;
    const double* images = table(kImages) + at;
    for (Index c = 0; c < d; ++c, images += stride) {
      DETPICK_UNROLL
      for (Index p = 0; p < Packs; ++p) {
        load(entry, images + p * Lanes);
        inner[p] += point[c] * entry;
        weighted[p] += weighed[c] * entry;
      }
    }
    DETPICK_UNROLL
    for (Index p = 0; p < Packs; ++p) {
      store(inner[p], own(into) + at + p * Lanes);
      store(weighted[p], own(into + 1) + at + p * Lanes);
    }
  }

  // The member with room whose value times `sign` is highest, or kNone.
  template <int Lanes>
  DETPICK_INLINE Index highest(const double* values, double sign, Index room_column) const {
    Pack<Lanes> top = Pack<Lanes>{} - kInfinity, where = Pack<Lanes>{} + kNone, entry, room;
    for (Index at = 0; at < stride; at += Lanes) {
      load(entry, values + at);
      load(room, own(room_column) + at);
      entry = room > kNoWeight ? sign * entry : top;
      where = entry > top ? Pack<Lanes>{} + static_cast<double>(at) : where;
      top = entry > top ? entry : top;
    }
    double tops[Lanes], wheres[Lanes];
    store(top, tops);
    store(where, wheres);
    double most = tops[0];
    for (int lane = 1; lane < Lanes; ++lane) most = std::max(most, tops[lane]);
    int best = 0;
    for (int lane = 1; lane < Lanes; ++lane) best = tops[lane] == most ? lane : best;
    return wheres[best] < 0 ? kNone : static_cast<Index>(wheres[best]) + best;
  }

  // The member that best trades with member i, or kNone. If `need` is not zero, i must gain that
  // much, or lose it if it is negative.
  template <int Lanes>
  DETPICK_INLINE Index partner(Index i, double need) const {
    const double a = table(kLeverageOf)[i];
    const double gain = gains()[i];
    const double sign = need < 0 ? -1 : 1;
    const double most = need == 0 ? own(kAbove)[i] : std::abs(need);
    for (Index at = 0; at < stride; at += Lanes) {
      Pack<Lanes> b, c, other, weighted, room;
      load(b, table(kLeverageOf) + at);
      load(c, own(kInnerI) + at);
      load(other, gains() + at);
      load(weighted, own(kWeightedI) + at);
      load(room, own(need < 0 ? kAbove : kBelow) + at);
      const Pack<Lanes> slope = sign * (gain - other);
      const Pack<Lanes> curvature =
          traced ? a * other + b * gain - 2 * c * weighted : a * b - c * c;
      Pack<Lanes> t = room < most ? room : Pack<Lanes>{} + most;
      Pack<Lanes> score = slope - t * curvature;
      if (need == 0) {
        const Pack<Lanes> free =
            slope / (curvature > 1e-100 ? 2 * curvature : Pack<Lanes>{} + 1e-100);
        t = free < t ? free : t;
        t = t > 0 ? t : Pack<Lanes>{};
        score = t * (slope - t * curvature);
      }
      store(score, own(kScore) + at);
    }
    own(kScore)[i] = -kInfinity;
    const Index j = highest<Lanes>(own(kScore), 1, need < 0 ? kAbove : kBelow);
    return need == 0 && j != kNone && !(own(kScore)[j] > 0) ? kNone : j;
  }

  // Moves weight to member i from member j. False if that would be nearly singular.
  template <int Lanes>
  DETPICK_INLINE bool step(Index i, Index j, double need) {
    double* image_i = own(kImageI);
    double* image_j = image_i + d;
    columns<Lanes>(j, kInnerJ, image_j);
    const double a = own(kInnerI)[i], b = own(kInnerJ)[j], c = own(kInnerI)[j];
    const double ha = own(kWeightedI)[i], hb = own(kWeightedJ)[j], hc = own(kWeightedI)[j];
    const double rise = a - b, bend = a * b - c * c;
    const double slope = ha - hb, curvature = a * hb + b * ha - 2 * c * hc;
    double t = need < 0 ? std::max(need, -own(kAbove)[j]) : std::min(need, own(kBelow)[j]);
    if (need == 0) {
      const double root = curvature * curvature - slope * (slope * bend - curvature * rise);
      t = traced ? slope / std::max(curvature + std::sqrt(std::max(root, 0.0)), 1e-300)
                 : rise / std::max(2 * bend, 1e-300);
      t = std::min({std::max(t, 0.0), own(kAbove)[i], own(kBelow)[j]});
    }
    const double ratio = 1 + t * (rise - t * bend);
    if (!(ratio > kLeastRatio)) return false;
    value = traced ? value - t * (slope - t * curvature) / ratio : value * ratio;
    box.drift += std::max(ratio, 1 / ratio);
    set_weight(i, box.members[i].weight + t);
    set_weight(j, box.members[j].weight - t);

    // The new inverse is M^-1 - [image_i image_j] K [image_i image_j]'.
    const double kii = t * (1 - t * b) / ratio, kij = t * t * c / ratio;
    const double kjj = -t * (1 + t * a) / ratio;
    double* images = table(kImages);
    for (Index at = 0; at < stride; at += Lanes) {
      Pack<Lanes> gi, gj, hi, hj, entry;
      load(gi, own(kInnerI) + at);
      load(gj, own(kInnerJ) + at);
      load(hi, own(kWeightedI) + at);
      load(hj, own(kWeightedJ) + at);
      const Pack<Lanes> on_i = kii * gi + kij * gj, on_j = kij * gi + kjj * gj;
      load(entry, table(kLeverageOf) + at);
      entry -= on_i * gi + on_j * gj;
      store(entry, table(kLeverageOf) + at);
      load(entry, table(kBenefitOf) + at);
      entry += on_i * (ha * on_i + 2 * hc * on_j - 2 * hi) + on_j * (hb * on_j - 2 * hj);
      store(entry, table(kBenefitOf) + at);
      double* column = images + at;
      for (Index k = 0; k < d; ++k, column += stride) {
        load(entry, column);
        entry = entry - image_i[k] * on_i - image_j[k] * on_j;
        store(entry, column);
      }
    }
    return true;
  }

  // The price at which the weight that wants to rise matches the weight that wants to fall, and
  // the box's total at that price.
  void set_total(double lowest) const {
    const double* gain = gains();
    // Only members above the lowest gain that has weight to give can be at the price.
    thread_local std::vector<std::pair<double, double>> rivals;
    rivals.clear();
    double free = 0;
    for (Index m = 0; m < size; ++m) {
      free += own(kBelow)[m];
      if (gain[m] >= lowest) rivals.emplace_back(gain[m], own(kAbove)[m] + own(kBelow)[m]);
    }
    double price = lowest;
    for (auto end = rivals.end(); free > 0.5 && end != rivals.begin();) {
      const auto top =
          std::max_element(rivals.begin(), end, [](auto a, auto b) { return a.first < b.first; });
      price = top->first;
      free -= top->second;
      *top = *--end;
    }
    box.total = 1;
    const double scale = unit();
    for (Index m = 0; m < size; ++m) {
      const double excess = box.members[m].excess = (gain[m] - price) * scale;
      box.members[m].leverage = table(kLeverageOf)[m];
      box.total += std::max(excess * own(kAbove)[m], -excess * own(kBelow)[m]);
    }
  }

  // False if the weights cannot be brought within their limits.
  template <int Lanes>
  DETPICK_INLINE bool solve(double cutoff) {
    for (Index i = 0; i < size; ++i) {
      while (std::min(own(kAbove)[i], own(kBelow)[i]) < -kNoWeight) {
        const double need = own(kAbove)[i] < 0 ? own(kAbove)[i] : -own(kBelow)[i];
        columns<Lanes>(i, kInnerI, own(kImageI));
        const Index j = partner<Lanes>(i, need);
        if (j == kNone || !step<Lanes>(i, j, need)) return false;
      }
    }
    const double at_cutoff = traced ? std::exp(cutoff) : std::exp((box.loss - cutoff) * d);
    for (int steps = 0;; ++steps) {
      const Index i = highest<Lanes>(gains(), 1, kAbove);
      const Index weakest = highest<Lanes>(gains(), -1, kBelow);
      const double lowest = weakest == kNone ? kInfinity : gains()[weakest];
      const double spread = i == kNone ? 0 : (gains()[i] - lowest) * unit();
      // About the loss less the cutoff. The total is dear, so it waits until the gap can be small.
      const double over = traced ? value / at_cutoff - 1 : (at_cutoff / value - 1) / d;
      const double allowed = over > 0 ? over : -kGapShare * over;
      const bool last = steps >= kStepsPerBox || !(spread > 0) || box.drift > 2 * kMostDrift;
      if (last || 2 * spread < allowed) {
        set_total(weakest == kNone ? gains()[std::max<Index>(i, 0)] : lowest);
        if (last || box.total - 1 < allowed) break;
      }
      columns<Lanes>(i, kInnerI, own(kImageI));
      const Index j = partner<Lanes>(i, 0);
      if (j == kNone || !step<Lanes>(i, j, 0)) steps = kStepsPerBox;
    }
    box.loss = loss();
    return true;
  }

  template <int Lanes>
  static DETPICK_INLINE bool run(const Kernel& given, double cutoff) {
    Kernel kernel = given;  // a copy, which the stores cannot alias
    return kernel.solve<Lanes>(cutoff);
  }

  const PairSteps& owner;
  Box& box;
  const Index size, stride, d;
  const bool traced;
  double *scratch, *entries = box.table.data();
  double value = 1;  // the trace, or the determinant over that at box.loss
};

PairSteps::PairSteps(const Criterion& criterion, const MatrixView& points)
    : criterion_(criterion),
      points_(points),
      axes_(Matrix::Identity(points.cols(), points.cols())) {
  if (criterion.targets().size() > 0) {
    const Spectrum spectrum = symmetric_eigen(gram(criterion.targets()));
    axes_ = spectrum.vectors;
    importance_ = spectrum.values.cwiseMax(0);
  }
  rotated_ = product(points, axes_).transpose();
}

bool PairSteps::refresh(Box& box) const {
  const Index size = size_of(box.members);
  Matrix points(size, points_.cols());
  Vector weights(size);
  for (Index m = 0; m < size; ++m) {
    points.row(m) = points_.row(box.members[m].point);
    weights[m] = std::max(box.members[m].weight, 0.0);
  }
  Matrix root;
  if (!criterion_.root_of(weights.cwiseSqrt().asDiagonal() * points, 0, root)) return false;
  box.table.assign(stride_for(size) * (kImages + root.cols()), 0);
  Eigen::Map<Matrix> table(box.table.data(), stride_for(size), kImages + root.cols());
  auto images = table.topRightCorner(size, root.cols());
  images = product(product(points, root), cross_product(root, axes_));
  table.col(kLeverageOf).head(size) = row_scores(points, root);
  if (importance_.size() > 0)
    table.col(kBenefitOf).head(size) = product(images.cwiseAbs2(), importance_);
  box.loss = criterion_.loss_at(root);
  box.drift = 0;
  return true;
}

// From the centre of the box, which is singular only if all of it is.
bool PairSteps::restart(Box& box) const {
  auto free = static_cast<double>(criterion_.model().picks);
  double room = 0;
  for (const Box::Member& member : box.members) {
    free -= member.lower;
    room += member.upper - member.lower;
  }
  if (free < 0 || free > room) return false;
  for (Box::Member& member : box.members) {
    member.weight = member.lower + (member.upper - member.lower) * free / std::max(room, 1.0);
  }
  return refresh(box);
}

bool PairSteps::solve(Box& box, double cutoff) const {
  thread_local std::vector<double> scratch;
  const auto solved = [&] {
    return run_wide<Kernel>(std::numeric_limits<Index>::max(), Kernel(*this, box, scratch), cutoff);
  };
  box.lowers_are_priced = true;
  const bool ready = (!box.table.empty() && box.drift < kMostDrift) || refresh(box);
  return (ready && solved()) || (restart(box) && solved());
}

std::shared_ptr<const PairSteps> Criterion::pair_steps(const MatrixView& points) const {
  if (!has_exact_gains() || may_be_singular) return nullptr;
  return std::make_shared<PairSteps>(*this, points);
}

}  // namespace detpick
