#include "core/variables/model.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/simd.h"

namespace detpick::variables {
namespace {

Slab make_slab(double scale, double log_weight, bool zellner) {
  if (zellner) return {scale, log_weight, 0, scale / (1 + scale), std::log1p(scale)};
  return {scale, log_weight, 1 / scale, 1, std::log(scale)};
}

// Marsaglia and Tsang's gamma sampler, doubled.
double chi_squared(double freedom, Random& random) {
  if (freedom < 2) return std::pow(random.normal(), 2);
  const double d = freedom / 2 - 1.0 / 3;
  while (true) {
    const double z = random.normal();
    const double root = 1 + z / std::sqrt(9 * d);
    const double v = root * root * root;
    if (v > 0 && std::log(random.uniform()) < z * z / 2 + d * (1 - v + std::log(v))) {
      return 2 * d * v;
    }
  }
}

struct Dot {
  template <int Lanes>
  static DETPICK_INLINE double run(const double* a, const double* b, Index count) {
    Pack<Lanes> sums[3] = {};
    Index i = 0;
    while (i + Index{3} * Lanes <= count) {
      DETPICK_UNROLL
      for (Pack<Lanes>& sum : sums) {
        Pack<Lanes> left, right;
        load(left, a + i);
        load(right, b + i);
        sum += left * right;
        i += Lanes;
      }
    }
    sums[0] += sums[1] + sums[2];
    double total = sum_lanes(sums[0]);
    for (; i < count; ++i) total += a[i] * b[i];
    return total;
  }
};

double dot(const double* a, const double* b, Index count) {
  if (count > 12) return run_vectorized<Dot>(a, b, count);
  double total = 0;
  for (Index i = 0; i < count; ++i) total += a[i] * b[i];
  return total;
}

}  // namespace

// g is about the squared t statistic of a typical effect. Its prior is flat in log(g) from the
// smallest effect that could be told from noise up to n, and then has a tail heavy enough to follow
// an exact fit. It ends where rounding in S, times n / 2, would reach the score.
Prior::Prior(const Regression& data, const PriorOptions& options)
    : most_columns(std::max<Index>(data.rows(), 64)) {
  const auto rows = static_cast<double>(data.rows());
  if (options.scale > 0) {
    slabs.push_back(make_slab(options.scale, 0, options.zellner));
  } else {
    double total = 0;
    for (double scale = 16; scale <= std::min(1.1e12, 1e15 / rows);) {
      const double step = scale < 1024 ? 2 : 4;
      const double weight = std::log(step) / std::sqrt(1 + scale / rows);
      slabs.push_back(make_slab(scale, std::log(weight), options.zellner));
      total += weight;
      scale *= step;
    }
    for (Slab& slab : slabs) slab.log_weight -= std::log(total);
  }

  const Index count = size_of(data.terms());
  const double in = options.shape_in;
  const double out = options.shape_out > 0 ? options.shape_out : static_cast<double>(count);
  by_size.assign(count + 2, 0);
  for (Index i = 0; i < count; ++i) by_size[0] -= std::log1p(in / (out + i));
  for (Index k = 0; k < count; ++k) {
    by_size[k + 1] = by_size[k] + std::log((in + k) / (out + (count - k - 1)));
  }
  by_size[count + 1] = by_size[count];  // read, but never used, when nothing is left to add
}

Model::Model(const Pool& pool, const Prior& prior, Index level, const Terms& terms)
    : pool_(&pool), prior_(&prior), level_(level) {
  const std::size_t room = terms.size() + 2;
  places_.reserve(room);
  projection_.reserve(room);
  lower_.reserve(room * (room + 1) / 2);
  for (const Index head : terms) add(pool.place_of(head));
}

bool Model::add(Index head, const Matrix* projections) {
  const Index before = size_of(places_);
  const Index end = head + pool_->width(head);
  if (before + end - head > prior_->most_columns) return false;
  for (Index place = head; place < end; ++place) {
    const Index count = size_of(places_);
    const Vector& gram = pool_->gram(place);
    lower_.resize(lower_.size() + count + 1);
    double* added = &lower_[count * (count + 1) / 2];
    const Index known = projections != nullptr ? before : 0;
    for (Index i = 0; i < known; ++i) added[i] = (*projections)(place, i);
    for (Index i = known; i < count; ++i) {
      const double entry = gram[places_[i]] * (i < before ? 1 : 1 + slab().ridge);
      added[i] = (entry - dot(added, row(i), i)) / row(i)[i];
    }
    double pivot = gram[place] * (1 + slab().ridge) - dot(added, added, count);
    if (slab().zellner() && pivot < slab().least_pivot()) {
      places_.resize(before);
      projection_.resize(before);
      lower_.resize(before * (before + 1) / 2);
      return false;
    }
    // Rounding must not take a pivot below what the ridge alone guarantees.
    pivot = std::max(pivot, place == head ? slab().ridge : kEpsilon);
    added[count] = std::sqrt(pivot);
    projection_.push_back((pool_->response_cross(place) - dot(added, projection_.data(), count)) /
                          added[count]);
    places_.push_back(place);
  }
  ++size_;
  return true;
}

void Model::drop(Index head) {
  std::vector<Rotation> rotations;
  const Index position = position_of(head);
  for (Index i = pool_->width(head) - 1; i >= 0; --i) drop_column(position + i, rotations);
}

// Without its row, each later row has one entry above the diagonal, which a rotation removes. A row
// moves up into the room of the one before. Four go at once, since each is a chain of dependent
// steps.
double Model::drop_column(Index position, std::vector<Rotation>& rotations) {
  constexpr Index kTogether = 4;
  const auto rotate = [&](Index c, const double* from, double* to, double& carried) {
    const Rotation rotation = rotations[c];
    const double next = from[position + c + 1];
    to[position + c] = rotation.cosine * carried + rotation.sine * next;
    carried = rotation.cosine * next - rotation.sine * carried;
  };
  const Index count = size_of(places_);
  rotations.clear();
  for (Index first = position + 1; first < count; first += kTogether) {
    const Index rows = std::min(kTogether, count - first);
    double* starts[kTogether + 1] = {&lower_[(first - 1) * first / 2]};
    double carried[kTogether] = {};
    for (Index q = 0; q < rows; ++q) {
      starts[q + 1] = starts[q] + first + q;
      std::copy_n(starts[q + 1], position, starts[q]);
      carried[q] = starts[q + 1][position];
    }
    const Index shared = rows == kTogether ? size_of(rotations) : 0;
    for (Index c = 0; c < shared; ++c) {
      DETPICK_UNROLL
      for (Index q = 0; q < kTogether; ++q) rotate(c, starts[q + 1], starts[q], carried[q]);
    }
    for (Index q = 0; q < rows; ++q) {
      double last = carried[q];
      for (Index c = shared; c < size_of(rotations); ++c) rotate(c, starts[q + 1], starts[q], last);
      const double above = starts[q + 1][first + q];
      const double length = std::sqrt(last * last + above * above);
      rotations.push_back({last / length, above / length});
      starts[q][first + q - 1] = length;
    }
  }
  double left = projection_[position];
  for (Index c = 0; c < size_of(rotations); ++c) {
    rotate(c, projection_.data(), projection_.data(), left);
  }
  if (pool_->width(places_[position]) > 0) --size_;
  places_.erase(places_.begin() + position);
  projection_.pop_back();
  lower_.resize(lower_.size() - count);
  return left;
}

Index Model::position_of(Index place) const {
  const auto found = std::find(places_.begin(), places_.end(), place);
  return found == places_.end() ? -1 : found - places_.begin();
}

Indices Model::heads() const {
  Indices heads;
  heads.reserve(size_);
  for (const Index place : places_) {
    if (pool_->width(place) > 0) heads.push_back(place);
  }
  return heads;
}

Terms Model::terms() const {
  Terms terms = heads();
  for (Index& head : terms) head = pool_->column(head);
  std::sort(terms.begin(), terms.end());
  return terms;
}

double Model::residual() const {
  const double explained = dot(projection_.data(), projection_.data(), size_of(projection_));
  return std::max(1 - slab().shrinkage * explained, kLeastResidual);
}

double Model::score() const {
  double log_volume = slab().log_volume * static_cast<double>(places_.size());
  double pivots = 1;  // multiplied up, to spare logarithms
  for (Index i = 0; i < size_of(places_) && !slab().zellner(); ++i) {
    log_volume -= pool_->data().term_log_det(pool_->column(places_[i]));
    pivots *= row(i)[i];
    if (pivots > 1e-100 && pivots < 1e100) continue;
    log_volume += 2 * std::log(pivots);
    pivots = 1;
  }
  return -log_volume / 2 - std::log(pivots) - pool_->data().freedom() / 2 * std::log(residual()) +
         prior_->by_size[size_] + slab().log_weight;
}

void Model::solve_upper(std::vector<double>& values) const {
  for (Index i = size_of(values) - 1; i >= 0; --i) {
    const double value = values[i] /= row(i)[i];
    Eigen::Map<Vector>(values.data(), i) -= value * VectorMap(row(i), i);
  }
}

std::vector<double> Model::mean() const {
  std::vector<double> values = projection_;
  for (double& value : values) value *= slab().shrinkage;
  solve_upper(values);
  return values;
}

Draw Model::draw(Random& random) const {
  Draw draw{terms(), places_, projection_, 0, score()};
  draw.sigma = std::sqrt(residual() / chi_squared(pool_->data().freedom(), random));
  const double spread = draw.sigma * std::sqrt(slab().shrinkage);
  for (double& value : draw.values) value = slab().shrinkage * value + spread * random.normal();
  solve_upper(draw.values);
  for (Index& place : draw.columns) place = pool_->column(place);
  return draw;
}

void sort_distinct(std::vector<ScoredModel>& models) {
  std::sort(models.begin(), models.end(), [](const ScoredModel& a, const ScoredModel& b) {
    return a.score != b.score ? a.score > b.score : a.terms < b.terms;
  });
  std::vector<ScoredModel> distinct;
  for (ScoredModel& model : models) {
    const auto same = [&](const ScoredModel& other) { return other.terms == model.terms; };
    if (model.score > -kInfinity && std::none_of(distinct.begin(), distinct.end(), same)) {
      distinct.push_back(std::move(model));
    }
  }
  models = std::move(distinct);
}

ScoredModel score_model(const Pool& pool, const Prior& prior, const Terms& terms, Index near) {
  // Each column sharpens the peak, so a large model needs only the levels around it.
  const double depth = pool.data().columns_of(terms).size() > 24 ? 30 : kInfinity;
  ScoredModel scored{terms};
  double total = 0;  // of exp(score - scored.score)
  for (const Index step : {1, -1}) {
    for (Index level = step > 0 ? near : near - 1; level >= 0 && level < size_of(prior.slabs);
         level += step) {
      const Model model(pool, prior, level, terms);
      if (model.size() < size_of(terms)) return {terms};
      const double score = model.score();
      if (score > scored.score) {
        total *= std::exp(scored.score - score);
        scored.score = score;
        scored.level = level;
      }
      total += std::exp(score - scored.score);
      if (score < scored.score - depth) break;
    }
  }
  scored.score += std::log(total);
  return scored;
}

}  // namespace detpick::variables
