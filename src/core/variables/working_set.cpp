#include "core/variables/working_set.h"

#include <algorithm>
#include <iterator>

#include "core/linalg/tall.h"

namespace detpick::variables {

bool contains(const Terms& terms, Index head) {
  return std::binary_search(terms.begin(), terms.end(), head);
}

Terms difference_of(const Terms& a, const Terms& b) {
  Terms either;
  std::set_symmetric_difference(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(either));
  return either;
}

WorkingSet::WorkingSet(const CrossProducts& data) : data_(&data) { set_columns(data.terms()); }

void WorkingSet::set_columns(const Terms& terms) {
  columns_ = data_->columns_of(terms);
  gram_.assign(columns_.size(), Vector());
  wide_heads_.clear();
  for (Index place = 0; place < size(); ++place) {
    if (width(place) > 1) wide_heads_.push_back(place);
  }
}

Index WorkingSet::place_of(Index column) const {
  return std::lower_bound(columns_.begin(), columns_.end(), column) - columns_.begin();
}

void WorkingSet::fetch(const Terms& terms, Context& context) {
  // The cache stays small beside the data, which has rows() numbers for each of its own.
  if (fetched_ > std::max<Index>(64, data_->rows() / 8)) {
    gram_.assign(columns_.size(), Vector());
    fetched_ = 0;
  }
  Indices missing;
  for (const Index column : data_->columns_of(terms)) {
    if (gram_[place_of(column)].size() == 0) missing.push_back(column);
  }
  const Matrix fresh = data_->cross(columns_, missing, context);
  for (Index j = 0; j < fresh.cols(); ++j) gram_[place_of(missing[j])] = fresh.col(j);
  fetched_ += fresh.cols();
}

void WorkingSet::reset(Terms terms, Context& context) {
  const WorkingSet old = std::move(*this);
  set_columns(sorted_union(std::move(terms), {}));
  Indices from(size());  // a column's old place, or the complement of its place among the missing
  Indices missing;
  for (Index place = 0; place < size(); ++place) {
    const Index was = old.place_of(columns_[place]);
    const bool known =
        was < old.size() && old.columns_[was] == columns_[place] && old.gram_[was].size() > 0;
    from[place] = known ? was : ~size_of(missing);
    if (!known) missing.push_back(columns_[place]);
  }
  const Matrix fresh = data_->cross(columns_, missing, context);
  for (Index j = 0; j < size(); ++j) {
    gram_[j] = from[j] < 0 ? Vector(fresh.col(~from[j])) : Vector(size());
    for (Index i = 0; i < size() && from[j] >= 0; ++i) {
      gram_[j][i] = from[i] >= 0 ? old.gram_[from[j]][from[i]] : fresh(j, ~from[i]);
    }
  }
}

}  // namespace detpick::variables
