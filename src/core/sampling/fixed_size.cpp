#include "core/sampling/fixed_size.h"

#include <array>
#include <cmath>
#include <complex>

#include "core/linalg/column_basis.h"
#include "core/linalg/lapack.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {

Vector free_inclusion(const RegularizedDpp& process, Context& context) {
  const auto p = process.p.array();
  return p + (1 - p) * process.basis.leverage(process.chance, context).array();
}

SizeRange size_range(const RegularizedDpp& process, Context& context) {
  Indices certain;
  for (Index i = 0; i < process.logit.size(); ++i) {
    if (process.logit[i] == kInfinity) certain.push_back(i);
  }
  const Matrix known = stack_rows(process.rows.rows(certain), process.prior);
  const Index rank =
      known.rows() == 0 ? 0 : size_of(column_basis(known, Matrix(), 0, context).kept);
  return {size_of(certain) + process.rows.x.cols() - rank,
          (process.logit.array() > -kInfinity).count()};
}

// Regula falsi, with a bisection at every third step.
RegularizedDpp shift_to_size(RegularizedDpp process, const std::function<Vector(double)>& logit_at,
                             Index k, SizeRange range, bool strict, Context& context) {
  constexpr int kMostSteps = 100;
  constexpr double kLongestStep = 50;             // in log odds
  const double tolerance = strict ? 0.02 : 0.35;  // in rows
  // On this scale the expected size is nearly linear in the shift, with slope one at both ends.
  const auto linearized = [&](double size) {
    return logit_of(
        std::clamp((size - range.least) / (range.most - range.least), 1e-12, 1 - 1e-12));
  };
  const double goal = linearized(
      std::min(std::max<double>(k, range.least + tolerance / 2), range.most - tolerance / 2));
  std::array<double, 2> ends{-kInfinity, kInfinity};
  std::array<double, 2> gaps = ends;
  double shift = 0;
  for (int step = 0; step < kMostSteps && !process.is_singular(); ++step) {
    const Eigen::ArrayXd inclusion = free_inclusion(process, context);
    const double size = inclusion.sum();
    const double variance =  // a lower bound
        std::max((inclusion * (1 - inclusion)).sum() - process.chance.squaredNorm(), 0.0);
    if (std::abs(size - k) <= std::max(tolerance, strict ? 0 : std::sqrt(variance) / 2)) {
      return process;
    }
    const double gap = linearized(size) - goal;
    ends[gap > 0 ? 1 : 0] = shift;
    gaps[gap > 0 ? 1 : 0] = gap;
    if (std::isfinite(ends[1] - ends[0])) {
      shift = ends[0] + (ends[1] - ends[0]) * (step % 3 == 2 ? 0.5 : gaps[0] / (gaps[0] - gaps[1]));
    } else if (step == 0 && variance > std::max(size - k, 1.0)) {
      // While p is small, the size is a constant plus a Poisson count that scales with the odds.
      shift = std::log1p((k - size) / variance);
    } else {
      shift -= std::clamp(std::ldexp(gap, step), -kLongestStep, kLongestStep);
    }
    process = RegularizedDpp::decompose(process.rows, process.prior, logit_at(shift), context);
  }
  throw DppRefusal("improbable_size");
}

// With K = B B' and g = z / (1 - p + p z), the generating function of the size is
// prod(1 - p + p z) det(I + B' diag(g - 1) B). Its mean over the N-th roots of unity, against z^-k,
// adds up the chances of the sizes k, k +- N, ..., and N is so large that the others are below
// round-off. Weighting sets by z^size gives another regularized DPP, whose inclusion probabilities
// are averaged alike.
double chance_of_size(const RegularizedDpp& process, Index k, Vector* inclusion, Context& context) {
  using Complex = std::complex<double>;
  const Index n = process.p.size();
  const Index rank = process.chance.size();
  const Matrix b = process.basis.times(Matrix(process.chance.cwiseSqrt().asDiagonal()), context);
  // Over nine standard deviations. An odd number avoids z = -1, where a fair coin divides by zero.
  const Index nodes = 2 * std::lround(4.5 * std::sqrt(std::min(k, n - k) + 1) + 10.5) + 1;
  double chance = 0;
  Vector joint = Vector::Zero(n);
  Eigen::ArrayXcd g(n);
  for (Index node = 0; node <= nodes / 2; ++node) {
    context.report("Conditioning on the size", 2.0 * node / nodes);
    const double angle = 2 * std::acos(-1.0) * node / nodes;
    const Complex z = std::polar(1.0, angle);
    Complex log_term(0, -angle * k);
    for (Index i = 0; i < n; ++i) {
      const Complex coin = 1.0 + process.p[i] * (z - 1.0);
      g[i] = z * std::conj(coin) / std::norm(coin);
      log_term += Complex(std::log(std::norm(coin)) / 2, std::arg(coin));
    }
    const auto weighted_gram = [&](const Vector& weights) {
      return sum_row_blocks(n, rank, context, [&](Index first, Index count) {
        const auto block = b.middleRows(first, count);
        return cross_product(block, weights.segment(first, count).asDiagonal() * block);
      });
    };
    Eigen::MatrixXcd inner(rank, rank);
    inner.real() = Matrix::Identity(rank, rank) + weighted_gram(g.real() - 1);
    inner.imag() = weighted_gram(g.imag());
    const Complex term = std::exp(log_term + invert_complex(inner)) * (node == 0 ? 1.0 : 2.0);
    if (std::abs(term) < kEpsilon / 20) break;  // the terms shrink as z turns away from 1
    chance += term.real();
    if (inclusion == nullptr) continue;
    for_row_blocks(n, rank, context, [&](Index first, Index count, int /*worker*/) {
      const auto block = b.middleRows(first, count);
      const Vector real = product(block, inner.real()).cwiseProduct(block).rowwise().sum();
      const Vector imaginary = product(block, inner.imag()).cwiseProduct(block).rowwise().sum();
      for (Index i = first; i < first + count; ++i) {
        const Complex leverage(real[i - first], imaginary[i - first]);
        joint[i] += (term * g[i] * (process.p[i] + (1.0 - process.p[i] * g[i]) * leverage)).real();
      }
    });
  }
  if (inclusion != nullptr) *inclusion = joint / chance;
  return chance / nodes;
}

}  // namespace detpick
