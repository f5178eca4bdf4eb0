#include <algorithm>
#include <cmath>

#include "core/linalg/tall.h"
#include "core/variables/laplace.h"
#include "core/variables/posterior.h"

namespace detpick::variables {
namespace {

constexpr Index kDraws = 3000;
constexpr double kNegligible = -32;  // on the log scale, beside the reference model
constexpr double kLargestExponent = 300;

using Mask = std::uint32_t;  // bit t is term t

// Sums over the models at one level, which have weight exp(score - reference).
struct LevelSums {
  explicit LevelSums(const CrossProducts& data)
      : inclusion(Vector::Zero(data.columns())),
        mean(Vector::Zero(data.columns() + data.fixed_spread().size())) {}

  // Returns the model's weight.
  double record(Mask mask, double score) {
    top = std::max(top, score);
    if (score < kNegligible) return 0;
    models.emplace_back(mask, std::exp(std::min(score, kLargestExponent)));
    mass += models.back().second;
    return models.back().second;
  }

  double mass = 0;
  double top = -kInfinity;
  Vector inclusion, mean;
  std::vector<std::pair<Mask, double>> models;
};

// A walk over the tree of all models at one level. Each step eliminates one term from the Schur
// complement of the terms after it, so that most models cost a handful of operations.
class LevelWalk : public LevelSums {
 public:
  LevelWalk(const WorkingSet& working, const Scoring& scoring, Index level, double reference,
            Context& context)
      : LevelSums(working.data()),
        data_(working.data()),
        scoring_(scoring),
        slab_(scoring.slabs[level]),
        reference_(reference),
        context_(context),
        count_(size_of(data_.terms())),
        response_(data_.columns()),

        sums_(Matrix::Zero(response_ + 1, count_ + 1)) {
    double favour = 0;  // the most that prior odds can add
    Matrix root(response_ + 1, response_ + 1);
    for (const Index head : data_.terms()) {
      const Index width = data_.width(head);
      for (Index j = head; j < head + width; ++j) {
        root.col(j) << working.gram(j), working.response_cross(j);
      }
      root.block(head, head, width, width) *= 1 + slab_.ridge;
      Mask margins = 0;
      for (Index t = 0; t < count_; ++t) {
        if (t != size_of(margins_) && contains(scoring.with_margins({head}), data_.terms()[t]))
          margins |= Mask{1} << t;
      }
      margins_.push_back(margins);
      favour += std::max(scoring.log_odds[head], 0.0);
      complements_.emplace_back(response_ + 1 - head, response_ + 1 - head);
    }
    root(response_, response_) = 1;

    // No model fits better than the full one, and none has a likelier size than the likeliest.
    const Model full(working, scoring, level, data_.terms());
    const double least = full.size() == count_ ? full.residual() : slab_.residual(1);
    ceilings_.assign(count_ + 2, -kInfinity);
    for (Index k = count_; k >= 0; --k) {
      ceilings_[k] = std::max(ceilings_[k + 1], score(k, 0, least) + favour);
    }
    record(0, score(0, 0, 1));
    extend({root.data(), root.rows(), 0}, {});
    mean.head(response_) = slab_.shrinkage * sums_.col(0).head(response_);
  }

 private:
  // The lower triangle of a Schur complement, for the columns from `first` on and the response.
  struct Complement {
    const double* data;
    Index stride, first;
    const double* diagonal(Index j) const { return data + (j - first) * (stride + 1); }
  };
  struct Node {
    Mask mask = 0, margins = 0;
    Index next = 0, size = 0, columns = 0;
    double log_volume = 0, log_odds = 0;
  };

  double score(Index size, double log_volume, double residual) const {
    return scoring_.score(slab_, size, log_volume, residual) - reference_;
  }

