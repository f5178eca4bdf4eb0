#include "core/design/swap_screen.h"

#include <algorithm>

#include "core/design/swap_formulas.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Columns of a matrix with one row per candidate, or per seat. A swap needs each side's leaf to lie
// in the other's scope, which is a range of leaves.
enum Field { kLeverage, kBenefit, kLeaf, kScopeBegin, kScopeEnd, kFields };

struct Tables {
  const double *inner, *weighted, *rows, *seats;
  Index row_count, seat_count;
  double* gains;
};

template <bool Traced, bool Masked>
struct BestPerRow {
  template <int Lanes>
  static DETPICK_INLINE void run(const Tables& tables) {
    const Index stride = tables.row_count;
    const auto seat = [&](Field field, Index s) {
      return tables.seats[field * tables.seat_count + s];
    };
    for (Index i = 0; i < stride; i += Lanes) {
      Pack<Lanes> row[kFields];
      for (Index field = 0; field < kFields; ++field)
        load(row[field], tables.rows + field * stride + i);
      const Pack<Lanes> none = Pack<Lanes>{} - kInfinity;
      Pack<Lanes> highest = none;
      for (Index s = 0; s < tables.seat_count; ++s) {
        Pack<Lanes> inner, ratio, gain;
        load(inner, tables.inner + s * stride + i);
        determinant_ratio(1 - seat(kLeverage, s), row[kLeverage], inner, ratio);
        if constexpr (Traced) {
          Pack<Lanes> weighted;
          load(weighted, tables.weighted + s * stride + i);
          trace_fall(1 - seat(kLeverage, s), seat(kBenefit, s), row[kLeverage], row[kBenefit],
                     inner, weighted, ratio, gain);
          gain = ratio > kSingularRatio ? gain : none;
        } else {
          gain = ratio - 1;
        }
        if constexpr (Masked) {
          gain = ((row[kLeaf] >= seat(kScopeBegin, s)) & (row[kLeaf] < seat(kScopeEnd, s)) &
                  (row[kScopeBegin] <= seat(kLeaf, s)) & (row[kScopeEnd] > seat(kLeaf, s)))
                     ? gain
                     : none;
        }
        highest = gain > highest ? gain : highest;
      }
      store(highest, tables.gains + i);
    }
  }
};

template <bool Traced>
void best_per_row(const Tables& tables, bool masked) {
  if (masked) return run_vectorized<BestPerRow<Traced, true>>(tables);
  run_vectorized<BestPerRow<Traced, false>>(tables);
}

}  // namespace

Vector best_swap_gains(const Problem& problem, const Indices& design, const Indices& seats,
                       const Indices& rows, const Vector& gradients, const Matrix& root,
                       const Sensitivity& at, Context& context) {
  const bool traced = problem.criterion.kind != Criterion::Kind::determinant;
  const Quotas& quotas = problem.quotas;
  Tally tally(quotas);
  for (const Index row : design) tally.add(quotas.leaf_of(row));
  const Matrix to_local = product(problem.transform, root);
  const auto d = static_cast<double>(root.cols());
  const auto describe = [&](const Indices& which, const Matrix& values, bool leaving) {
    Matrix fields = Matrix::Zero(values.rows(), kFields);
    fields.col(kBenefit) = gather(gradients, which);
    fields.col(kLeverage) = d * fields.col(kBenefit);
    if (traced)
      product_row_norms(values, to_local, to_local.rows() == root.rows(), fields.col(kLeverage));
    for (Index i = 0; quotas.constrained() && i < fields.rows(); ++i) {
      const int leaf = quotas.leaf_of(which[i]);
      const int scope = leaving ? tally.leaving_scope(leaf) : tally.entering_scope(leaf);
      fields.row(i).tail<3>() << leaf, scope, quotas.end(scope);
    }
    return fields;
  };
  const Matrix seat_values = gather_rows(problem.x, seats);
  const Matrix seat_fields = describe(seats, seat_values, true);
  const auto toward_seats = [&](const Matrix& map) {
    return product_transposed(map, product(seat_values, map));
  };
  const Matrix for_inner = toward_seats(to_local);
  const Matrix for_weighted =
      traced ? toward_seats(product(problem.transform, at.factor)) : Matrix();

  constexpr Index kBatch = 192;  // its tables stay in cache
  Vector gains(size_of(rows));
  for_row_blocks(size_of(rows), size_of(seats), context, [&](Index start, Index height, int) {
    Matrix inner(kBatch, size_of(seats));
    Matrix weighted(kBatch, traced ? size_of(seats) : 0);
    Vector best(kBatch);
    for (Index first = start; first < start + height; first += kBatch) {
      const Index count = std::min(kBatch, start + height - first);
      Indices batch(rows.begin() + first, rows.begin() + first + count);
      batch.resize(kBatch, batch.back());
      const Matrix values = gather_rows(problem.x, batch);
      const Matrix fields = describe(batch, values, false);
      multiply(values, for_inner, inner);
      if (traced) multiply(values, for_weighted, weighted);
      const Tables tables{inner.data(), weighted.data(), fields.data(), seat_fields.data(),
                          kBatch,       size_of(seats),  best.data()};
      (traced ? best_per_row<true> : best_per_row<false>)(tables, quotas.constrained());
      gains.segment(first, count) = best.head(count) / (traced ? 1 : d);
    }
  });
  return gains;
}

}  // namespace detpick
