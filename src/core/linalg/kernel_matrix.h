#ifndef DETPICK_LINALG_KERNEL_MATRIX_H
#define DETPICK_LINALG_KERNEL_MATRIX_H

#include <cstdint>
#include <memory>

#include "core/linalg/sparse_rows.h"
#include "core/linalg/types.h"
#include "core/runtime/context.h"

namespace detpick {

enum class KernelType : std::uint8_t {
  kLinear,
  kCosine,
  kRbf,
  kTanimoto,
  kPrecomputed,
  kDistances
};

// An n-by-n kernel that is never stored:
//
//   L_ij = quality_i * quality_j * (similarity(x_i, x_j) + ridge * [i = j]).
//
// The RBF similarity is exp(-|x - y|^2 / (2 bandwidth^2)). It is also that of kDistances, whose
// data are the lower triangle of the distances, in one column. Tanimoto's is x'y / (|x|^2 + |y|^2 -
// x'y). A zero row has cosine and Tanimoto similarity 0 with every row.
//
// It views `data`, which must outlive it, and its const methods may run on many threads at once.
class KernelMatrix {
 public:
  struct Spec {
    KernelType type = KernelType::kLinear;
    double bandwidth = 1;
    double ridge = 0;
    Vector quality;  // empty for all ones
  };
  // Some columns of L, with their rows of data gathered once for use in many blocks.
  struct Columns {
    Indices indices;
    Matrix points;  // width() columns for each
  };

  KernelMatrix(const MatrixMap& data, Spec spec, Context& context);
  KernelMatrix(SparseRows data, Spec spec);

  Index size() const { return size_; }
  // How many numbers are gathered for a row: none unless the data are dense rows.
  Index width() const { return is_stored() ? 0 : data_.cols(); }
  // About how many multiplications one entry costs.
  double entry_cost() const;
  const MatrixMap& data() const { return data_; }
  const Spec& spec() const { return spec_; }

  // Whether L, without its ridge, is F F' for F = diag(row_scale()) * data().
  bool has_features() const {
    return !sparse_ && (spec_.type == KernelType::kLinear || spec_.type == KernelType::kCosine);
  }
  // The quality, divided by the row's length for the cosine. Empty for all ones.
  const Vector& row_scale() const { return row_scale_; }
  // What the ridge adds to L_ii.
  double ridge_at(Index i) const {
    return spec_.ridge * (spec_.quality.size() > 0 ? spec_.quality[i] * spec_.quality[i] : 1);
  }

  Vector diagonal(Context& context) const;
  Columns columns(Indices indices) const;
  // out = L[first + (0, ..., out.rows() - 1), columns].
  void block(Index first, const Columns& columns, MatrixSpan out) const;
  // L[rows, columns]. Indices may repeat.
  Matrix block(const Columns& gathered, const Columns& columns) const;
  Matrix block(const Indices& rows, const Columns& cols) const {
    return block(columns(rows), cols);
  }
  Matrix block(const Indices& rows, const Indices& cols) const {
    return block(rows, columns(cols));
  }
  // For kRbf and kDistances, in units of the bandwidth.
  Matrix squared_distances(const Columns& gathered, const Columns& columns) const;

 private:
  bool is_stored() const {
    return spec_.type == KernelType::kPrecomputed || spec_.type == KernelType::kDistances;
  }
  void scale_to_unit_length();
  Matrix inner_products(const Columns& gathered, const Columns& columns) const;
  Matrix similarities(const Columns& gathered, const Columns& columns) const;

  MatrixMap data_;
  Spec spec_;
  Index size_;
  std::shared_ptr<const SparseRows> sparse_;
  Vector squares_;  // of the rows' lengths, where the similarity needs them
  Vector row_scale_;
};

// The squared length of each row.
Vector squared_row_norms(const MatrixView& x, Context& context);

}  // namespace detpick

#endif
