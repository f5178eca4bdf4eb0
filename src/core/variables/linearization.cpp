#include "core/variables/linearization.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/variables/moves.h"

namespace detpick::variables {
namespace {

constexpr int kMostLinearizations = 12;
constexpr double kStableGain = 1;  // nats: a search that gains less has found nothing new
// A column is quadratic if one standard error of its coefficient moves no row's linear predictor,
// or no residual in units of the errors' scale, by more than this. Scores are then off by about
// 0.1.
constexpr double kQuadraticReach = 0.05;
constexpr double kClip = 5;  // standard deviations
// Terms are calibrated up to this many for each move, and this many nats below its best choice.
constexpr Index kMostCalibrated = 80;
constexpr double kCalibratedGain = 8;

bool is_student(const Family& family) { return family.distribution == Distribution::kStudent; }

bool is_quadratic(const Linearization& at, Index head) {
  const double unit =
      is_student(at.family)
          ? std::sqrt(at.family.information() * at.family.root_weights.square().mean())
          : 1;
  for (Index j = head; j < head + at.data.width(head); ++j) {
    if (unit * at.data.origin(j).spread > kQuadraticReach * at.data.origin(j).length) return false;
  }
  return true;
}

PriorOptions stretched(PriorOptions options, const Family& family, const Laplace::Prior& slab,
                       const Tangent& tangent) {
  const double weight = family.root_weights.square().sum();
  options.stretch =
      slab.unit * (family.root_weights.square() * tangent.curvature.array()).sum() / weight;
  // Under separation the data would favour any scale, however large.
  if (family.distribution == Distribution::kBinomial)
    options.largest_scale = 16 * std::max(weight, 1.0);
  return options;
}

// Residuals that are only clipped, where the t distribution's slope falls to zero. They show a
// large effect on a few rows. With many ties they show any effect, since only the tail can vary.
//
// Ties can make their variance so small that one row is evidence enough. `guarded` prevents that.
Tangent clipped_tangent(const Family& family, const Vector& fitted, bool guarded) {
  const auto count = static_cast<double>(fitted.size());
  // The first is about the largest that normal errors would give.
  const double clip = family.has_many_ties() ? std::sqrt(1.5 * std::log(count)) : kClip;
  double variance = 0;
  Vector clipped;
  for (int pass = 0; pass < 3; ++pass) {
    const double limit = clip * std::max(family.scale, std::sqrt(variance));
    clipped = (family.y - fitted).cwiseMin(limit).cwiseMax(-limit);
    variance = clipped.squaredNorm() / count;
  }
  variance = std::max(variance, std::pow(guarded ? family.scale : family.scale / 10, 2));
  return {clipped / variance, Vector::Constant(clipped.size(), 1 / variance)};
}

double largest_leverage(const Matrix& design) {
  Matrix factor = gram(design);
  return cholesky(factor) ? row_scores(design, invert_upper(factor.transpose())).maxCoeff() : 1;
}

// Moves `fitted` to the mode of `terms`, in turn with the family's shape and the slab's scale.
double refit(const Rows& rows, const Terms& terms, const PriorOptions& options, Family& family,
             Laplace::Prior& slab, Vector& fitted, Context& context) {
  const Matrix design = rows.design(rows.columns_of(terms), 0, rows.rows());
  const auto count = static_cast<double>(rows.rows());
  // A given v1 is on the link scale.
  const bool on_link = options.scale > 0 && !options.zellner && !is_student(family);
  double evidence = 0;
  for (int pass = 0; pass < 20; ++pass) {
    slab.unit = on_link ? family.root_weights.square().mean() : 1 / family.information();
    const Laplace::Fit fit = Laplace(rows, family, slab, fitted, family.expected(fitted), context)
                                 .fit(terms, slab.scale);
    if (fit.log_bayes_factor == -kInfinity) break;
    times_vector(design, fit.mean, fitted);
    const double before = family.information();
    evidence = family.fit_shape(fitted, design.cols());
    if (options.scale == 0 && !terms.empty()) {
      const double typical =
          fit.coefficients().values.array().square().mean() * family.information();
      // The t likelihood has several modes, and a narrow slab would hide those with large effects.
      slab.scale = std::max(typical, is_student(family) ? 100 * count : 16);
      if (family.distribution == Distribution::kBinomial)
        slab.scale = std::min(slab.scale, 16 * count);
    }
    if (std::abs(std::log(family.information() / before)) < 0.05 || context.out_of_time()) break;
  }
  if (!on_link) slab.unit = 1 / family.information();
  return evidence;
}

// How far the working regression's score is too low.
double error_of(const Model& model) { return model.exact_score() - model.score(); }

// Measures the error in the gain of each term of the model.
void set_anchors(Linearization& at, const ScoredModel& best, Context& context) {
  at.scoring.anchors.clear();
  if (at.scoring.laplace == nullptr) return;
  const WorkingSet& working = at.search.working_set_with(best.terms);
  ModelMoves moves(Model(working, at.scoring, best.level, best.terms));
  const double at_best = error_of(moves.model());
  for (const Index place : moves.model().heads()) {
    if (context.out_of_time()) return;
    moves.drop(place);
    const double shift = at_best - error_of(moves.model());
    if (std::isfinite(shift))
      at.scoring.anchors.push_back({working.column(place), shift, moves.pivot(place)});
    moves.add(place);
  }
}

// Measures the error that remains for other terms, each in the addition or swap that suits it best.
void set_corrections(Linearization& at, const ScoredModel& best, Context& context) {
  if (at.scoring.laplace == nullptr) return;
  const WorkingSet& working = at.search.working_set_with(best.terms);
  ModelMoves moves(Model(working, at.scoring, best.level, best.terms));
  std::map<Index, std::pair<double, Scoring::Correction>> measured;  // with the move's score
  for_each_submodel(moves, context, [&](Index dropped, double, const Vector& gains, double top) {
    const Model& model = moves.model();
    const double before = model.exact_score();
    const double least = std::max(dropped < 0 ? 0 : top, 0.0) - kCalibratedGain;
    for (const Index place : top_indices(gains, kMostCalibrated)) {
      if (!(gains[place] > least) || context.out_of_time()) break;
      const Index head = working.column(place);
      const auto known = measured.find(head);
      // A swap for an unrelated term is an addition and a drop, which are measured already.
      const bool unrelated = dropped >= 0 && std::abs(working.gram(dropped)[place]) < 0.3;
      if (place == dropped || unrelated || is_quadratic(at, head)) continue;
      if (known != measured.end() && known->second.first > before + gains[place]) continue;
      const double after =
          at.scoring.laplace_score(sorted_union(model.terms(), {head}), model.slab());
      const double shift = after - before - gains[place];
      if (std::isfinite(shift))
        measured[head] = {before + gains[place], {head, shift, moves.pivot(place)}};
    }
  });
  for (const auto& entry : measured) at.scoring.corrections.push_back(entry.second.second);
  at.search.screen();
}

}  // namespace

Linearization::Linearization(const Rows& rows, const Family& likelihood,
                             const PriorOptions& options, const Laplace::Prior& prior,
                             const Vector& fitted, const Tangent& tangent, const PairFinder& pairs,
                             Context& context)
    : family(likelihood),
      slab(prior),
      laplace(rows, family, slab, fitted, tangent, context),
      data(rows, fitted + tangent.slope.cwiseQuotient(tangent.curvature), tangent.curvature,
           context),
      scoring(data, stretched(options, family, slab, tangent)),
      search(data, scoring, pairs, context) {
  const auto quadratic = [&](Index head) { return is_quadratic(*this, head); };
  if (family.has_many_ties()) return;
  if (!std::all_of(data.terms().begin(), data.terms().end(), quadratic)) scoring.laplace = &laplace;
}

std::unique_ptr<Linearization> linearize_at_best(const Rows& rows, Family family,
                                                 const PriorOptions& options,
                                                 const PairFinder& pairs, Context& context) {
  // The start is the empty model, because a fit under normal errors has absorbed the outliers.
  Terms terms;
  Vector fitted = family.starting_values();
  const auto count = static_cast<double>(rows.rows());
  Laplace::Prior slab{options.zellner, 1,
                      options.scale > 0 ? options.scale : count * (is_student(family) ? 100 : 1)};
  bool clipping = is_student(family) && !family.has_many_ties();
  bool guarded = !family.has_many_ties();
  for (int round = 1;; ++round) {
    const double evidence = refit(rows, terms, options, family, slab, fitted, context);
    const bool last = round == kMostLinearizations || context.out_of_time();
    clipping = clipping && !last;
    auto at = std::make_unique<Linearization>(rows, family, options, slab, fitted,
                                              clipping || family.has_many_ties()
                                                  ? clipped_tangent(family, fitted, guarded)
                                                  : family.expected(fitted),
                                              pairs, context);
    at->evidence = evidence;
    const ScoredModel start = at->search.remember(terms);
    if (start.score > -kInfinity) set_anchors(*at, start, context);
    at->search.improve(false);
    if (!clipping && (last || at->search.best().score < start.score + kStableGain))
      at->search.try_groups();
    const ScoredModel best = at->search.best();
    // Under one untied response is expected among the rows that decide some coefficient.
    if (!guarded && !last &&
        largest_leverage(rows.design(rows.columns_of(best.terms), 0, rows.rows())) >
            1 - family.tied) {
      guarded = true;
      continue;
    }
    const bool stable = best.score < start.score + kStableGain;
    if (last || (stable && !clipping)) {
      set_anchors(*at, best, context);
      set_corrections(*at, best, context);
      return at;
    }
    clipping = clipping && !stable && at->scoring.laplace != nullptr;
    terms = best.terms;
    const Laplace::Fit fit = at->laplace.fit(terms, slab.scale);
    if (fit.log_bayes_factor > -kInfinity)
      times_vector(rows.design(fit.columns, 0, rows.rows()), fit.mean, fitted);
  }
}

double tail_evidence(const Rows& rows, const Scoring& scoring, const Terms& terms, bool left_out,
                     Context& context) {
  WorkingSet working(rows);
  working.reset(terms, context);
  const Model model(working, scoring, score_model(working, scoring, terms).level, terms);
  // The residuals of an exact fit are rounding and shrinkage.
  if (model.residual() < 1e-10) return 0;
  const Coefficients mean = model.mean();
  const Index fixed = mean.fixed.size();
  const Index count = mean.values.size();
  Matrix upper = Matrix::Zero(fixed + count, fixed + count);
  upper.diagonal().head(fixed) = rows.fixed_spread().cwiseInverse();
  for (Index i = 0; i < count; ++i)
    upper.col(fixed + i).segment(fixed, i + 1) = VectorMap(model.row(i), i + 1);
  const Matrix whitener = invert_upper(upper);
  Vector residuals(rows.rows());
  for_row_blocks(rows.rows(), fixed + count, context, [&](Index first, Index height, int) {
    const Matrix design = rows.design(mean.columns, first, height);
    Vector fitted(height);
    Vector leverages(height);
    times_vector(design.rightCols(count), mean.values, fitted);
    product_row_norms(design, whitener, true, leverages);
    const Eigen::ArrayXd free = (1 - leverages.array()).max(1e-6);
    residuals.segment(first, height) = (rows.response().segment(first, height) - fitted).array() /
                                       (left_out ? free : Eigen::ArrayXd(free.sqrt()));
  });
  // This is the kurtosis of a t distribution with 34 degrees of freedom, which is as good as
  // normal.
  const double kurtosis =
      residuals.array().square().square().mean() / std::pow(residuals.array().square().mean(), 2);
  if (!(kurtosis > 3.2)) return 0;
  Family student{Distribution::kStudent, {residuals.data(), residuals.size()}, {}, {}};
  return student.fit_shape(Vector::Zero(rows.rows()), 0);
}

}  // namespace detpick::variables
