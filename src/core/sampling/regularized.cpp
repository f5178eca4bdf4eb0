#include "core/sampling/regularized.h"

#include <cmath>

#include "core/linalg/column_basis.h"
#include "core/linalg/lapack.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/sampling/eigenvector_choice.h"
#include "core/sampling/fixed_size.h"
#include "core/sampling/projection.h"
#include "core/sampling/weighted_draw.h"

namespace detpick {
namespace {

double probability_of(double logit) { return 1 / (1 + std::exp(-logit)); }

// With the prior's rows below `rows`: the log determinant of their information, and if asked the
// top rows of an orthonormal basis of their columns.
double log_information(const MatrixView& rows, const MatrixView& prior, Matrix* basis = nullptr) {
  constexpr double kAliased = 1e-12;  // the share of a column's length that the others must leave
  Matrix all = stack_rows(rows, prior);
  double total = 0;
  for (Index j = 0; j < all.cols(); ++j) {
    const double length = all.col(j).blueNorm();
    if (length > 0) all.col(j) /= length;
    total += std::log(length);
  }
  const PivotedQr qr = pivoted_qr(all, basis == nullptr ? 0 : std::min(all.rows(), all.cols()));
  const Eigen::ArrayXd pivots = qr.r.diagonal().cwiseAbs();
  const Index rank = (pivots > kAliased).count();
  if (basis != nullptr) *basis = qr.q.topLeftCorner(rows.rows(), rank);
  return rank < all.cols() ? -kInfinity : 2 * (total + pivots.log().sum());
}

// With the expected size right, about one try in 2.5 standard deviations of the size succeeds.
constexpr Index kMostTries = 1000000;

// Independent picks in time proportional to their number. Row i owns a stretch of length
// -log(1 - p_i) on a line, and is picked if a Poisson process has a point there.
class BernoulliPicks {
 public:
  explicit BernoulliPicks(const VectorView& p) : ends_(p.size()) {
    double total = 0;
    for (Index i = 0; i < p.size(); ++i) {
      if (p[i] == 1) certain_.push_back(i);
      if (p[i] > 0 && p[i] < 1) total -= std::log1p(-p[i]);
      ends_[i] = total;
    }
  }

  Indices draw(Random& random) const {
    Indices picks;
    for (Index i = -1; true; picks.push_back(i)) {
      const double point = (i < 0 ? 0 : ends_[i]) - std::log(random.uniform());
      i = first_above(ends_, point, i + 1, ends_.size());
      if (i == ends_.size()) break;
    }
    Indices all(picks.size() + certain_.size());
    std::merge(picks.begin(), picks.end(), certain_.begin(), certain_.end(), all.begin());
    return all;
  }

 private:
  Vector ends_;
  Indices certain_;
};

class RegularizedLaw : public Law {
 public:
  // A fixed size is met by rejection, so the expected size must be near it.
  RegularizedLaw(RegularizedDpp process, Index k, const Limits& limits, Context& context)
      : process_(std::move(process)), k_(k), limits_(limits), context_(context) {}

  Draws draw(Index count) override {
    const EigenvectorChoice choice(process_.chance.unaryExpr(&logit_of), kAnySize);
    const BernoulliPicks bernoulli(process_.p);
    const double projections = count * (k_ == kAnySize ? 1.0 : 4.0);  // with the rejected ones
    const ProjectionSampler sampler(process_.basis, projections * process_.chance.sum(),
                                    projections, limits_.bytes, context_);
    return repeat_draws(count, {}, context_, [&](Random& random) {
      for (Index tries = 0; tries < kMostTries; ++tries) {
        context_.check();
        Indices rows = bernoulli.draw(random);
        const Indices eigenvectors = choice.draw(random);
        const Index picked = size_of(rows);
        const Index more = size_of(eigenvectors);
        if (k_ != kAnySize && (std::max(picked, more) > k_ || picked + more < k_)) continue;
        for (const Index row : sampler.draw(eigenvectors, {}, random, context_)) {
          if (!std::binary_search(rows.begin(), rows.begin() + picked, row)) rows.push_back(row);
        }
        if (k_ == kAnySize || size_of(rows) == k_) return rows;
      }
      throw DppRefusal("improbable_size");
    });
  }

  Vector inclusion() override {
    if (k_ == kAnySize) return free_inclusion(process_, context_);
    Vector chances;
    chance_of_size(process_, k_, &chances, context_);
    return chances;
  }

  Vector log_probs(const Draws& sets) override {
    const auto logit = process_.logit.array();
    const Index certain = (logit == kInfinity).count();
    const auto log_sum_of_odds = [](double x) {
      return x == kInfinity ? 0 : std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    };
    double log_total = process_.log_det + logit.unaryExpr(log_sum_of_odds).sum();
    if (k_ != kAnySize) log_total += std::log(chance_of_size(process_, k_, nullptr, context_));
    return normalized_logs(sets, log_total, context_, [&](const Indices& rows) {
      const Eigen::ArrayXd own = gather(process_.logit, rows);
      if ((own == kInfinity).count() < certain) return -kInfinity;
      return log_information(process_.rows.rows(rows), process_.prior) +
             (own == kInfinity).select(0, own).sum();
    });
  }

