#include "core/region/tabulated_model.h"

#include <algorithm>

namespace detpick {

TabulatedModel::TabulatedModel(std::vector<Matrix> tables, const Eigen::MatrixXi& function_of,
                               Vector scale)
    : tables_(std::move(tables)),
      scale_(std::move(scale)),
      columns_of_(tables_.size()),
      starts_(tables_.size()) {
  Indices offsets;
  for (Index f = 0; f < size_of(tables_); ++f) {
    offsets.push_back(size_of(values_));
    values_.insert(values_.end(), tables_[f].data(), tables_[f].data() + tables_[f].size());
    for (Index g = 0; g <= tables_[f].cols(); ++g) {
      starts_[f].push_back(size_of(columns_of_[f]));
      for (Index j = 0; j < columns(); ++j) {
        if (function_of(j, f) == g + 1) columns_of_[f].push_back(j);
      }
    }
  }
  for (Index j = 0; j < columns(); ++j) {
    first_part_.push_back(size_of(parts_));
    for (Index f = 0; f < size_of(tables_); ++f) {
      const Index g = function_of(j, f);
      if (g > 0) parts_.push_back({f, offsets[f] + (g - 1) * tables_[f].rows()});
    }
  }
  first_part_.push_back(size_of(parts_));
}

double WorkingWeight::at(double predictor) const {
  if (constant()) return 1;
  const auto last = static_cast<double>(values.size() - 1);
  const double position = std::clamp((predictor - low) / (high - low), 0.0, 1.0) * last;
  const auto below = static_cast<Index>(std::min(position, last - 1));
  return values[below] + (position - below) * (values[below + 1] - values[below]);
}

}  // namespace detpick
