#ifndef DETPICK_SAMPLING_PROJECTION_H
#define DETPICK_SAMPLING_PROJECTION_H

#include "core/sampling/eigenbasis.h"

namespace detpick {

// Samples projection DPPs by accept/reject (Barthelme, Tremblay and Amblard 2023). The next row is
// wanted in proportion to its squared residual off the rows so far. A row is proposed in proportion
// to a bound on that residual, so a draw of k rows looks at about k log k rows and not at n.
class ProjectionSampler {
 public:
  // `rows_wanted` is the total over all coming draws. When it repays the cost and takes at most
  // `max_bytes`, U is formed row by row, which makes each proposal several times cheaper.
  ProjectionSampler(const Eigenbasis& basis, double rows_wanted, double draws, double max_bytes,
                    Context& context);

  // One row for each of the eigenvectors. The rows in `barred` are zero but for round-off.
  Indices draw(const Indices& eigenvectors, const Indices& barred, Random& random,
               Context& context) const;

 private:
  class Proposals;
  void form_rows(Context& context);

  Eigenbasis basis_;
  Matrix rows_;    // U', if it was formed here
  Vector mass_;    // the running sum of its leverage
  Indices guide_;  // guide_[g] is where mass_ passes g / n of its total
};

}  // namespace detpick

#endif