 private:
  RegularizedDpp process_;
  Index k_;
  Limits limits_;
  Context& context_;
};

}  // namespace

RegularizedDpp RegularizedDpp::decompose(const ScaledRows& rows, const Matrix& prior, Vector logit,
                                         Context& context) {
  Vector p = logit.unaryExpr(&probability_of);
  Matrix coordinates;
  const KernelSpectrum spectrum = row_spectrum(rows.weighted(p.cwiseSqrt()), context, &coordinates);
  Matrix top;
  const double log_det = log_information(coordinates, prior, &top);
  RegularizedDpp process{rows, prior, std::move(logit), std::move(p), {}, {}, log_det};
  if (process.is_singular()) return process;
  const Spectrum parts = graded_svd(top);
  process.basis = spectrum.basis.rotated(parts.vectors, context);
  process.chance = parts.values.cwiseAbs2().cwiseMin(1);
  return process;
}

std::unique_ptr<Law> regularized_law(RegularizedDpp process, const Conditions& given,
                                     const Limits& limits, Context& context) {
  if (!given.keep.empty() || !given.drop.empty()) {
    Vector logit = process.logit;
    for (const Index i : given.keep) {
      if (std::exchange(logit[i], kInfinity) == -kInfinity) throw DppRefusal("keep_never");
    }
    for (const Index i : given.drop) {
      if (std::exchange(logit[i], -kInfinity) == kInfinity) throw DppRefusal("drop_always");
    }
    process = RegularizedDpp::decompose(process.rows, process.prior, std::move(logit), context);
  }
  if (process.is_singular()) throw DppRefusal("drop_inestimable");
  if (given.k != kAnySize) {
    const SizeRange range = size_range(process, context);
    if (given.k < range.least || given.k > range.most) {
      throw DppRefusal("outside_sizes", range.least, range.most);
    }
    const Shared<Vector> logit = process.logit;
    const auto logit_at = [&](double shift) -> Vector { return logit.array() + shift; };
    process = shift_to_size(process, logit_at, given.k, range, false, context);
  }
  return std::make_unique<RegularizedLaw>(std::move(process), given.k, limits, context);
}

Draws sample_designs(const MatrixMap& x, const MatrixView& prior, const VectorView& weights,
                     Index k, Index count, const Limits& limits, Context& context) {
  constexpr double kNearlyCertain = 30;  // the largest logit of t
  constexpr double kNearlyNever = -20;   // a shift that stands for the limit as t falls to zero
  const Index n = x.rows();
  if (k == 0 || k == n) return Draws(count, all_indices(k));
  // Weights for a few targets need not span the model, so these rows get a basis of their own.
  const Matrix whiten = whitening_transform(column_basis(x, prior, 0, context));
  const ScaledRows rows{Eigenbasis{{x, {}}, {}, {}, {}}.times(whiten, context), {}};
  RegularizedDpp process{rows, product(prior, whiten), {}, {}, {}, {}, -kInfinity};
  const SizeRange range{size_range(process, context).least, n};
  const bool equal = weights.size() == 0;
  const double start = equal ? logit_of(std::max<double>(k - range.least, 0.2) / n) : 0;
  const auto logit_at = [&](double shift) -> Vector {
    const double t = probability_of(std::min(start + shift, kNearlyCertain));
    if (equal) return Vector::Constant(n, logit_of(t));
    return (t * weights).unaryExpr(&logit_of);
  };
  const auto at = [&](double shift) {
    return RegularizedDpp::decompose(rows, process.prior, logit_at(shift), context);
  };
  if (k == range.least) process = at(kNearlyNever);
  // Equal weights give one law at a fixed size whatever t is, so there t need only be near.
  if (process.is_singular()) process = shift_to_size(at(0), logit_at, k, range, !equal, context);
  return RegularizedLaw(process, k, limits, context).draw(count);
}

// The eigenvalues c of K at s = 1 give those at any s, as s c / (s c + 1 - c).
Vector effective_dimensions(const MatrixMap& x, const MatrixView& prior, const VectorView& shares,
                            Context& context) {
  constexpr double kRoundOff = 1e-14;
  Matrix top;
  log_information(reduced_rows(x, context), prior, &top);
  if (top.rows() < top.cols()) top.transposeInPlace();
  if (shares.size() == 1 && shares[0] == 1) return Vector::Constant(1, top.squaredNorm());
  Eigen::ArrayXd c = large_symmetric_eigen(gram(top), false, context).values.cwiseMax(0);
  c = (c > 1 - kRoundOff).select(1, c);
  return shares.unaryExpr([&](double s) { return (s * c / (s * c + (1 - c))).sum(); });
}

}  // namespace detpick
