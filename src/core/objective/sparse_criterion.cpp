// A sparse row's product with a vector costs a few multiplications, so no table of exchanges is
// kept: only M^-1, and every point's leverage and benefit (see exchange_formulas.h).

#include "core/objective/sparse_criterion.h"

#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/objective/exchange_formulas.h"

namespace detpick {
namespace {

// Under a greedy design that is still singular, on columns of unit size.
constexpr double kSparseRidge = 1e-4;
// Of the work that dense rows of the same size would get.
constexpr double kSparseWorkShare = 0.03;

class SparseCriterion final : public Objective {
 public:
  SparseCriterion(std::shared_ptr<const SparseTable> sparse, CriterionPtr dense)
      : rows(std::move(sparse)),
        criterion(std::move(dense)),
        fixed_(gram(criterion->model().fixed)) {
    parameters = criterion->parameters;
    power = criterion->power;
    offset = criterion->offset;
    exchange_cost = kSparseWorkShare * criterion->exchange_cost;
    window_scale = 20;
  }

  bool root_of(const MatrixView& runs, double ridge, Matrix& root) const {
    Matrix factor = fixed_;
    rows->add_information(runs, factor);
    factor.diagonal().array() += ridge;
    const Vector lengths = factor.diagonal();
    if (!cholesky(factor) || (factor.diagonal().array().square() < 1e-10 * lengths.array()).any())
      return false;
    root = invert_upper(factor.transpose());
    return true;
  }

  double loss(const MatrixView& runs) const override {
    Matrix root;
    return root_of(runs, 0, root) ? criterion->loss_at(root) : kInfinity;
  }

  // Its one part is the dense criterion's.
  Sensitivity sensitivity(const MatrixView& runs, double /*ridge*/,
                          double /*sharpness*/) const override {
    Sensitivity dense, at;
    if (!root_of(runs, 0, dense.root)) return at;
    criterion->differentiate(dense);
    at.loss = at.smooth_loss = at.dual_loss = dense.loss;
    at.factor = gram(dense.factor.transpose());
    at.parts.push_back(std::move(dense));
    return at;
  }

  Vector gradient(const MatrixView& points, const Sensitivity& at) const override {
    return rows->quadratic_forms(SparseTable::named_by(points), at.factor);
  }
  double fixed_gradient(const Sensitivity& at) const override {
    return fixed_.cwiseProduct(at.factor).sum();
  }
  Matrix hessian(const MatrixView& points, const Sensitivity& at) const override {
    return criterion->hessian(rows->dense(SparseTable::named_by(points)), at.parts[0]);
  }
  Matrix directions(const MatrixView& points) const override {
    return criterion->directions(rows->dense(SparseTable::named_by(points)));
  }
  double work(Index points) const override {
    return criterion->exchange_cost * Objective::work(0) / 2 +
           static_cast<double>(points * rows->width() * (5 + rows->width()));
  }
  std::unique_ptr<Additions> additions(const MatrixView& points, const MatrixView& runs,
                                       Index room) const override;
  std::unique_ptr<Moves> exchanges() const override;

  const std::shared_ptr<const SparseTable> rows;
  const CriterionPtr criterion;

 private:
  Matrix fixed_;  // the fixed rows' information
};

// M^-1 and B = M^-1 W M^-1 under rank-one updates, and their quadratic forms on some points.
struct SparseInverse {
  void open(const SparseTable& sparse, const MatrixView& points, const Matrix& root,
            const Matrix& targets) {
    rows = &sparse;
    which = SparseTable::named_by(points);
    inverse = gram(root.transpose());
    leverage = rows->quadratic_forms(which, inverse);
    traced = targets.size() > 0;
    if (!traced) return;
    weighted = gram(product(targets, inverse));
    benefit = rows->quadratic_forms(which, weighted);
  }

  // Point j's columns of G and H.
  void look_at(Index j) {
    rows->dots(which, image = rows->image(which[j], inverse), along);
    if (traced) rows->dots(which, weighted_image = rows->image(which[j], weighted), across);
  }

  // Adds point j to the design, or takes it out if `sign` is negative.
  void change(Index j, double sign) {
    look_at(j);
    const double shrink = sign / (1 + sign * along[j]);
    if (traced) {
      const double own = across[j];
      benefit -= shrink * along.cwiseProduct(2 * across - shrink * own * along);
      Matrix left(image.size(), 2), right(image.size(), 2);
      left << image, shrink * (weighted_image - shrink * own / 2 * image);
      right << left.col(1), image;
      multiply(left, right, weighted, kSubtractTransposed);
    }
    leverage -= shrink * along.cwiseAbs2();
    multiply(image, shrink * image, inverse, kSubtractTransposed);
  }

