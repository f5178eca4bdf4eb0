// The tables hold the columns of G and H (see exchange_formulas.h) for the window's runs. Each move
// changes M^-1 by rank two, and one pass over the tables both applies that change and scores the
// next exchanges.

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/linalg/products.h"
#include "core/objective/criterion.h"
#include "core/objective/exchange_formulas.h"

namespace detpick {
namespace {

// One run's column, and what the last move subtracts from it.
struct ColumnPass {
  double* inner;
  double* weighted;
  const double *entered, *left, *entered_weighted, *left_weighted;
  const double *leverage, *benefit, *penalty;
  Index count;
  double on_entered, on_left;                    // multiples of the G columns, and of the H columns
  double weighted_on_entered, weighted_on_left;  // multiples of the G columns that H loses too
  double slack, own_benefit;                     // 1 - G_ii and H_ii
};

template <bool Traced>
struct UpdateAndScore {
  template <int Lanes>
  static DETPICK_INLINE void step(const ColumnPass& pass, Index j, Pack<Lanes>& highest) {
    Pack<Lanes> inner, entered, left, leverage, penalty, score;
    load(inner, pass.inner + j);
    load(entered, pass.entered + j);
    load(left, pass.left + j);
    load(leverage, pass.leverage + j);
    load(penalty, pass.penalty + j);
    inner = inner - pass.on_entered * entered - pass.on_left * left;
    store(inner, pass.inner + j);
    determinant_ratio(pass.slack, leverage, inner, score);
    if constexpr (Traced) {
      Pack<Lanes> weighted, entered_weighted, left_weighted, benefit;
      load(weighted, pass.weighted + j);
      load(entered_weighted, pass.entered_weighted + j);
      load(left_weighted, pass.left_weighted + j);
      load(benefit, pass.benefit + j);
      weighted = weighted - pass.on_entered * entered_weighted - pass.on_left * left_weighted -
                 pass.weighted_on_entered * entered - pass.weighted_on_left * left;
      store(weighted, pass.weighted + j);
      trace_fall(pass.slack, pass.own_benefit, leverage, benefit, inner, weighted, score, score);
    }
    score += penalty;
    highest = score > highest ? score : highest;
  }

  // The highest score in each column. `count` is a multiple of eight.
  template <int Lanes>
  static DETPICK_INLINE double run(const ColumnPass& given) {
    const ColumnPass pass = given;  // a copy, which the stores cannot alias
    Pack<Lanes> first = Pack<Lanes>{} - kInfinity;
    Pack<Lanes> second = first;
    for (Index j = 0; j < pass.count; j += Index{2} * Lanes) {
      step<Lanes>(pass, j, first);
      step<Lanes>(pass, j + Lanes, second);
    }
    first = first > second ? first : second;
    double highest = first[0];
    for (int lane = 1; lane < Lanes; ++lane) highest = std::max(highest, first[lane]);
    return highest;
  }
};

// The 2-by-2 matrix K in  new inverse = inverse - [q p] K [q p]'.
struct Coupling {
  double entered = 0, both = 0, left = 0;
};

class ExchangeTable : public Moves {
 public:
  explicit ExchangeTable(const Criterion& criterion)
      : criterion_(criterion), traced_(criterion.targets().size() > 0) {}

  bool open(Window& window, const Matrix& design) override {
    Matrix root;
    if (!criterion_.root_of(design, kSearchRidge, root)) return false;
    window_ = &window;
    const Index d = root.cols();
    const Indices held = window.held();
    complete_ = d == window.points.cols();
    reach_ = 0;
    for (const Window::Run& run : window.runs) {
      complete_ = complete_ && run.end - run.begin == window.points.rows();
      reach_ += static_cast<double>(run.end - run.begin + 40);
    }
    placements_ = Placements(window.points, root);
    inverse_ = Matrix::Identity(d, d);
    leverage_ = placements_.squared_norms();
    inner_ = placements_.inner_products(held);
    loss = criterion_.loss_at(root);
    if (traced_) {
      const Matrix targets = product(criterion_.targets(), root) * std::exp(-loss / 2);
      weight_ = gram(targets);
      value_ = 1;
      const Placements images(window.points, product_transposed(root, targets));
      benefit_ = images.squared_norms();
      weighted_ = images.inner_products(held);
    }
    changes_.setZero(placements_.size(), 4);
    multiples_.setZero(4, size_of(held));
    highest_.resize(size_of(held));
    vectors_.resize(d, 7);
    stale = false;
    fresh_ = true;
    work += criterion_.exchange_cost * criterion_.work(window.stride + inner_.size() / d);
    return true;
  }

