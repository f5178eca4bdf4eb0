// Greedy additions and exchanges under a compound objective.

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/objective/compound.h"
#include "core/objective/exchange_formulas.h"

namespace detpick {
namespace {

// Under the information of runs that are still singular, so that a new direction gains the most.
constexpr double kSpanningRidge = 1e-8;
// Exchanges that are scored in full, at most, when a move need not improve the design.
constexpr Index kMostTrials = 100;

// One draw's loss after a design gains one point and may lose another.
class LowRankUpdate {
 public:
  // M^-1 = root * root'. With `by_volume` the loss is the determinant's, whatever the criterion.
  LowRankUpdate(const Compound& objective, Index draw, const MatrixView& points, Matrix root,
                bool by_volume)
      : criterion_(objective.criterion(draw)),
        root_(std::move(root)),
        rows_(objective.rows()),
        by_volume_(by_volume),
        local_(root_.cols(), points.rows() * rows_) {
    for (Index r = 0; r < rows_; ++r) {
      const Matrix own = product(objective.slice(points, draw, r), root_);
      for (Index j = 0; j < own.rows(); ++j) local_.col(j * rows_ + r) = own.row(j).transpose();
    }
    loss = by_volume_ ? 0 : criterion_.loss_at(root_);
  }

  // How much the loss falls.
  double gain(Index entering, Index leaving) {
    const Index d = root_.cols();
    information_.setIdentity(d, d);
    add(entering, 1);
    if (leaving != kNone) add(leaving, -1);
    if (!cholesky(information_)) return -kInfinity;
    if (!(information_.diagonal().minCoeff() > std::sqrt(kSingularRatio))) return -kInfinity;
    if (by_volume_) return 2 * information_.diagonal().array().log().mean();
    return loss - criterion_.loss_at(product(root_, invert_upper(information_.transpose())));
  }

  double loss;

 private:
  void add(Index point, double sign) {
    const auto own = local_.middleCols(point * rows_, rows_);
    ProductOptions options = kAddTransposed;
    options.scale = sign;
    multiply(own, own, information_, options);
  }

  const Criterion& criterion_;
  Matrix root_;
  Index rows_;
  bool by_volume_;
  Matrix local_;  // one column per row of a point, where M is the identity
  Matrix information_;
};

class CompoundAdditions final : public Additions {
 public:
  CompoundAdditions(const Compound& objective, const MatrixView& points, const MatrixView& runs,
                    Index room)
      : objective_(objective), points_(points), runs_(runs), room_(room) {
    update();
  }

  bool add(Index placement) override {
    runs_ = stack_rows(runs_, points_.middleRows(placement, 1));
    --room_;
    update();
    return true;
  }

 private:
  void update() {
    if (room_ <= 0) {
      estimable = objective_.may_be_singular || objective_.spans(runs_);
      return;
    }
    gains.setZero(stride_for(points_.rows()));
    for (Index s = 0; s < objective_.draws(); ++s) gains.head(points_.rows()) += gains_of(s);
    gains = gains.cwiseMax(0);
  }

  Vector gains_of(Index draw) const {
    const Criterion& criterion = objective_.criterion(draw);
    const Index d = objective_.parameters;
    Sensitivity at;
    const Matrix ridge = std::sqrt(kSpanningRidge) * Matrix::Identity(d, d);
    information_root(stack_rows(criterion.with_fixed(objective_.stacked(runs_, draw), 0), ridge),
                     at.root);
    const bool singular = at.root.diagonal().cwiseAbs2().maxCoeff() * kSpanningRidge > 1e-3;
    // One run seldom lowers a maximum, and a trace hardly tells new directions apart.
    const bool by_volume = criterion.targets().size() == 0 || criterion.has_kinks ||
                           (singular && !criterion.may_be_singular);
    if (objective_.rows() > 1) {
      LowRankUpdate update(objective_, draw, points_, at.root, by_volume);
      return Vector::NullaryExpr(points_.rows(), [&](Index j) { return update.gain(j, kNone); });
    }
    const MatrixView rows = objective_.slice(points_, draw, 0);
    const Eigen::ArrayXd growth = 1 + row_scores(rows, at.root).array();
    if (by_volume) return growth.log() / static_cast<double>(d);
    criterion.differentiate(at);
    return -(1 - row_scores(rows, at.factor).array() / growth).max(kEpsilon).log();
  }

  const Compound& objective_;
  Matrix points_, runs_;
  Index room_;
};

// Scores exchanges in full in the order of their optimistic gains, until none can be the best.
class CompoundExchanges final : public Moves {
 public:
  explicit CompoundExchanges(const Compound& objective) : objective_(objective) {}

  bool open(Window& window, const Matrix& runs) override {
    const Sensitivity at = objective_.sensitivity(runs, kSearchRidge, kSharpness);
    if (!std::isfinite(at.loss)) return false;
    window_ = &window;
    const Matrix held = gather_rows(window.points, window.held());
    gains_ = objective_.exchange_gains(window.points, held, at);
    updates_.clear();
    for (Index s = 0; !gains_are_exact() && s < objective_.draws(); ++s) {
      updates_.emplace_back(objective_, s, window.points, at.parts[s].root,
                            objective_.criterion(s).targets().size() == 0);
    }
    loss = at.loss;
    least_gain = 1e-10;
    stale = false;
    work += 2 * objective_.work(window.points.rows()) +
            static_cast<double>(gains_.size() * (gains_are_exact() ? 3 * objective_.draws() : 10));
    return true;
  }

  Move best(double ceiling) override {
    std::vector<std::tuple<double, Index, Index>> allowed;
    for (Index i = 0; i < size_of(window_->runs); ++i) {
      const Window::Run& run = window_->runs[i];
      for (Index j = run.begin; j < run.end; ++j) {
        const bool promising = gains_(j, i) + window_->penalty[j] > loss - ceiling;
        if (promising && j != run.placement && window_->allows(run, j)) {
          allowed.emplace_back(gains_(j, i), i, j);
        }
      }
    }
    std::priority_queue queue(std::less<>(), std::move(allowed));
    Move move;
    move.loss = ceiling;
    for (Index trial = 0; !queue.empty(); queue.pop(), ++trial) {
      const auto [optimistic, i, j] = queue.top();
      const bool enough = trial >= kMostTrials && move.run != kNone;
      if (enough || loss - optimistic >= move.loss) break;
      const double gain = gains_are_exact() ? optimistic : full_gain(j, window_->runs[i].placement);
      if (loss - gain < move.loss) move = {i, j, loss - gain};
    }
    return move;
  }

 private:
  bool gains_are_exact() const { return objective_.rows() == 1 && !objective_.has_kinks; }

  double full_gain(Index entering, Index leaving) {
    double total = 0;
    for (LowRankUpdate& update : updates_) total += update.gain(entering, leaving);
    work += 0.3 * objective_.work(0);
    return total / static_cast<double>(objective_.draws());
  }

  const Compound& objective_;
  Window* window_ = nullptr;
  Matrix gains_;
  std::vector<LowRankUpdate> updates_;
};

}  // namespace

std::unique_ptr<Additions> Compound::additions(const MatrixView& points, const MatrixView& runs,
                                               Index room) const {
  return std::make_unique<CompoundAdditions>(*this, points, runs, room);
}

std::unique_ptr<Moves> Compound::exchanges() const {
  return std::make_unique<CompoundExchanges>(*this);
}

}  // namespace detpick
