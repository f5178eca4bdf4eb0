#include "core/variables/moves.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/linalg/products.h"
#include "core/linalg/simd_wide.h"

namespace detpick::variables {
namespace {

constexpr Index kPadding = 8;  // one pack of the widest kind
constexpr double kLog2 = 0.6931471805599453;
constexpr double kRounder = 0x1.8p52;  // adding it leaves a whole number in the low bits

template <class Vec>
DETPICK_INLINE void raise_to(Vec& x, const Vec& least) {
  x = x > least ? x : least;
}

// For positive normal numbers, to twelve digits: x = 2^e m, and log(m) = 2 atanh((m-1) / (m+1)).
template <int Lanes>
DETPICK_INLINE void take_log(Pack<Lanes>& x) {
  using Bits = Pack<Lanes, std::uint64_t>;
  constexpr std::uint64_t kHalfRoot = 0x3fe6a09e667f3bcd;  // sqrt(1/2)
  const Bits shifted = (Bits)x + (0x3ff0000000000000 - kHalfRoot);
  const auto exponent = (Pack<Lanes>)(shifted >> 52U | 0x4330000000000000) - (0x1p52 + 1023);
  const auto mantissa = (Pack<Lanes>)((shifted & 0x000fffffffffffff) + kHalfRoot);
  const Pack<Lanes> z = (mantissa - 1) / (mantissa + 1);
  const Pack<Lanes> z2 = z * z;
  const Pack<Lanes> z4 = z2 * z2;
  const Pack<Lanes> low = (2 + z2 * (2.0 / 3)) + z4 * (2.0 / 5 + z2 * (2.0 / 7));
  const Pack<Lanes> high = (2.0 / 9 + z2 * (2.0 / 11)) + z4 * (2.0 / 13);
  x = exponent * kLog2 + z * (low + z4 * z4 * high);
}

struct Exponentiate {
  // Eight digits are plenty for sampling. Anything below exp(-300) becomes zero.
  template <int Lanes>
  static DETPICK_INLINE double run(double* values, Index count, double top) {
    using Vec = Pack<Lanes>;
    using Bits = Pack<Lanes, std::uint64_t>;
    const Vec least = Vec{} - 300;
    Vec total = {};
    for (Index i = 0; i < count; i += Lanes) {
      Vec x;
      load(x, values + i);
      x -= top;
      raise_to(x, least);
      const Vec rounded = x * (1 / kLog2) + kRounder;
      const Vec r = x - (rounded - kRounder) * kLog2;
      const Vec r2 = r * r;
      const Vec low = (1 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
      const Vec high = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
      const auto power = (Vec)((Bits)(low + r2 * r2 * high) + ((Bits)rounded << 52U));
      x = x > least ? power : Vec{};
      total += x;
      store(x, values + i);
    }
    return sum_lanes(total);
  }
};

struct GainJob {
  const double *pivots, *crosses, *offsets, *present;
  Index count;
  double least_pivot, ridge, least_share;
  double explained_scale;  // cross^2 / pivot times this is the share of S that a column explains
  double half_freedom, constant;
};

template <bool Zellner>
struct Gains {
  template <int Lanes>
  static DETPICK_INLINE double run(const GainJob& given, double* out) {
    using Vec = Pack<Lanes>;
    const GainJob job = given;
    const Vec least_pivot = Vec{} + job.least_pivot;
    const Vec ridge = Vec{} + std::max(job.ridge, job.least_pivot);
    const Vec least_share = Vec{} + job.least_share;
    Vec top = Vec{} + kBarred;
    for (Index i = 0; i < job.count; i += Lanes) {
      Vec pivot, cross, gain, present;
      load(pivot, job.pivots + i);
      load(cross, job.crosses + i);
      load(gain, job.offsets + i);
      load(present, job.present + i);
      const auto allowed = pivot >= least_pivot;
      raise_to(pivot, ridge);
      Vec share = 1 - job.explained_scale * cross * cross / pivot;
      raise_to(share, least_share);
      take_log<Lanes>(share);
      gain += present + job.constant - job.half_freedom * share;
      if constexpr (!Zellner) {
        take_log<Lanes>(pivot);
        gain -= 0.5 * pivot;
      }
      gain = allowed ? gain : Vec{} + kBarred;
      raise_to(top, gain);
      store(gain, out + i);
    }
    double best = top[0];
    for (int lane = 1; lane < Lanes; ++lane) best = std::max(best, top[lane]);
    return best;
  }
};

// One column of the projections, and the two vectors that depend on it.
struct ColumnJob {
  double *projections, *pivots, *crosses;
  Index count;
  Index position;
  double response;  // the response's own entry in that column