  // Leaves the term's multipliers in its own columns of `out`, and the new complement after them.
  bool eliminate(const Complement& from, Index head, Matrix& out, double& log_volume) const {
    const Index size = out.rows();
    const Complement in_place{out.data(), size, head};
    for (Index c = 0; c < data_.width(head); ++c) {
      const Complement& source = c == 0 ? from : in_place;
      const double* column = source.diagonal(head + c) - c;
      if (column[c] < slab_.least_pivot) return false;
      const double pivot = std::max(column[c], c == 0 ? slab_.ridge : kEpsilon);
      log_volume += slab_.log_volume + (slab_.zellner() ? 0 : std::log(pivot));
      for (Index j = c + 1; j < size; ++j) {
        const double multiplier = column[j] / pivot;
        const double* before = source.diagonal(head + j) - j;
        double* after = &out(0, j);
        for (Index i = j; i < size; ++i) after[i] = before[i] - multiplier * column[i];
        out(j, c) = multiplier;
      }
      if (size > 64) context_.check();
    }
    if (!slab_.zellner()) log_volume -= data_.term_log_det(head);
    return true;
  }

  // Visits the models that add later terms to `node`, and returns their mass. Their weighted
  // coefficients are added to column node.size of sums_: a coefficient is linear in the later ones,
  // so back-substitution works on the sums.
  double extend(const Complement& from, const Node& node) {
    double total = 0;
    for (Index t = node.next; t < count_; ++t) {
      const double log_count = 0.7 * static_cast<double>(count_ - t);
      if (ceilings_[node.size + 1] - node.log_volume / 2 + log_count < kNegligible) break;
      if ((++visits_ % 1024 == 0 && context_.out_of_time()) || context_.timed_out()) break;
      const Index head = data_.terms()[t];
      const Index width = data_.width(head);
      Node child{node.mask | Mask{1} << t,
                 node.margins | margins_[t],
                 t + 1,
                 node.size + 1,
                 node.columns + width,
                 node.log_volume,
                 node.log_odds + scoring_.log_odds[head]};
      const Mask lacking = child.margins & ~child.mask;
      Matrix& out = complements_[t];
      if (child.columns > scoring_.most_columns || lacking % (Mask{1} << t) != 0) continue;
      if (!eliminate(from, head, out, child.log_volume)) continue;
      const Index last = out.rows() - 1;
      const double residual = slab_.residual(1 - out(last, last));
      double* sums = &sums_(head, child.size);
      std::fill_n(sums, last, 0.0);
      double weight =
          lacking != 0
              ? 0
              : record(child.mask, score(child.size, child.log_volume, residual) + child.log_odds);
      weight += extend({out.data(), out.rows(), head}, child);
      for (Index c = width - 1; c >= 0; --c) {
        sums[c] = weight * out(last, c);
        for (Index j = c + 1; j < last; ++j) sums[c] -= out(j, c) * sums[j];
      }
      for (Index j = 0; j < last; ++j) sums_(head + j, node.size) += sums[j];
      inclusion[head] += weight;
      total += weight;
    }
    return total;
  }

  const CrossProducts& data_;
  const Scoring& scoring_;
  const Slab& slab_;
  double reference_;
  Context& context_;
  Index count_;
  Index response_;  // the response's row, after all the columns

