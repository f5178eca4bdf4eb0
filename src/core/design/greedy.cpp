#include "core/design/greedy.h"

#include <algorithm>
#include <cmath>

#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

using Kind = Criterion::Kind;

class Filler {
 public:
  Filler(const Shortlist& shortlist, const Indices& pool, const Vector& bias, double floor,
         Slots& slots, Context& context)
      : shortlist_(shortlist),
        problem_(shortlist.problem()),
        pool_(pool),
        bias_(bias),
        floor_(floor),
        slots_(slots),
        context_(context),
        points_(gather_rows(shortlist.points(), pool)),
        stride_(Options::stride_for(size_of(pool))),
        tally_(shortlist.quotas()),
        used_(shortlist.size() * shortlist.sections(), 0),
        setting_of_block_(shortlist.sections(), -1) {
    for (Index slot = size_of(slots) - 1; slot >= 0; --slot) {
      if (slots[slot] == kEmpty) {
        empty_.push_back(slot);
      } else {
        count(slot);
      }
    }
    if (problem_.criterion.kind == Kind::total_information) {
      lengths_ = Options(points_, problem_.criterion.targets.transpose(), false).squared_norms();
    }
  }

  // Picks until the runs span every column. False if they never do.
  bool span_columns() {
    Matrix factor = gram(stack_rows(problem_.fixed, shortlist_.runs(slots_)));
    const double largest = factor.diagonal().maxCoeff();
    if (cholesky(factor) && factor.diagonal().cwiseAbs2().minCoeff() > 1e-6 * largest) return true;

    const Index columns = problem_.columns();
    Matrix span = extend_span(problem_.fixed_span, shortlist_.runs(slots_), problem_.tolerance);
    // With too few runs to span everything, they should aim at the targets.
    if (problem_.may_be_singular() && span.cols() + size_of(empty_) < columns) return false;
    const Options options(points_, Matrix::Identity(columns, columns), true);
    const Vector norms = options.squared_norms();
    Vector residual = norms - Options(points_, span, false).squared_norms();
    Vector along(options.size());
    Matrix row(columns, 1);
    while (span.cols() < columns && !empty_.empty()) {
      Index option = best([&](Index o) {
        if (residual[o] <= 1e-14 * norms[o]) return -kInfinity;
        return lengths_.size() > 0 ? lengths_[o] * (1 + 1e-9 * residual[o] / norms[o])
                                   : residual[o];
      });
      if (option == kEmpty) {
        // Nothing new is within this slot's reach, but a later block may do better.
        if (problem_.blocks.count() == 0) return false;
        if (!take(best([&](Index o) { return norms[o]; }))) return false;
        continue;
      }
      options.get(option, row.col(0));
      const Index rank = span.cols();
      span = extend_span(span, row.transpose(), problem_.tolerance);
      if (span.cols() > rank) {
        take(option);
        options.dot(span.col(rank), along);
        residual -= along.cwiseAbs2();
      }
      residual[option] = 0;
    }
    return span.cols() == columns;
  }

