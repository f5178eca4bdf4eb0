// A criterion's greedy gains. While the information is singular, they are squared distances from
// the span of the runs. A maximum uses the sum of its variances, since one run seldom lowers it.

#include "core/linalg/column_basis.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/objective/criterion.h"

namespace detpick {
namespace {

class SpanningAdditions final : public Additions {
 public:
  SpanningAdditions(const MatrixView& points, Matrix span, double tolerance)
      : span_(std::move(span)),
        tolerance_(tolerance),
        placements_(points, Matrix::Identity(span_.rows(), span_.rows())),
        lengths_(placements_.squared_norms()) {
    estimable = false;
    set_gains(lengths_ - Placements(points, span_).squared_norms());
  }

  bool add(Index placement) override {
    if (gains[placement] <= kSpanned * lengths_[placement]) return true;
    Matrix run(span_.rows(), 1);
    placements_.get(placement, run.col(0));
    const Index rank = span_.cols();
    span_ = extend_span(span_, run.transpose(), tolerance_);
    Vector along = Vector::Zero(gains.size());
    if (span_.cols() > rank) placements_.dot(span_.col(rank), along);
    gains[placement] = 0;
    set_gains(gains - along.cwiseAbs2());
    stale = span_.cols() == span_.rows();
    estimable = estimable || stale;
    return span_.cols() > rank;
  }

 private:
  // A point inside the span comes last, for a block that can reach nothing new.
  static constexpr double kSpanned = 1e-100;

  void set_gains(const Vector& distances) {
    gains = (distances.array() > 1e-14 * lengths_.array()).select(distances, kSpanned * lengths_);
  }

  Matrix span_;
  double tolerance_;
  Placements placements_;
  Vector lengths_;
};

class RankOneAdditions final : public Additions {
 public:
  RankOneAdditions(const MatrixView& points, const Matrix& root, const Matrix& targets)
      : leverages_(Placements(points, root)) {
    if (targets.size() > 0) {
      Matrix local = product(targets, root);
      weight_ = gram(local);
      if (local.rows() > local.cols()) local = qr_factor(local);
      benefit_ = Placements(points, product_transposed(root, local)).squared_norms();
    }
    set_gains();
  }

  bool add(Index placement) override {
    // Large leverages cancel digits.
    stale = (added_leverage_ += leverages_.values[placement]) > 1e5;
    leverages_.add(placement);
    if (weight_.size() > 0) {
      const auto& [placements, values, inverse, image, along, shrink] = leverages_;
      Vector weighted(image.size()), back(image.size()), across(along.size());
      times_vector(weight_, image, weighted);
      times_vector(inverse, weighted, back);
      placements.dot(back, across);
      benefit_ -= shrink * along.cwiseProduct(2 * across + shrink * image.dot(weighted) * along);
    }
    set_gains();
    return true;
  }

 private:
  void set_gains() {
    gains = leverages_.values.cwiseMax(0);
    if (weight_.size() > 0) gains = benefit_.array().max(0) / (1 + gains.array());
  }

  Leverages leverages_;
  Matrix weight_;  // W of tr(W M^-1)
  Vector benefit_;
  double added_leverage_ = 0;
};

}  // namespace

std::unique_ptr<Additions> Criterion::additions(const MatrixView& points, const MatrixView& runs,
                                                Index room) const {
  Matrix root;
  const bool regular = root_of(runs, 0, root);
  if (!regular ||
      root.diagonal().cwiseAbs().maxCoeff() > 1e3 * root.diagonal().cwiseAbs().minCoeff()) {
    Matrix span = span_with(runs);
    // With too few runs to span everything, they should aim at the targets.
    const bool aiming = may_be_singular && (span.cols() + room < parameters);
    if (span.cols() < parameters && !aiming) {
      auto spanning =
          std::make_unique<SpanningAdditions>(points, std::move(span), model_->tolerance);
      spanning->estimable = may_be_singular;
      return spanning;
    }
  }
  if ((may_be_singular || !regular) && !root_of(runs, kSearchRidge, root)) return nullptr;
  return std::make_unique<RankOneAdditions>(points, root, is_linear ? Matrix() : targets_);
}

}  // namespace detpick
