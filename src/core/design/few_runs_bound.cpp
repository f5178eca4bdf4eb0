#include "core/design/few_runs_bound.h"

#include <algorithm>
#include <cmath>

#include "core/design/polytope.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {

// Where the prior is the identity, M = I + P. P has rank at most k, and its trace is the sum of the
// runs' squared lengths.
double few_runs_bound(const Problem& problem, Context& context) {
  using Kind = Criterion::Kind;
  const Criterion& criterion = problem.criterion;
  const Index k = problem.picks();
  const Index d = problem.columns();
  Matrix root;
  if (k >= d || problem.blocks.count() > 0 || criterion.kind == Kind::total_information ||
      problem.fixed_span.cols() < d || !information_root(problem.fixed, root)) {
    return -kInfinity;
  }
  const Vector all_lengths = problem.scan(root, true, context);
  const Vector lengths =
      gather(all_lengths, best_selection(problem.quotas, all_lengths, problem.uses));
  // Hadamard's inequality, on I plus the runs' Gram matrix.
  if (criterion.kind == Kind::determinant) {
    return criterion.loss(root) - lengths.array().log1p().sum() / static_cast<double>(d);
  }
  // At best P shrinks the k largest prior variances, and it leaves the others (interlacing).
  const Vector spreads = singular_spectrum(product(criterion.targets, root)).values;
  if (criterion.kind == Kind::largest_eigenvalue) return 2 * std::log(spreads[k]);
  const double shrunk =
      std::pow(spreads.head(k).sum(), 2) / (static_cast<double>(k) + lengths.sum());
  const double total = shrunk + spreads.tail(d - k).squaredNorm();
  // A maximum is at least the mean.
  const Index shares = criterion.kind == Kind::largest_variance ? criterion.targets.rows() : 1;
  return std::log(total / static_cast<double>(shares));
}

}  // namespace detpick
