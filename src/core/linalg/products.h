#ifndef DETPICK_LINALG_PRODUCTS_H
#define DETPICK_LINALG_PRODUCTS_H

#include "core/linalg/types.h"

// Matrix products on the calling thread, with vector instructions chosen at run time. Prefer them
// to Eigen's operator*: they are faster under R's compiler flags, and are compiled only once.

namespace detpick {

struct ProductOptions {
  double scale = 1;
  bool accumulate = false;  // add to `out` in place of overwriting it
  bool transposed = false;  // use b' for b
  bool upper = false;       // the right factor is zero below its diagonal, which halves the work
};

constexpr ProductOptions kSubtract{-1, true, false, false};
constexpr ProductOptions kAdd{1, true, false, false};
constexpr ProductOptions kTransposed{1, false, true, false};
constexpr ProductOptions kUpperFactor{1, false, false, true};
constexpr ProductOptions kSubtractTransposed{-1, true, true, false};
constexpr ProductOptions kAddTransposed{1, true, true, false};

// Whether it is square and zero below its diagonal. product() and row_scores() notice that.
bool is_upper(const MatrixView& a);

// out = scale * a * b. `out` must not overlap a or b.
void multiply(const MatrixView& a, const MatrixView& b, MatrixSpan out,
              const ProductOptions& options = {});
Matrix product(const MatrixView& a, const MatrixView& b);             // a * b
Matrix product_transposed(const MatrixView& a, const MatrixView& b);  // a * b'
Matrix cross_product(const MatrixView& a, const MatrixView& b);       // a' * b
Matrix gram(const MatrixView& a);                                     // a' * a

// The squared row norms of a * b, without storing the product.
void product_row_norms(const MatrixView& a, const MatrixView& b, bool upper, VectorSpan out);
Vector row_scores(const MatrixView& a, const MatrixView& b);

void times_vector(const MatrixView& a, const VectorView& v, VectorSpan out);        // a * v
void cross_times_vector(const MatrixView& a, const VectorView& v, VectorSpan out);  // a' * v

}  // namespace detpick

#endif
