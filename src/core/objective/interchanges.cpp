// Two runs in different blocks trade places. Where every treatment must keep its replication, a
// single exchange always looks bad, and only this move sees what the second half would gain.
//
// With u the difference of the two points and v that of the two blocks' indicators, M gains
// u v' + v u'. The tables hold G and H (see exchange_formulas.h) for the points and the indicators.

#include <cmath>

#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/objective/criterion.h"
#include "core/objective/exchange_formulas.h"

namespace detpick {
namespace {

// A run's point and its block, as rows of the tables.
struct Place {
  Index point, block;
};

// [u v]' table [u v], when `first` and `second` trade places.
struct Overlap {
  Overlap(const Matrix& table, Place first, Place second) {
    const double* point = &table(0, first.point);
    const double* block = &table(0, first.block);
    uu = point[first.point] - 2 * point[second.point] + table(second.point, second.point);
    vv = block[first.block] - 2 * block[second.block] + table(second.block, second.block);
    uv = block[second.point] - block[first.point] + point[second.block] -
         table(second.point, second.block);
  }

  double determinant_ratio() const { return (1 + uv) * (1 + uv) - uu * vv; }

  double uu, uv, vv;
};

class Interchanges : public Moves {
 public:
  explicit Interchanges(const Criterion& criterion)
      : criterion_(criterion), traced_(criterion.targets().size() > 0) {}

  bool open(Window& window, const Matrix& design) override {
    Matrix root;
    if (!criterion_.root_of(design, kSearchRidge, root)) return false;
    window_ = &window;
    columns_ = static_cast<double>(root.cols());
    const Index d = window.points.cols();
    const Matrix local =
        stack_rows(product(window.points, root.topRows(d)), root.bottomRows(root.rows() - d));
    inner_ = product_transposed(local, local);
    loss = criterion_.loss_at(root);
    if (traced_) {
      const Matrix images = product_transposed(local, product(criterion_.targets(), root));
      weighted_ = product_transposed(images, images) * std::exp(-loss);
      value_ = 1;
    }
    places_.clear();
    for (const Window::Run& run : window.runs) {
      places_.push_back(
          {run.placement - run.offset, window.points.rows() + run.offset / window.stride});
    }
    stale = false;
    work += passes() * (2000 + 0.1 * columns_ * static_cast<double>(inner_.size()));
    return true;
  }

  // Runs take turns, and the first whose best trade gains is taken: a table costs as much to
  // update as a few runs do to try.
  Move best(double ceiling) override {
    Move move;
    double highest = gain_at(ceiling);
    const Index runs = size_of(places_);
    for (Index turn = 0; turn < runs && (move.run == kNone || highest < 1e-12); ++turn) {
      next_ = (next_ + 1) % runs;
      try_run(next_, highest, move);
    }
    if (move.run == kNone) return move;
    move.placement = window_->runs[move.run].offset + places_[move.partner].point;
    move.loss = loss + (traced_ ? std::log1p(-highest / value_) : -std::log1p(highest) / columns_);
    return move;
  }

  void apply(const Move& move) override {
    Place& first = places_[move.run];
    Place& second = places_[move.partner];
    const auto images_in = [&](const Matrix& table) {
      Matrix images(table.rows(), 2);
      images << table.col(second.point) - table.col(first.point),
          table.col(first.block) - table.col(second.block);
      return images;
    };
    // The new inverse is M^-1 - M^-1 [u v] coupling [u v]' M^-1.
    const Overlap g(inner_, first, second);
    Matrix coupling(2, 2);
    coupling << -g.vv, 1 + g.uv, 1 + g.uv, -g.uu;
    coupling /= g.determinant_ratio();
    const Matrix images = images_in(inner_);
    const Matrix coupled = product(images, coupling);
    if (traced_) {
      const Overlap h(weighted_, first, second);
      Matrix both(2, 2);
      both << h.uu, h.uv, h.uv, h.vv;
      const Matrix half = images_in(weighted_) - product(coupled, both) / 2;
      multiply(coupled, half, weighted_, kSubtractTransposed);
      multiply(half, coupled, weighted_, kSubtractTransposed);
      value_ *= std::exp(move.loss - loss);
    }
    multiply(coupled, images, inner_, kSubtractTransposed);
    std::swap(first.point, second.point);
    loss = move.loss;
    stale = coupling.cwiseAbs().maxCoeff() > 1e3 || value_ < 1e-3;
    work += passes() * (500 + 0.3 * static_cast<double>(inner_.size()));
  }

