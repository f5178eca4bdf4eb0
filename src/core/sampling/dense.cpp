#include "core/sampling/dense.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/lapack.h"
#include "core/linalg/large_symmetric.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/sampling/costs.h"
#include "core/sampling/low_rank.h"
#include "core/sampling/subtract_outer.h"

namespace detpick {
namespace {

// The eigenvalues of a low-rank approximation from below, and the trace of the rest.
struct SpectrumSketch {
  Vector values;
  double tail;
};

struct SizeMoments {
  double mean, variance;
};

// As if the tail were shared by the eigenvalues that the sketch lacks.
SizeMoments size_moments(const SpectrumSketch& sketch, Index n, double scale) {
  const Eigen::ArrayXd odds = scale * sketch.values.array();
  const double others = std::max<Index>(n - odds.size(), 1);
  const double small = scale * sketch.tail / others;
  return {(odds / (1 + odds)).sum() + others * small / (1 + small),
          (odds / (1 + odds).square()).sum() + others * small / ((1 + small) * (1 + small))};
}

double scale_for_mean(const SpectrumSketch& sketch, Index n, double mean) {
  double low = mean / (sketch.values.sum() + sketch.tail);
  double high = low * 1e20;
  for (int step = 0; step < 16; ++step) {
    const double middle = std::sqrt(low) * std::sqrt(high);
    (size_moments(sketch, n, middle).mean < mean ? low : high) = middle;
  }
  return high;
}

// Turns the Cholesky factor L into that of L L' + rows' * rows, by reflections that use up `rows`.
void update_cholesky(Matrix& lower, Matrix& rows) {
  Vector scratch(lower.cols());
  for (Index j = 0; j < lower.cols() && rows.rows() > 0; ++j) {
    const Index rest = lower.cols() - j - 1;
    const double before = lower(j, j);
    const double after = lower(j, j) = std::sqrt(before * before + rows.col(j).squaredNorm());
    auto others = rows.rightCols(rest);
    auto column = lower.col(j).tail(rest);
    auto weights = scratch.head(rest);
    cross_times_vector(others, rows.col(j), weights);
    weights = (column + weights * (1 / (before + after))) * (1 / after);
    column = weights * (before + after) - column;
    run_vectorized<SubtractOuter>(others.data(), rows.rows(), rest, rows.col(j).data(),
                                  weights.data());
  }
}

constexpr Index kStrip = 192;

// Calls body(top, rows) for each strip of rows of an upper triangular matrix's inverse, from the
// diagonal on.
void for_inverse_strips(const Matrix& upper, Context& context,
                        const std::function<void(Index, Matrix&)>& body) {
  const Index n = upper.rows();
  const Index strips = (n + kStrip - 1) / kStrip;
  std::vector<Matrix> corners(strips);
  for (Index s = 0; s < strips; ++s) {
    const Index width = std::min(kStrip, n - s * kStrip);
    corners[s] = invert_upper(
        Matrix(upper.block(s * kStrip, s * kStrip, width, width).triangularView<Eigen::Upper>()));
  }
  context.parallel_for(strips, [&](Index s, int /*worker*/) {
    const Index top = s * kStrip;
    Matrix rows(corners[s].rows(), n - top);
    rows.leftCols(rows.rows()) = corners[s];
    for (Index t = s + 1; t < strips; ++t) {
      context.report("Inverting the factor", 1 - std::pow(1 - static_cast<double>(top) / n, 3));
      const Index done = t * kStrip - top;
      const Index width = corners[t].rows();
      multiply(product(rows.leftCols(done), upper.block(top, top + done, done, width)), corners[t],
               rows.middleCols(done, width), {-1, false, false, true});
    }
    body(top, rows);
  });
}

}  // namespace

std::optional<DenseDpp> DenseDpp::factor(const Subkernel& kernel, double scale, Context& context) {
  constexpr Index kTile = 64;
  const Index n = kernel.size();
  DenseDpp dpp;
  Matrix& c = dpp.upper_ = kernel.lower_triangle(scale, context);
  dpp.excess_ = c.diagonal();
  c.diagonal().array() += 1;
  if (!large_cholesky(c, context)) return {};
  // Draws read rows of C, so make them contiguous.
  context.parallel_for((n + kTile - 1) / kTile, [&](Index task, int /*worker*/) {
    const Index end = std::min(n, (task + 1) * kTile);
    for (Index left = 0; left < end; left += kTile) {
      for (Index i = task * kTile; i < end; ++i) {
        for (Index j = left; j < std::min(left + kTile, i); ++j) c(j, i) = c(i, j);
      }
    }
    for (Index i = task * kTile; i < end; ++i) {
      dpp.excess_[i] = std::max(dpp.excess_[i] - c.col(i).head(i).squaredNorm(), 0.0);
    }
  });
  return dpp;
}

std::optional<DenseDpp> DenseDpp::for_size(const Subkernel& kernel, Index size, Index draws,
                                           Random& random, Context& context) {
  constexpr int kPilotDraws = 3;
  constexpr int kMostRounds = 8;
  const Index n = kernel.size();
  // How far off the mean size may be, in squared standard deviations. A miss multiplies the tries
  // by exp(miss / 2), so it is borne while that costs less than a new factor.
  const double largest_miss =
      std::max(3.0, std::log(cost::cholesky(n, 0) / (draws * cost::dense_draw(n, size))));
  const SpectrumSketch sketch = [&] {
    const LowRank low = partial_cholesky(kernel, sketch_rank(n, size), context);
    const Spectrum top = large_symmetric_eigen(tall_gram(low.factor, context), false, context);
    return SpectrumSketch{top.values.cwiseMax(0), low.remainder};
  }();
  if (sketch.values.size() == 0) return {};
  // Just below the size, which a finite scale reaches even when the size is the rank.
  const double goal = size - 0.25;
  double scale = scale_for_mean(sketch, n, goal);
  for (int round = 1;; ++round) {
    if (!(scale * sketch.values[0] <= kLargestScaledEigenvalue)) return {};
    std::optional<DenseDpp> dpp = factor(kernel, scale, context);
    if (!dpp || scale * sketch.tail < 1 || round == kMostRounds) return dpp;
    // Much of the spectrum was guessed, so see how large draws really are.
    double mean = 0;
    for (int i = 0; i < kPilotDraws; ++i) {
      mean += size_of(dpp->thin(2 * size, random, context)) / static_cast<double>(kPilotDraws);
    }
    const double variance = size_moments(sketch, n, scale).variance + 0.25;
    if (std::pow(mean - goal, 2) < largest_miss * variance) return dpp;
    scale *= std::exp(std::clamp((goal - mean) / variance, -1.0, 1.0));
  }
}

// Visits the rows from the last. Given the accepted rows A, row i is in with probability
// 1 - (1 + z'(G - I)^-1 z) / C_ii^2, where z = C[A, i] and G = C[A, >i] C[A, >i]'. That is at most
// 1 - 1 / C_ii^2, which settles most rows with no further work.
Indices DenseDpp::thin(Index most, Random& random, Context& context) const {
  Indices accepted;
  Matrix lower(0, 0);           // the Cholesky factor of G - I
  Index first = upper_.rows();  // G holds the columns of C from here on
  double diagonal = 0;          // what stands for C_ii of the row accepted last, until G holds it
  Matrix pending;
  for (Index i = first - 1; i >= 0 && size_of(accepted) <= most; --i) {
    const double room = excess_[i] - random.uniform() * (1 + excess_[i]);
    if (room <= 0) continue;
    context.check();
    const Index count = size_of(accepted);
    pending.resize(first - i - 1, count);
    Vector z(count);
    for (Index a = 0; a < count; ++a) {
      pending.col(a) = upper_.col(accepted[a]).segment(i + 1, pending.rows());
      z[a] = upper_(i, accepted[a]);
    }
    if (count > 0 && accepted.back() == first - 1) pending(first - i - 2, count - 1) = diagonal;
    update_cholesky(lower, pending);
    first = i + 1;
    for (Index a = 0; a < count; ++a) {
      z.tail(count - a - 1) -= (z[a] /= lower(a, a)) * lower.col(a).tail(count - a - 1);
    }
    const double explained = z.squaredNorm();
    if (explained >= room) continue;

    // G - I gains a row and column. Part of them is left to the update by column i of C, which
    // is due for the other rows anyway, so that the factor is never downdated.
    const double share = upper_(i, i) / (1 + explained);
    diagonal = share * explained;
    lower.conservativeResize(count + 1, count + 1);
    lower.row(count).head(count) = share * z.transpose();
    lower(count, count) = std::sqrt((excess_[i] - explained) / (1 + explained));
    accepted.push_back(i);
  }
  return accepted;
}

Indices DenseDpp::draw(Index size, Random& random, Context& context) const {
  constexpr Index kMostTries = 100000;
  if (size == kAnySize) return thin(upper_.rows(), random, context);
  for (Index tries = 0; tries < kMostTries; ++tries) {
    Indices rows = thin(size, random, context);
    if (size_of(rows) == size) return rows;
  }
  throw DppRefusal("improbable_size");
}

// The diagonal of I - (C C')^-1.
Vector DenseDpp::inclusion(Context& context) const {
  Vector chance = excess_.array() / (1 + excess_.array());
  for_inverse_strips(upper_, context, [&](Index top, Matrix& rows) {
    rows.diagonal().setZero();
    for (Index j = 0; j < rows.cols(); ++j)
      chance.segment(top, rows.rows()) -= rows.col(j).cwiseAbs2();
  });
  return chance.cwiseMax(0);
}

Matrix cholesky_inverse(const Matrix& lower, Context& context) {
  const Index n = lower.rows();
  Matrix root = Matrix::Zero(n, n);
  for_inverse_strips(lower.transpose(), context, [&](Index top, Matrix& rows) {
    root.block(top, top, rows.rows(), rows.cols()) = rows;
  });
  Matrix inverse(n, n);
  context.parallel_for((n + kStrip - 1) / kStrip, [&](Index s, int /*worker*/) {
    const Index top = s * kStrip;
    const Index end = std::min(top + kStrip, n);
    inverse.block(0, top, end, end - top) = product_transposed(
        root.block(0, top, end, n - top), root.block(top, top, end - top, n - top));
  });
  return inverse.selfadjointView<Eigen::Upper>();
}

}  // namespace detpick
