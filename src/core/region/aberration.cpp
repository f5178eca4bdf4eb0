#include "core/region/aberration.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/runtime/failure.h"

// Weigh each column in which two runs agree by its number of levels, and add them up. Among arrays
// of strength two, the third and fourth moments of that sum over all pairs of runs order the
// designs as their numbers of words of length three and four do (Xu, 2003: minimum moment
// aberration).

namespace detpick {
namespace {

// Random starts are tried until this many pairs of runs have been looked at: a few milliseconds.
constexpr double kAberrationWork = 2e6;
constexpr int kAberrationStarts = 8;

using Moments = std::pair<double, double>;

Moments moments_of(const Vector& rest, const VectorView& column) {
  const auto sum = (rest + column).array();
  return {sum.cube().sum(), sum.square().square().sum()};
}

// One row for each pair of runs.
Matrix coincidences(const Eigen::MatrixXi& array) {
  Matrix out(array.rows() * (array.rows() - 1) / 2, array.cols());
  for (Index c = 0; c < array.cols(); ++c) {
    const int levels = array.col(c).maxCoeff() + 1;
    Index pair = 0;
    for (Index i = 0; i < array.rows(); ++i) {
      for (Index j = 0; j < i; ++j) out(pair++, c) = array(i, c) == array(j, c) ? levels - 1 : -1;
    }
  }
  return out;
}

}  // namespace

Indices least_aberration(const Eigen::MatrixXi& array, const Indices& levels, Context& context) {
  const Matrix agree = coincidences(array);
  const Eigen::VectorXi levels_of = array.colwise().maxCoeff().array() + 1;
  Random random = context.random(0);
  Indices order(array.cols()), best;
  std::iota(order.begin(), order.end(), 0);
  Moments least{kInfinity, kInfinity};
  double work = 0;
  // The first start takes the columns in their order, where constructions put the best ones.
  for (int start = 0; start < kAberrationStarts && work < kAberrationWork; ++start) {
    std::vector<bool> used(array.cols());
    Indices chosen;
    Vector total = Vector::Zero(agree.rows());
    for (const Index wanted : levels) {
      const auto column = std::find_if(order.begin(), order.end(),
                                       [&](Index c) { return !used[c] && levels_of[c] == wanted; });
      if (column == order.end()) throw Failure("The array has too few columns.");
      chosen.push_back(*column);
      used[*column] = true;
      total += agree.col(*column);
    }
    Moments present = moments_of(total, Vector::Zero(agree.rows()));
    for (bool changed = true; changed && work < 4 * kAberrationWork;) {
      changed = false;
      for (Index& own : chosen) {
        context.check();
        total -= agree.col(own);
        for (Index c = 0; c < array.cols(); ++c) {
          if (used[c] || levels_of[c] != levels_of[own]) continue;
          work += agree.rows();
          const Moments trial = moments_of(total, agree.col(c));
          if (!(trial < present)) continue;
          present = trial;
          used[own] = false;
          own = c;
          used[c] = changed = true;
        }
        total += agree.col(own);
      }
    }
    if (present < least) {
      least = present;
      best = chosen;
    }
    random.shuffle(order);
  }
  return best;
}

}  // namespace detpick
