#ifndef DETPICK_SAMPLING_INTERMEDIATE_H
#define DETPICK_SAMPLING_INTERMEDIATE_H

#include "core/sampling/costs.h"
#include "core/sampling/dense.h"
#include "core/sampling/law.h"

// Exact k-DPP draws that evaluate only a sliver of the kernel. This is the intermediate sampling of
// Derezinski, Calandriello and Valko (2019), with the bound taken on e_k in place of the
// determinant, so that no draw is rejected for its size.
//
// Write L = F F' and A = F'F, so that the normalizer is e_k(A). Since e_k^(1/k) is concave and
// homogeneous, any B >= 0 with G the gradient of log e_k at B gives
//
//   e_k(M) <= e_k(B) * (tr(G M) / k)^k   for all M >= 0.
//
// Draw a pool of q rows independently, in proportion to l_i = f_i' G f_i, and weight each by
// k / (q l_i). The pool's M then has tr(G M) = k. Accept the pool with probability e_k(M) / e_k(B),
// and draw from the k-DPP on it. Summed over pools, a set S has weight det(L_S) times a constant.
// B only sets the acceptance rate, which is near exp(-k^2 / 2q) when B is near A. Here it comes
// from a sample of the rows projected on some landmarks, with the rest of the trace spread
// infinitely thin.
//
// e_k(M) itself would need the pool's eigenvalues. But it is det(I + a M) / a^k times the chance
// that the DPP of a M has k rows, so one Cholesky factor and a few draws settle the acceptance.

namespace detpick {

class IntermediateSampler {
 public:
  // Nothing if the size is too near the kernel's numerical rank. The kernel must outlive the
  // sampler. More `draws` repay more landmarks, as far as the limits allow.
  static std::optional<IntermediateSampler> prepare(const Subkernel& kernel, Index size,
                                                    Index draws, PoolShape shape,
                                                    const Limits& limits, Random& random,
                                                    Context& context);

  // The expected cost of one draw, from a trial pool.
  double draw_cost() const { return draw_cost_; }

  // Positions in the whole kernel.
  Indices draw(Random& random, Context& context) const;

 private:
  IntermediateSampler(const Subkernel& kernel, Index size, Index pool);
  Subkernel draw_pool(Index count, Random& random, Indices* positions = nullptr) const;
  bool fit(Index landmarks, Random& random, Context& context);
  DenseDpp factor(const Subkernel& pool, Context& context) const;
  // A draw, or no rows if its pool was rejected.
  Indices try_pool(Random& random, Context& context) const;

  const Subkernel* kernel_;
  Index size_;
  Index pool_;
  Vector mass_;           // the running sum of l_i
  double scale_ = 0;      // a
  double log_bound_ = 0;  // log e_k(a B)
  double log_total_ = 0;  // log det(I + a B)
  double draw_cost_ = 0;
};

}  // namespace detpick

#endif