  Move best(double ceiling) override {
    const Index runs = size_of(window_->runs);
    for (Index s = 0; s < runs; ++s) highest_[s] = update_column(s);
    multiples_.setZero();
    work += (traced_ ? 2.4 : 1) * (0.3 * reach_ + 0.12 * placements_.size() * inverse_.cols() +
                                   0.6 * inverse_.size() + 2.0 * placements_.size() + 200);

    // The columns' maxima ignore the constraints, so look closely until none can beat the best
    // found.
    Move move;
    double score = score_at(ceiling);
    Index first = 0;
    highest_.maxCoeff(&first);
    for (Index turn = 0; turn < runs; ++turn) {
      const Index s = (first + turn) % runs;
      if (highest_[s] > score) search_column(s, score, move);
    }
    if (move.run != kNone) verify(move);
    return move;
  }

  void apply(const Move& move) override {
    const Window::Run& run = window_->runs[move.run];
    auto entered = changes_.col(0);
    auto left = changes_.col(1);
    placements_.dot(vectors_.col(kEnteringImage), entered);
    if (complete_) {
      left = inner_.col(move.run);
    } else {
      placements_.dot(vectors_.col(kLeavingImage), left);
    }
    inner_.col(move.run) = entered.segment(run.offset, window_->stride);
    const Coupling& k = coupling_;
    if (traced_) apply_weighted(move);
    leverage_.array() -= entered.array() * (k.entered * entered + 2 * k.both * left).array() +
                         k.left * left.array().square();

    for (Index s = 0; s < multiples_.cols(); ++s) {
      const Index at = s == move.run ? move.placement : window_->runs[s].placement;
      const double on_entered = k.entered * entered[at] + k.both * left[at];
      const double on_left = k.both * entered[at] + k.left * left[at];
      const double first =
          changes_(at, 2) - overlap_.entered * on_entered - overlap_.both * on_left;
      const double second = changes_(at, 3) - overlap_.both * on_entered - overlap_.left * on_left;
      multiples_.col(s) << on_entered, on_left, k.entered * first + k.both * second,
          k.both * first + k.left * second;
    }
    const auto q = vectors_.col(kEnteringImage);
    const auto p = vectors_.col(kLeavingImage);
    for (Index j = 0; j < inverse_.cols(); ++j) {
      inverse_.col(j) -=
          (k.entered * q[j] + k.both * p[j]) * q + (k.both * q[j] + k.left * p[j]) * p;
    }
    if (traced_) value_ *= std::exp(move.loss - loss);
    loss = move.loss;
    fresh_ = false;
    // Large multiples cancel digits.
    stale = std::max({std::abs(k.entered), std::abs(k.both), std::abs(k.left)}) > 1e3 ||
            (traced_ && value_ < 1e-3);
  }

 private:
  enum Column {
    kEntering,
    kLeaving,
    kEnteringImage,
    kLeavingImage,
    kEnteringWeighted,
    kLeavingWeighted,
    kScratch
  };

  // The score of a move that would end at this loss.
  double score_at(double target) const {
    if (traced_) return -value_ * std::expm1(target - loss);
    return std::exp((loss - target) * static_cast<double>(inverse_.cols()));
  }

  double update_column(Index s) {
    const Window::Run& run = window_->runs[s];
    const Index begin = run.begin / 8 * 8;
    const Index at = run.offset + begin;
    const ColumnPass pass{&inner_(begin, s),
                          traced_ ? &weighted_(begin, s) : nullptr,
                          &changes_(at, 0),
                          &changes_(at, 1),
                          &changes_(at, 2),
                          &changes_(at, 3),
                          &leverage_[at],
                          traced_ ? &benefit_[at] : nullptr,
                          &window_->penalty[at],
                          stride_for(run.end) - begin,
                          multiples_(0, s),
                          multiples_(1, s),
                          multiples_(2, s),
                          multiples_(3, s),
                          1 - leverage_[run.placement],
                          traced_ ? benefit_[run.placement] : 0};
    // Swapping a point for itself would otherwise be the maximum at every local optimum.
    const double own = std::exchange(window_->penalty[run.placement], -kInfinity);
    const double highest = traced_ ? run_vectorized<UpdateAndScore<true>>(pass)
                                   : run_vectorized<UpdateAndScore<false>>(pass);
    window_->penalty[run.placement] = own;
    return highest;
  }