  template <class Vec>
  DETPICK_INLINE void account(Index i, const Vec& column, double sign) const {
    Vec pivot, cross;
    load(pivot, pivots + i);
    load(cross, crosses + i);
    pivot += sign * column * column;
    cross += sign * response * column;
    store(pivot, pivots + i);
    store(cross, crosses + i);
  }
};

// Runs a step down the padded rows, four packs at a time so that their sums overlap.
template <class Step>
struct DownRows {
  template <int Lanes, class... Args>
  static DETPICK_INLINE void run(const ColumnJob& given, Args... args) {
    const ColumnJob job = given;
    Index i = 0;
    for (; i + Index{4} * Lanes <= job.count; i += Index{4} * Lanes) {
      Step::template run<Lanes, 4>(job, i, args...);
    }
    for (; i < job.count; i += kPadding)
      Step::template run<Lanes, kPadding / Lanes>(job, i, args...);
  }
};

// The column holds G[, j] on entry, and `row` is j's row of the Cholesky factor.
struct AppendColumn {
  template <int Lanes, Index Packs>
  static DETPICK_INLINE void run(const ColumnJob& job, Index i, const double* row, double inverse) {
    double* added = job.projections + job.position * job.count + i;
    Pack<Lanes> sum[Packs];
    DETPICK_UNROLL
    for (Index p = 0; p < Packs; ++p) load(sum[p], added + p * Lanes);
    for (Index c = 0; c < job.position; ++c) {
      DETPICK_UNROLL
      for (Index p = 0; p < Packs; ++p) {
        Pack<Lanes> earlier;
        load(earlier, job.projections + c * job.count + i + p * Lanes);
        sum[p] -= row[c] * earlier;
      }
    }
    DETPICK_UNROLL
    for (Index p = 0; p < Packs; ++p) {
      sum[p] *= inverse;
      store(sum[p], added + p * Lanes);
      job.account(i + p * Lanes, sum[p], -1);
    }
  }
};

struct RemoveColumn {
  template <int Lanes, Index Packs>
  static DETPICK_INLINE void run(const ColumnJob& job, Index i, const Model::Rotation* rotations,
                                 Index count) {
    double* at = job.projections + job.position * job.count + i;
    Pack<Lanes> carried[Packs];
    DETPICK_UNROLL
    for (Index p = 0; p < Packs; ++p) load(carried[p], at + p * Lanes);
    for (Index c = 0; c < count; ++c, at += job.count) {
      const Model::Rotation rotation = rotations[c];
      DETPICK_UNROLL
      for (Index p = 0; p < Packs; ++p) {
        Pack<Lanes> next;
        load(next, at + job.count + p * Lanes);
        const Pack<Lanes> kept = rotation.cosine * carried[p] + rotation.sine * next;
        store(kept, at + p * Lanes);
        carried[p] = rotation.cosine * next - rotation.sine * carried[p];
      }
    }
    DETPICK_UNROLL
    for (Index p = 0; p < Packs; ++p) job.account(i + p * Lanes, carried[p], 1);
  }
};

std::vector<Scoring::Correction> by_place(const std::vector<Scoring::Correction>& terms,
                                          const WorkingSet& working) {
  std::vector<Scoring::Correction> present;
  for (const auto& [head, shift, pivot] : terms) {
    const Index place = working.place_of(head);
    if (place < working.size() && working.column(place) == head)
      present.push_back({place, shift, pivot});
  }
  return present;
}

// An odd number of cache lines, so that the columns of a matrix do not share a cache set.
Index padded_size(Index size) { return ((size + kPadding - 1) / kPadding | 1) * kPadding; }

}  // namespace

double exponentiate(Vector& gains, double top) {
  return run_wide<Exponentiate>(gains.size(), gains.data(), gains.size(), top);
}

ModelMoves::ModelMoves(const Model& model)
    : model_(model),
      padded_(padded_size(model.working().size())),
      projections_(padded_, size_of(model.places()) + 4),
      offsets_(Vector::Zero(padded_)),
      anchors_(by_place(model.scoring().anchors, model.working())),
      corrections_(by_place(model.scoring().corrections, model.working())) {
  assign(model);
}

void ModelMoves::assign(const Model& model) {
  model_ = model;
  const WorkingSet& working = model.working();
  pivots_.setConstant(padded_, 1 + model.slab().ridge);
  residual_cross_.setZero(padded_);
  present_.setConstant(padded_, kBarred);
  for (Index place = 0; place < working.size(); ++place) {
    residual_cross_[place] = working.response_cross(place);
    // Wide terms are barred here too, and are scored one at a time by wide_gain().
    if (working.width(place) == 1) present_[place] = log_odds(place);
  }
  for (Index position = 0; position < size_of(model.places()); ++position) append_column(position);
}

void ModelMoves::append_column(Index position) {
  if (position >= projections_.cols()) projections_.conservativeResize(padded_, 2 * position);
  const Index place = model_.places()[position];
  const Vector& gram = model_.working().gram(place);
  double* column = projections_.col(position).data();
  std::fill(std::copy_n(gram.data(), gram.size(), column), column + padded_, 0.0);
  run_wide<DownRows<AppendColumn>>(
      padded_,
      ColumnJob{projections_.data(), pivots_.data(), residual_cross_.data(), padded_, position,
                model_.projection()[position]},
      model_.row(position), 1 / model_.row(position)[position]);
  present_[place] = kBarred;
}

bool ModelMoves::add(Index head) {
  Index position = size_of(model_.places());
  if (!model_.add(head, &projections_)) return false;
  for (; position < size_of(model_.places()); ++position) append_column(position);
  return true;
}

void ModelMoves::drop(Index head) {
  const Index first = model_.position_of(head);
  const Index width = model_.working().width(head);
  for (Index position = first + width - 1; position >= first; --position) {
    const double response = model_.drop_column(position, rotations_);
    run_wide<DownRows<RemoveColumn>>(padded_,
                                     ColumnJob{projections_.data(), pivots_.data(),
                                               residual_cross_.data(), padded_, position, response},
                                     rotations_.data(), size_of(rotations_));
  }
  if (width == 1) present_[head] = log_odds(head);
}

void ModelMoves::correct(Vector& gains) const {
  const WorkingSet& working = model_.working();
  const auto shift_of = [&](const Scoring::Correction& term) {
    return term.shift * std::clamp(pivots_[term.head] / term.pivot, 0.0, 1.0);
  };
  for (const Scoring::Correction& term : corrections_) gains[term.head] += shift_of(term);
  for (const Scoring::Correction& anchor : anchors_) {
    if (model_.position_of(anchor.head) >= 0) continue;
    if (working.width(anchor.head) == 1 && working.gram(anchor.head).size() > 0) {
      gains.head(working.size()) += shift_of(anchor) * working.gram(anchor.head).cwiseAbs2();
    } else {
      gains[anchor.head] += shift_of(anchor);
    }
  }
}

double ModelMoves::score_additions(Vector& gains, bool hereditary) const {
  const Scoring& scoring = model_.scoring();
  const Slab& slab = model_.slab();
  const Index room = scoring.most_columns - size_of(model_.places());
  const double residual = model_.residual();
  const double size_gain = scoring.by_size[model_.size() + 1] - scoring.by_size[model_.size()];
  const GainJob job{pivots_.data(),
                    residual_cross_.data(),
                    offsets_.data(),
                    present_.data(),
                    padded_,
                    slab.least_pivot,
                    slab.ridge,
                    Slab::kLeastResidual / residual,
                    slab.shrinkage / residual,
                    scoring.freedom / 2,
                    room > 0 ? size_gain - slab.log_volume / 2 : kBarred};
  gains.resize(padded_);
  double top = slab.zellner() ? run_wide<Gains<true>>(padded_, job, gains.data())
                              : run_wide<Gains<false>>(padded_, job, gains.data());
  for (const Index head : model_.working().wide_heads()) {
    const bool barred = offsets_[head] <= kBarred || model_.working().width(head) > room;
    if (barred || model_.position_of(head) >= 0) continue;
    gains[head] = offsets_[head] + log_odds(head) + wide_gain(head);
    top = std::max(top, gains[head]);
  }
  if (scoring.laplace == nullptr && scoring.margins.empty()) return top;
  correct(gains);
  if (hereditary && !scoring.margins.empty()) {
    const Terms terms = model_.terms();
    for (Index place = 0; place < model_.working().size(); ++place) {
      for (const Index margin : scoring.margins[model_.working().column(place)]) {
        if (!contains(terms, margin)) gains[place] = kBarred;
      }
    }
  }
  return gains.maxCoeff();
}

// With the term's columns made orthonormal, its Schur complement is (1 + ridge) I - QQ', where Q
// holds their projections on the model. (1 + ridge) I - Q'Q gives the same volume and fit, so the
// smaller of the two is eliminated, with the response as a last row.
double ModelMoves::wide_gain(Index head) const {
  const CrossProducts& data = model_.working().data();
  const Slab& slab = model_.slab();
  const Index width = model_.working().width(head);
  const Index count = size_of(model_.places());
  const double diagonal = 1 + slab.ridge;
  Matrix given(count + 1, width);
  given << projections_.block(head, 0, width, count).transpose(),
      residual_cross_.segment(head, width).transpose();
  Matrix whitened(count + 1, width);
  multiply(given, data.term_whitener(model_.working().column(head)), whitened,
           {1, false, false, true});

  const bool by_model = count < width;
  const Index size = std::min(count, width);
  Matrix left(size + 1, size + 1);
  double explained = 0;
  if (by_model) {
    multiply(whitened, whitened, left, {-1, false, true, false});
    explained = -left(size, size);
  } else {
    left.topLeftCorner(size, size) = -gram(whitened.topRows(count));
    left.row(size).head(size) = whitened.row(count);
  }
  left.diagonal().head(size).array() += diagonal;

  double log_volume = slab.log_volume * static_cast<double>(width) +
                      static_cast<double>(width - size) * std::log(diagonal);
  for (Index j = 0; j < size; ++j) {
    if (left(j, j) < slab.least_pivot) return kBarred;
    const double pivot = std::max(left(j, j), slab.ridge);
    if (!slab.zellner()) log_volume += std::log(pivot);
    explained += left(size, j) * left(size, j) / pivot;
    for (Index l = j + 1; l < size; ++l) {
      left.col(l).tail(size + 1 - l) -= left(l, j) / pivot * left.col(j).tail(size + 1 - l);
    }
  }
  if (by_model) explained /= diagonal;
  const double residual = model_.residual();
  const double after = slab.residual(explained + (1 - residual) / slab.shrinkage);
  return model_.scoring().score(slab, model_.size() + 1, log_volume, after) -
         model_.scoring().score(slab, model_.size(), 0, residual);
}

}  // namespace detpick::variables
