#ifndef DETPICK_REGION_TABULATED_MODEL_H
#define DETPICK_REGION_TABULATED_MODEL_H

#include <vector>

#include "core/linalg/types.h"

namespace detpick {

// Model rows at any point of a lattice, without a call to R. Each column is a constant times a
// product of functions of one factor each, and those are tabulated over the factors' levels.
class TabulatedModel {
 public:
  TabulatedModel() = default;
  // tables[f] has a row for each level of factor f, and a column for each of its functions.
  // function_of(j, f) counts from one, and is zero if column j does not depend on factor f.
  TabulatedModel(std::vector<Matrix> tables, const Eigen::MatrixXi& function_of, Vector scale);

  Index columns() const { return scale_.size(); }
  const Matrix& table(Index factor) const { return tables_[factor]; }
  // The columns that depend on a factor, sorted by function. Those with function g start at
  // position starts(factor)[g].
  const Indices& columns_of(Index factor) const { return columns_of_[factor]; }
  const Indices& starts(Index factor) const { return starts_[factor]; }

  // Column j at a point, with the function of the factor `without` left out of the product.
  double value(Index j, const int* point, Index without = -1) const {
    double product = scale_[j];
    for (Index p = first_part_[j]; p < first_part_[j + 1]; ++p) {
      const Part& part = parts_[p];
      if (part.factor != without) product *= values_[part.offset + point[part.factor]];
    }
    return product;
  }
  void row(const int* point, double* out) const {
    for (Index j = 0; j < columns(); ++j) out[j] = value(j, point);
  }

 private:
  struct Part {
    Index factor, offset;
  };

  std::vector<Matrix> tables_;
  Vector scale_;
  std::vector<double> values_;  // all the tables, end to end
  std::vector<Part> parts_;
  Indices first_part_;
  std::vector<Indices> columns_of_;
  std::vector<Indices> starts_;
};

// A generalized linear model's working weight, interpolated on an even grid of the linear
// predictor.
struct WorkingWeight {
  bool constant() const { return coefficients.size() == 0; }
  double at(double predictor) const;

  Vector coefficients;  // empty for a linear model
  double low = 0, high = 1;
  Vector values;
};

}  // namespace detpick

#endif
