// The T criterion: the runs' total squared length along the targets, once the blocks' effects are
// fitted and taken away. It cannot tell a singular design from a good one, so exact designs are
// kept nonsingular, and the determinant breaks ties.

#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/objective/criterion.h"
#include "core/objective/exchange_formulas.h"

namespace detpick {
namespace {

constexpr double kTieBreak = 1e-8;  // the weight of D's loss

class LengthAdditions final : public Additions {
 public:
  LengthAdditions(std::unique_ptr<Additions> leverages, Vector lengths)
      : leverages_(std::move(leverages)), lengths_(std::move(lengths)) {
    set_gains();
  }

  bool add(Index placement) override {
    const bool added = leverages_->add(placement);
    set_gains();
    return added;
  }

 private:
  // A point that does not help to span the model has next to no gain, however long it is.
  void set_gains() {
    const auto own = leverages_->gains.array();
    gains = lengths_.array() * own / (own + 1e-50) + kTieBreak * own / (1 + own);
    stale = leverages_->stale;
    estimable = leverages_->estimable;
  }

  std::unique_ptr<Additions> leverages_;
  Vector lengths_;
};

class LengthExchanges final : public Moves {
 public:
  explicit LengthExchanges(const Criterion& criterion) : criterion_(criterion) {
    least_gain *= 1e-3;
  }

  bool open(Window& window, const Matrix& design) override {
    Matrix root;
    if (!criterion_.root_of(design, 0, root)) return false;
    window_ = &window;
    at_ = criterion_.sensitivity(design, 0, 1);
    local_ = Placements(window.points, root);
    residuals_ = Placements(window.points, at_.factor);
    loss = at_.loss + 2 * kTieBreak * root.diagonal().array().abs().log().mean();
    stale = false;
    work += criterion_.work(3 * window.stride);
    return true;
  }

  Move best(double ceiling) override {
    const Indices held = window_->held();
    const Vector leverage = local_.squared_norms();
    const Vector length = residuals_.squared_norms();
    const Matrix inner = local_.inner_products(held);
    const Matrix shared = residuals_.inner_products(held);
    Move move{kNone, kNone, ceiling};
    const auto rise_needed = [&] { return std::exp(loss - move.loss - 50 * kTieBreak); };
    double needed = rise_needed();
    for (Index s = 0; s < size_of(held); ++s) {
      const Window::Run& run = window_->runs[s];
      // The block's fitted effect follows the new run by this share.
      const double follows = at_.shares.size() > 0 ? at_.shares[run.offset / window_->stride] : 0;
      for (Index j = run.begin; j < run.end; ++j) {
        const Index in = run.offset + j;
        const double rise = 1 + length[in] - length[held[s]] -
                            follows * (length[in] + length[held[s]] - 2 * shared(j, s));
        if (!(rise > needed) || window_->penalty[in] < 0) continue;
        const Pair pair(leverage[held[s]], leverage[in], inner(j, s));
        if (!(pair.ratio > 1e-7 * (1 + pair.entering)) || pair.is_null()) continue;
        const double after =
            loss - std::log(rise) -
            kTieBreak * std::log(pair.ratio) / static_cast<double>(local_.columns());
        if (after >= move.loss || !window_->allows(run, j)) continue;
        move = {s, in, after};
        needed = rise_needed();
      }
    }
    work += static_cast<double>(inner.size()) * (4 + 0.1 * static_cast<double>(local_.columns()));
    return move;
  }

 private:
  const Criterion& criterion_;
  Window* window_ = nullptr;
  Sensitivity at_;
  Placements local_, residuals_;
};

class TotalInformation final : public Criterion {
 public:
  TotalInformation(ModelPtr model, Matrix targets, double log_scale)
      : Criterion(std::move(model), std::move(targets), false) {
    offset = log_scale;
    is_linear = true;
  }

  double loss(const MatrixView& runs) const override { return sensitivity(runs, 0, 1).loss; }

  // `shares` is the diagonal of the inverse of the blocks' own information.
  Sensitivity sensitivity(const MatrixView& runs, double /*ridge*/,
                          double /*sharpness*/) const override {
    const Matrix rows = with_fixed(runs, 0);
    const auto indicators = rows.rightCols(model_->blocks);
    Sensitivity at;
    at.factor = targets_.transpose();
    if (Matrix root; model_->blocks > 0 && information_root(indicators, root)) {
      at.shares = root.rowwise().squaredNorm();
      const Matrix sums = cross_product(product(indicators, root), product(rows, at.factor));
      at.factor.bottomRows(model_->blocks) = -product(root, sums);
    }
    const double total = row_scores(rows, at.factor).sum();
    at.loss = at.smooth_loss = at.dual_loss = -std::log(total);
    at.factor /= std::sqrt(total);
    return at;
  }

  std::unique_ptr<Additions> additions(const MatrixView& points, const MatrixView& runs,
                                       Index room) const override {
    std::unique_ptr<Additions> leverages = Criterion::additions(points, runs, room);
    if (!leverages) return nullptr;
    return std::make_unique<LengthAdditions>(
        std::move(leverages), Placements(points, targets_.transpose()).squared_norms());
  }

  std::unique_ptr<Moves> exchanges() const override {
    return std::make_unique<LengthExchanges>(*this);
  }

  Matrix exchange_gains(const MatrixView& entering, const MatrixView& leaving,
                        const Sensitivity& at) const override {
    return Objective::exchange_gains(entering, leaving, at);  // NOLINT(*-parent-virtual-call)
  }
};

}  // namespace

CriterionPtr make_total_information(ModelPtr model, const Targets& targets, Context& context) {
  return std::make_shared<TotalInformation>(std::move(model), targets.compressed(context),
                                            targets.offset);
}

}  // namespace detpick