  Index visits_ = 0;
  std::vector<Mask> margins_;
  Matrix sums_;
  std::vector<Matrix> complements_;
  std::vector<double> ceilings_;
};

// `count` evenly spaced quantiles of the weighted models.
std::vector<Mask> spread_over(const LevelSums& walk, Index count) {
  std::vector<Mask> masks;
  double reached = 0.5;
  for (const auto& [mask, weight] : walk.models) {
    reached += weight / walk.mass * static_cast<double>(count);
    while (size_of(masks) < static_cast<Index>(reached)) masks.push_back(mask);
  }
  return masks;
}

Terms terms_of(const CrossProducts& data, Index mask) {
  Terms terms;
  for (Index t = 0; t < size_of(data.terms()); ++t) {
    if ((mask >> t & 1) != 0) terms.push_back(data.terms()[t]);
  }
  return terms;
}

// Fits one model after another, by the outcome's own likelihood.
std::vector<LevelSums> fit_every_model(const CrossProducts& data, const Scoring& scoring,
                                       double reference, Context& context) {
  std::vector<LevelSums> levels(scoring.slabs.size(), LevelSums(data));
  const Mask count = Mask{1} << data.terms().size();
  for (Mask mask = 0; mask < count && !context.out_of_time(); ++mask) {
    context.report("Enumerating", static_cast<double>(mask) / count);
    const Terms terms = terms_of(data, mask);
    if (!scoring.is_hereditary(terms)) continue;
    scoring.laplace->trim();
    double before = -kInfinity;
    for (Index level = 0; level < size_of(levels); ++level) {
      const Laplace::Fit fit = scoring.laplace->fit(terms, scoring.slabs[level].scale);
      const double score =
          fit.log_bayes_factor + scoring.log_prior(terms, scoring.slabs[level]) - reference;
      LevelSums& sums = levels[level];
      if (score < kNegligible / 2 && score < std::exchange(before, score)) break;
      const double weight = sums.record(mask, score);
      if (weight == 0) continue;
      const Coefficients mean = fit.coefficients();
      for (const Index head : terms) sums.inclusion[head] += weight;
      for (Index i = 0; i < mean.values.size(); ++i)
        sums.mean[mean.columns[i]] += weight * mean.values[i];
      sums.mean.tail(mean.fixed.size()) += weight * mean.fixed;
    }
  }
  return levels;
}

// Each level gets its share of the draws, from the quantiles of its own models.
std::vector<Draw> draw_models(const WorkingSet& working, const Scoring& scoring,
                              const std::vector<double>& by_level,
                              const std::vector<std::vector<Mask>>& quantiles, Context& context) {
  std::vector<Draw> draws;
  Random random = context.random(0);
  double reached = 0.5;
  for (Index level = 0; level < size_of(by_level); ++level) {
    reached += by_level[level] * kDraws;
    const Index count = static_cast<Index>(reached) - size_of(draws);
    const auto mask = [&](Index i) {
      return quantiles[level][(2 * i + 1) * size_of(quantiles[level]) / (2 * count)];
    };
    for (Index i = 0; i < count;) {
      context.check();
      const Mask current = mask(i);
      const Model model(working, scoring, level, terms_of(working.data(), current));
      for (; i < count && mask(i) == current; ++i) draws.push_back(model.draw(random));
    }
  }
  return draws;
}

}  // namespace

std::optional<Posterior> enumerate_models(const WorkingSet& working, const Scoring& scoring,
                                          double reference, Index listed, Context& context) {
  const CrossProducts& data = working.data();
  const Index levels = size_of(scoring.slabs);
  Posterior posterior;
  posterior.inclusion = posterior.error = Vector::Zero(data.columns());
  posterior.mean.setZero(data.columns() + data.fixed_spread().size());
  std::vector<LevelSums> fitted;
  if (scoring.laplace != nullptr) fitted = fit_every_model(data, scoring, reference, context);
  Vector by_model = Vector::Zero(Index{1} << data.terms().size());
  std::vector<std::vector<Mask>> quantiles;
  double total = 0;
  for (Index level = 0; level < levels; ++level) {
    context.report("Enumerating", static_cast<double>(level) / static_cast<double>(levels));
    const LevelSums walk = fitted.empty() ? LevelWalk(working, scoring, level, reference, context)
                                          : std::move(fitted[level]);
    if (context.timed_out()) return std::nullopt;
    if (walk.top > kLargestExponent) {
      return enumerate_models(working, scoring, reference + walk.top, listed, context);
    }
    posterior.inclusion += walk.inclusion;
    posterior.mean += walk.mean;
    posterior.by_level.push_back(walk.mass);
    total += walk.mass;
    for (const auto& [mask, weight] : walk.models) by_model[mask] += weight;
    quantiles.push_back(spread_over(walk, kDraws));
  }
  posterior.inclusion /= total;
  posterior.mean /= total;
  for (double& mass : posterior.by_level) mass /= total;
  posterior.log_total = reference + std::log(total);
  posterior.draws = draw_models(working, scoring, posterior.by_level, quantiles, context);
  for (const Index mask : top_indices(by_model, listed)) {
    if (by_model[mask] > 0) posterior.likely.push_back(terms_of(data, mask));
  }
  return posterior;
}

}  // namespace detpick::variables