  void search_column(Index s, double& highest, Move& move) {
    const Window::Run& run = window_->runs[s];
    const double leaving = leverage_[run.placement];
    work += static_cast<double>(run.end - run.begin);
    for (Index j = run.begin; j < run.end; ++j) {
      const Index placement = run.offset + j;
      const Pair pair(leaving, leverage_[placement], inner_(j, s));
      const double score =
          traced_ ? pair.fall(benefit_[run.placement], benefit_[placement], weighted_(j, s))
                  : pair.ratio;
      if (!(score + window_->penalty[placement] > highest) || pair.ratio < kSingularRatio ||
          (traced_ && score >= value_) || placement == run.placement || pair.is_null() ||
          !window_->allows(run, j)) {
        continue;
      }
      highest = score;
      move = {s, placement, loss_after(score)};
    }
  }

  double loss_after(double score) const {
    return loss + (traced_ ? std::log1p(-score / value_)
                           : -std::log(score) / static_cast<double>(inverse_.cols()));
  }

  // Recomputes the move's entries from the inverse, which apply() needs anyway. The tables drift.
  void verify(Move& move) {
    const Window::Run& run = window_->runs[move.run];
    placements_.get(move.placement, vectors_.col(kEntering));
    placements_.get(run.placement, vectors_.col(kLeaving));
    times_vector(inverse_, vectors_.col(kEntering), vectors_.col(kEnteringImage));
    times_vector(inverse_, vectors_.col(kLeaving), vectors_.col(kLeavingImage));
    const Pair pair(vectors_.col(kLeaving).dot(vectors_.col(kLeavingImage)),
                    vectors_.col(kEntering).dot(vectors_.col(kEnteringImage)),
                    vectors_.col(kEntering).dot(vectors_.col(kLeavingImage)));
    const Pair tabled(leverage_[run.placement], leverage_[move.placement],
                      inner_(move.placement - run.offset, move.run));
    coupling_ = {(1 - pair.leaving) / pair.ratio, pair.inner / pair.ratio,
                 -(1 + pair.entering) / pair.ratio};
    if (!fresh_ && !(std::abs(pair.ratio - tabled.ratio) <= 1e-10 * pair.ratio)) {
      stale = true;
      move = {};
    }
  }

  void apply_weighted(const Move& move) {
    const Window::Run& run = window_->runs[move.run];
    const auto q = vectors_.col(kEnteringImage);
    const auto p = vectors_.col(kLeavingImage);
    times_vector(weight_, q, vectors_.col(kEnteringWeighted));
    times_vector(weight_, p, vectors_.col(kLeavingWeighted));
    overlap_ = {q.dot(vectors_.col(kEnteringWeighted)), p.dot(vectors_.col(kEnteringWeighted)),
                p.dot(vectors_.col(kLeavingWeighted))};
    times_vector(inverse_, vectors_.col(kEnteringWeighted), vectors_.col(kScratch));
    placements_.dot(vectors_.col(kScratch), changes_.col(2));
    if (complete_) {
      changes_.col(3) = weighted_.col(move.run);
    } else {
      times_vector(inverse_, vectors_.col(kLeavingWeighted), vectors_.col(kScratch));
      placements_.dot(vectors_.col(kScratch), changes_.col(3));
    }
    weighted_.col(move.run) = changes_.col(2).segment(run.offset, window_->stride);
    const auto a = (coupling_.entered * changes_.col(0) + coupling_.both * changes_.col(1)).array();
    const auto b = (coupling_.both * changes_.col(0) + coupling_.left * changes_.col(1)).array();
    benefit_.array() +=
        a * (overlap_.entered * a + 2 * overlap_.both * b - 2 * changes_.col(2).array()) +
        b * (overlap_.left * b - 2 * changes_.col(3).array());
  }

  const Criterion& criterion_;
  const bool traced_;
  Window* window_ = nullptr;
  Placements placements_;
  Matrix inverse_, weight_;    // M^-1 and W, in the coordinates where M was the identity
  double value_ = 1;           // tr(W M^-1)
  Vector leverage_, benefit_;  // the diagonals of G and H
  Matrix inner_, weighted_;    // the tables
  Matrix changes_;             // the G and H columns of the rows that last entered and left
  Matrix multiples_;           // how much of those each run's columns must lose
  Matrix vectors_;
  Vector highest_;
  Coupling coupling_, overlap_;  // K, and [q p]' W [q p]
  double reach_ = 0;
  bool complete_ = false;  // every run's column covers every placement
  bool fresh_ = true;
};

}  // namespace

std::unique_ptr<Moves> Criterion::exchanges() const {
  return std::make_unique<ExchangeTable>(*this);
}

}  // namespace detpick