 private:
  double passes() const { return traced_ ? 2.5 : 1; }

  // The fall in the trace, or the relative rise in the determinant, that ends at this loss.
  double gain_at(double target) const {
    return traced_ ? -value_ * std::expm1(target - loss) : std::expm1((loss - target) * columns_);
  }

  // Each pair is tried from one side only: with the half of the runs that follow.
  void try_run(Index s, double& highest, Move& move) {
    const Place first = places_[s];
    const Index runs = size_of(places_);
    const double* penalty = window_->penalty.data();
    const Index offset = window_->runs[s].offset;
    for (Index step = 1; step <= runs / 2; ++step) {
      const Index t = s + step < runs ? s + step : s + step - runs;
      const Place second = places_[t];
      const Overlap g(inner_, first, second);
      const double ratio = g.determinant_ratio();
      double gain = ratio - 1;
      if (traced_) {
        const Overlap h(weighted_, first, second);
        gain = (2 * (1 + g.uv) * h.uv - g.vv * h.uu - g.uu * h.vv) / ratio;
      }
      if (!(gain > highest) || first.point == second.point || first.block == second.block) continue;
      const Window::Run& partner = window_->runs[t];
      if (partner.setting != window_->runs[s].setting || ratio < kSingularRatio ||
          (traced_ && gain >= value_) ||
          penalty[offset + second.point] + penalty[partner.offset + first.point] < 0) {
        continue;
      }
      highest = gain;
      move.run = s;
      move.partner = t;
    }
    work += passes() * static_cast<double>(runs);
  }

  const Criterion& criterion_;
  const bool traced_;
  Window* window_ = nullptr;
  std::vector<Place> places_;
  Matrix inner_, weighted_;
  double value_ = 1;  // tr(W M^-1)
  double columns_ = 0;
  Index next_ = 0;
};

// For a criterion without tables: it computes each trade's loss, and takes the first that gains.
class PlainInterchanges final : public Moves {
 public:
  explicit PlainInterchanges(const Criterion& criterion) : criterion_(criterion) {}

  bool open(Window& window, const Matrix& design) override {
    window_ = &window;
    design_ = design;
    loss = criterion_.loss(design_);
    stale = false;
    return std::isfinite(loss);
  }

  Move best(double ceiling) override {
    const Index count = size_of(window_->runs);
    for (Index turn = 0; turn < count * count && work < kMostWork; ++turn, ++next_) {
      const Index s = next_ / count % count, t = next_ % count;
      const Window::Run &first = window_->runs[s], &second = window_->runs[t];
      if (first.offset >= second.offset || first.setting != second.setting) continue;
      auto points = design_.leftCols(window_->points.cols());
      points.row(first.index).swap(points.row(second.index));
      const double after = criterion_.loss(design_);
      const bool gains = after < std::min(ceiling, loss - least_gain) && criterion_.spans(design_);
      points.row(first.index).swap(points.row(second.index));
      work += criterion_.work(design_.rows());
      if (gains) return {s, first.offset + second.placement - second.offset, after, t};
    }
    return {};
  }

 private:
  static constexpr double kMostWork = 3e6;  // a large design leaves the rest to later episodes

  const Criterion& criterion_;
  Window* window_ = nullptr;
  Matrix design_;
  Index next_ = 0;
};

}  // namespace

std::unique_ptr<Moves> Criterion::interchanges() const {
  if (!has_exact_gains()) return std::make_unique<PlainInterchanges>(*this);
  return std::make_unique<Interchanges>(*this);
}

}  // namespace detpick
