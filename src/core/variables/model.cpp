#include "core/variables/model.h"

#include <algorithm>
#include <cmath>

#include "core/variables/laplace.h"

namespace detpick::variables {
namespace {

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

double dot(const double* a, const double* b, Index count) {
  return VectorMap(a, count).dot(VectorMap(b, count));
}

}  // namespace

Model::Model(const WorkingSet& working, const Scoring& scoring, Index level, const Terms& terms)
    : working_(&working), scoring_(&scoring), level_(level) {
  for (const Index head : terms) add(working.place_of(head));
}

bool Model::add(Index head, const Matrix* projections) {
  const Index before = size_of(places_);
  const Index end = head + working_->width(head);
  if (before + end - head > scoring_->most_columns) return false;
  for (Index place = head; place < end; ++place) {
    const Index count = size_of(places_);
    const Vector& gram = working_->gram(place);
    lower_.resize(lower_.size() + count + 1);
    double* added = &lower_[count * (count + 1) / 2];
    const Index known = projections != nullptr ? before : 0;
    for (Index i = 0; i < known; ++i) added[i] = (*projections)(place, i);
    for (Index i = known; i < count; ++i) {
      const double entry = gram[places_[i]] * (i < before ? 1 : 1 + slab().ridge);
      added[i] = (entry - dot(added, row(i), i)) / row(i)[i];
    }
    double pivot = gram[place] * (1 + slab().ridge) - dot(added, added, count);
    if (pivot < slab().least_pivot) {
      places_.resize(before);
      projection_.resize(before);
      lower_.resize(before * (before + 1) / 2);
      return false;
    }
    // Rounding must not take a pivot below what the ridge alone guarantees.
    pivot = std::max(pivot, place == head ? slab().ridge : kEpsilon);
    added[count] = std::sqrt(pivot);
    projection_.push_back(
        (working_->response_cross(place) - dot(added, projection_.data(), count)) / added[count]);
    places_.push_back(place);
  }
  ++size_;
  return true;
}

void Model::drop(Index head) {
  std::vector<Rotation> rotations;
  const Index position = position_of(head);
  for (Index i = working_->width(head) - 1; i >= 0; --i) drop_column(position + i, rotations);
}

// Without its row, each later row has one entry above the diagonal, which a rotation removes. A row
// moves up into the room of the one before.
double Model::drop_column(Index position, std::vector<Rotation>& rotations) {
  const auto rotate = [&](const double* from, double* to) {
    double carried = from[position];
    for (Index c = 0; c < size_of(rotations); ++c) {
      const double next = from[position + c + 1];
      to[position + c] = rotations[c].cosine * carried + rotations[c].sine * next;
      carried = rotations[c].cosine * next - rotations[c].sine * carried;
    }
    return carried;
  };
  const Index count = size_of(places_);
  rotations.clear();
  for (Index i = position + 1; i < count; ++i) {
    double* to = &lower_[(i - 1) * i / 2];
    std::copy_n(row(i), position, to);
    const double last = rotate(row(i), to);
    const double length = std::sqrt(last * last + row(i)[i] * row(i)[i]);
    rotations.push_back({last / length, row(i)[i] / length});
    to[i - 1] = length;
  }
  const double left = rotate(projection_.data(), projection_.data());
  if (working_->width(places_[position]) > 0) --size_;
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

  for (const Index place : places_) {
    if (working_->width(place) > 0) heads.push_back(place);
  }
  return heads;
}

Terms Model::terms() const {
  Terms terms = heads();
  for (Index& head : terms) head = working_->column(head);
  std::sort(terms.begin(), terms.end());
  return terms;
}

bool Model::is_margin(Index head) const {
  if (scoring_->margins.empty()) return false;
  return std::any_of(places_.begin(), places_.end(), [&](Index place) {
    const Terms& margins = scoring_->margins[working_->column(place)];
    return std::find(margins.begin(), margins.end(), working_->column(head)) != margins.end();
  });
}

double Model::residual() const {
  return slab().residual(dot(projection_.data(), projection_.data(), size_of(projection_)));
}

double Model::score() const {
  double log_volume = slab().log_volume * static_cast<double>(places_.size());
  for (Index i = 0; i < size_of(places_) && !slab().zellner(); ++i) {
    log_volume +=
        2 * std::log(row(i)[i]) - working_->data().term_log_det(working_->column(places_[i]));
  }
  double log_odds = 0;
  for (const Index place : places_) log_odds += scoring_->log_odds[working_->column(place)];
  return scoring_->score(slab(), size_, log_volume, residual()) + log_odds;
}

double Model::exact_score() const {
  return scoring_->laplace != nullptr ? scoring_->laplace_score(terms(), slab()) : score();
}

Coefficients Model::solve_upper(Vector values) const {
  Indices columns = places_;
  for (Index i = values.size() - 1; i >= 0; --i) {
    const double value = values[i] /= row(i)[i];
    values.head(i) -= value * VectorMap(row(i), i);
    columns[i] = working_->column(places_[i]);
  }
  return {Vector::Zero(working_->data().fixed_spread().size()), std::move(columns),
          std::move(values)};
}

Coefficients Model::mean() const {
  if (scoring_->laplace != nullptr)
    return scoring_->laplace->fit(terms(), slab().scale).coefficients();
  return solve_upper(slab().shrinkage * VectorMap(projection_.data(), size_of(projection_)));
}

Draw Model::draw(Random& random) const {
  if (scoring_->laplace != nullptr) {
    const Terms own = terms();
    const Laplace::Fit fit = scoring_->laplace->fit(own, slab().scale);
    return {own, fit.coefficients(&random), 0,
            fit.log_bayes_factor + scoring_->log_prior(own, slab())};
  }
  const double sigma = std::sqrt(residual() / chi_squared(scoring_->freedom, random));
  Vector values = slab().shrinkage * VectorMap(projection_.data(), size_of(projection_));
  for (Index i = 0; i < values.size(); ++i)
    values[i] += sigma * std::sqrt(slab().shrinkage) * random.normal();
  Draw draw{terms(), solve_upper(std::move(values)), sigma, score()};
  const Vector& spread = working_->data().fixed_spread();
  for (Index i = 0; i < spread.size(); ++i)
    draw.coefficients.fixed[i] = spread[i] * sigma * random.normal();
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

ScoredModel score_model(const WorkingSet& working, const Scoring& scoring, const Terms& terms,
                        Index near) {
  // Each column sharpens the peak, so a large model needs only the levels around it.
  const double depth = working.data().columns_of(terms).size() > 24 ? 30 : kInfinity;
  if (!scoring.is_hereditary(terms)) return {terms};
  ScoredModel scored{terms};
  double total = 0;  // of exp(score - scored.score)
  for (const Index step : {1, -1}) {
    for (Index level = step > 0 ? near : near - 1; level >= 0 && level < size_of(scoring.slabs);
         level += step) {
      double score = 0;
      if (scoring.laplace != nullptr) {
        score = scoring.laplace_score(terms, scoring.slabs[level]);
      } else {
        const Model model(working, scoring, level, terms);
        score = model.size() == size_of(terms) ? model.score() : -kInfinity;
      }
      if (score == -kInfinity) continue;
      if (score > scored.score) {
        total *= std::exp(scored.score - score);
        scored.score = score;
        scored.level = level;
      }
      total += std::exp(score - scored.score);
      if (score < scored.score - (scoring.laplace != nullptr ? 15 : depth)) break;
    }
  }
  scored.score += std::log(total);
  return scored;
}

}  // namespace detpick::variables
