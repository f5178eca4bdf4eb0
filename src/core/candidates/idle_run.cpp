#include "core/candidates/idle_run.h"

#include <algorithm>
#include <utility>

namespace detpick {
namespace {

class WithIdleRun final : public Candidates {
 public:
  explicit WithIdleRun(std::shared_ptr<const Candidates> real) : real_(std::move(real)) {
    anchors = real_->anchors;
  }

  Index size() const override { return real_->size() + 1; }
  Matrix points(const Indices& which) const override {
    Indices real = which;
    std::replace(real.begin(), real.end(), real_->size(), Index{0});
    Matrix points = real_->points(real);
    for (Index i = 0; i < size_of(which); ++i) {
      if (which[i] != real[i]) points.row(i).setZero();
    }
    return points;
  }
  Vector scores(const Matrix& factor, Context& context) const override {
    return with_zero(real_->scores(factor, context));
  }
  Vector scores_above(const Matrix& factor, const FeasibleSet& feasible, const Vector& prices,
                      Context& context) const override {
    return with_zero(real_->scores_above(factor, feasible, prices, context));
  }

 private:
  static Vector with_zero(Vector scores) {
    scores.conservativeResizeLike(Vector::Zero(scores.size() + 1));
    return scores;
  }

  std::shared_ptr<const Candidates> real_;
};

}  // namespace

std::shared_ptr<const Candidates> with_idle_run(std::shared_ptr<const Candidates> candidates,
                                                const FeasibleSet& feasible) {
  if (size_of(feasible.limits.upper) <= candidates->size()) return candidates;
  return std::make_shared<WithIdleRun>(std::move(candidates));
}

}  // namespace detpick