  const SparseTable* rows = nullptr;
  Indices which;
  bool traced = false;
  Matrix inverse, weighted;
  Vector leverage, benefit, image, weighted_image, along, across;
};

class SparseAdditions final : public Additions {
 public:
  SparseAdditions(SparseInverse state, bool spanning)
      : state_(std::move(state)), spanning_(spanning) {
    gains.setZero(stride_for(state_.leverage.size()));
    set_gains();
  }

  bool add(Index placement) override {
    // The ridge has done its job once a point brings no new direction.
    const bool fresh = state_.leverage[placement] * kSparseRidge > 0.01;
    stale = spanning_ && !fresh && any_fresh_;
    any_fresh_ = any_fresh_ || fresh;
    state_.change(placement, 1);
    set_gains();
    return true;
  }

 private:
  void set_gains() {
    auto own = gains.head(state_.leverage.size()).array();
    own = state_.leverage.array().max(0);
    if (state_.traced) own = state_.benefit.array().max(0) / (1 + own);
  }

  SparseInverse state_;
  const bool spanning_;
  bool any_fresh_ = false;
};

// Runs take turns, and the first whose best exchange gains is taken. It never goes uphill: a look
// at all exchanges costs as much as a thousand moves.
class SparseExchanges final : public Moves {
 public:
  explicit SparseExchanges(const SparseCriterion& objective) : objective_(objective) {
    least_gain = 1e-9;
  }

  bool open(Window& window, const Matrix& runs) override {
    Matrix root;
    if (!objective_.root_of(runs, 0, root)) return false;
    window_ = &window;
    state_.open(*objective_.rows, window.points, root, objective_.criterion->targets());
    loss = objective_.criterion->loss_at(root);
    stale = false;
    work += objective_.work(window.points.rows());
    return true;
  }

  Move best(double /*ceiling*/) override {
    const auto d = static_cast<double>(objective_.parameters);
    const double value = std::exp(loss);
    for (Index turn = 0; turn < size_of(window_->runs); ++turn) {
      next_ = (next_ + 1) % size_of(window_->runs);
      const Window::Run& run = window_->runs[next_];
      const Index i = run.placement;
      state_.look_at(i);
      work += pass_work();
      Index chosen = kNone;
      double highest = 2 * least_gain * (state_.traced ? value : d);
      for (Index j = run.begin; j < run.end; ++j) {
        const Pair pair(state_.leverage[i], state_.leverage[j], state_.along[j]);
        const double gain = state_.traced
                                ? pair.fall(state_.benefit[i], state_.benefit[j], state_.across[j])
                                : pair.ratio - 1;
        if (!(gain > highest) || pair.ratio < 1e-6 || window_->penalty[j] < 0 ||
            !window_->allows(run, j))
          continue;
        highest = gain;
        chosen = j;
      }
      if (chosen == kNone) continue;
      return {next_, chosen,
              loss + (state_.traced ? std::log1p(-highest / value) : -std::log1p(highest) / d)};
    }
    return {};
  }

  void apply(const Move& move) override {
    state_.change(move.placement, 1);
    state_.change(window_->runs[move.run].placement, -1);
    loss = move.loss;
    work += 2 * pass_work() +
            objective_.criterion->exchange_cost * static_cast<double>(state_.inverse.size());
  }

 private:
  double pass_work() const {
    return objective_.criterion->exchange_cost *
           static_cast<double>(window_->stride * (1 + objective_.rows->width()));
  }

  const SparseCriterion& objective_;
  Window* window_ = nullptr;
  SparseInverse state_;
  Index next_ = 0;
};

std::unique_ptr<Additions> SparseCriterion::additions(const MatrixView& points,
                                                      const MatrixView& runs,
                                                      Index /*room*/) const {
  Matrix root;
  const bool spanning = !root_of(runs, 0, root);
  if (spanning && !root_of(runs, kSparseRidge, root)) return nullptr;
  SparseInverse state;
  state.open(*rows, points, root, spanning ? Matrix() : criterion->targets());
  return std::make_unique<SparseAdditions>(std::move(state), spanning);
}

std::unique_ptr<Moves> SparseCriterion::exchanges() const {
  return std::make_unique<SparseExchanges>(*this);
}

}  // namespace

ObjectivePtr make_sparse_criterion(std::shared_ptr<const SparseTable> rows,
                                   CriterionPtr criterion) {
  return std::make_shared<SparseCriterion>(std::move(rows), std::move(criterion));
}

}  // namespace detpick