  // Picks under rank-one updates of the inverse, until those have lost too many digits.
  bool add_runs() {
    Matrix root;
    if (!information_root(stack_rows(problem_.steadied(kSearchRidge), shortlist_.runs(slots_)),
                          root)) {
      return false;
    }
    const bool traced = problem_.criterion.kind != Kind::determinant && lengths_.size() == 0;
    const Options options(points_, root, true);
    Vector leverage = options.squared_norms();
    Vector benefit;
    Matrix weight;
    if (traced) {
      Matrix targets = product(problem_.criterion.targets, root);
      weight = gram(targets);
      if (targets.rows() > targets.cols()) targets = qr_factor(targets);
      benefit = Options(points_, product_transposed(root, targets), false).squared_norms();
    }
    const Index columns = problem_.columns();
    Matrix inverse = Matrix::Identity(columns, columns);
    Vector row(columns), image(columns), weighted(columns), back(columns);
    Vector along(options.size()), across(options.size());
    for (double lost = 0; !empty_.empty() && lost < 1e5;) {
      const Index option = best([&](Index o) {
        if (lengths_.size() > 0) return lengths_[o] * (1 + 1e-9 * leverage[o] / (1 + leverage[o]));
        return traced ? benefit[o] / (1 + leverage[o]) : leverage[o];
      });
      if (!take(option)) return false;
      lost += leverage[option];
      options.get(option, row);
      times_vector(inverse, row, image);
      const double shrink = 1 / (1 + row.dot(image));
      options.dot(image, along);
      if (traced) {
        times_vector(weight, image, weighted);
        times_vector(inverse, weighted, back);
        options.dot(back, across);
        benefit -= shrink * along.cwiseProduct(2 * across - shrink * image.dot(weighted) * along);
      }
      leverage -= shrink * along.cwiseAbs2();
      for (Index j = 0; j < columns; ++j) inverse.col(j) -= shrink * image[j] * image;
    }
    return true;
  }

  bool full() const { return empty_.empty(); }

 private:
  void count(Index slot) {
    const Index point = slots_[slot];
    const Index block = shortlist_.block_of(slot);
    tally_.add(shortlist_.quotas().leaf_of(point));
    ++used_[block * shortlist_.size() + point];
    setting_of_block_[block] = shortlist_.setting(point);
  }

  // The allowed option of highest score for the next empty slot, or kEmpty.
  template <class Score>
  Index best(const Score& score) {
    context_.check();
    const Index block = shortlist_.block_of(empty_.back());
    const int setting = setting_of_block_[block];
    Index winner = kEmpty;
    double highest = floor_;
    for (Index j = 0; j < size_of(pool_); ++j) {
      const double value = score(block * stride_ + j) * bias_[j];
      if (!(value > highest)) continue;
      const Index point = pool_[j];
      if (used_[block * shortlist_.size() + point] >= shortlist_.capacity(point) ||
          (setting >= 0 && setting != shortlist_.setting(point)) ||
          !tally_.can_add(shortlist_.quotas().leaf_of(point))) {
        continue;
      }
      highest = value;
      winner = block * stride_ + j;
    }
    return winner;
  }

  bool take(Index option) {
    if (option == kEmpty) return false;
    slots_[empty_.back()] = pool_[option % stride_];
    count(empty_.back());
    empty_.pop_back();
    return true;
  }

  const Shortlist& shortlist_;
  const Problem& problem_;
  const Indices& pool_;
  const Vector& bias_;
  const double floor_;
  Slots& slots_;
  Context& context_;
  Matrix points_;
  Index stride_;
  Tally tally_;
  Indices used_;
  std::vector<int> setting_of_block_;
  Indices empty_;   // the next one is last
  Vector lengths_;  // T: each option's contribution to the trace
};

}  // namespace

Matrix new_directions(const Problem& problem, const MatrixView& rows) {
  const Index d = problem.columns();
  const Index known = problem.fixed_span.cols();
  if (known == 0) return rows;
  const Matrix basis = extend_span(problem.fixed_span, Matrix::Identity(d, d), 0);
  Matrix outside = product(rows, basis.rightCols(d - known));
  for (Index i = 0; i < rows.rows(); ++i) {
    if (outside.row(i).norm() <= problem.tolerance * rows.row(i).norm()) outside.row(i).setZero();
  }
  return outside;
}

bool fill_greedily(const Shortlist& shortlist, const Indices& pool, const Vector& bias,
                   double floor, Slots& slots, Context& context) {
  Filler filler(shortlist, pool, bias, floor, slots, context);
  if (!filler.span_columns() && !shortlist.problem().may_be_singular()) return false;
  while (!filler.full()) {
    if (!filler.add_runs()) return false;
  }
  return true;
}

}  // namespace detpick
