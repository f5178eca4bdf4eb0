#include "core/linalg/sparse_rows.h"

#include <numeric>

namespace detpick {

SparseRows::SparseRows(Index rows, Index cols, const int* starts, const int* row_of,
                       const double* values)
    : starts_(rows + 1, 0), entries_(starts[cols]) {
  for (int at = 0; at < starts[cols]; ++at) ++starts_[row_of[at] + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  Indices next = starts_;
  for (Index j = 0; j < cols; ++j) {
    for (int at = starts[j]; at < starts[j + 1]; ++at)
      entries_[next[row_of[at]]++] = {j, values[at]};
  }
}

Vector SparseRows::squared_norms() const {
  Vector norms = Vector::Zero(rows());
  for (Index i = 0; i < rows(); ++i) {
    for (Index at = starts_[i]; at < starts_[i + 1]; ++at)
      norms[i] += entries_[at].value * entries_[at].value;
  }
  return norms;
}

// The entries of `right` are hashed by column, so that the work is in proportion to the entries
// that two rows share, however many columns there are.
Matrix SparseRows::inner_products(const Indices& left, const Indices& right) const {
  struct Link {
    Entry entry;
    int owner, next;
  };
  constexpr Index kBucketsPerEntry = 8;  // so that most look-ups find an empty one
  Index count = 0;
  for (const Index row : right) count += starts_[row + 1] - starts_[row];
  Index buckets = 1;
  while (buckets < kBucketsPerEntry * count) buckets *= 2;
  std::vector<int> heads(buckets, -1);
  std::vector<Link> links;
  links.reserve(count);
  for (int j = 0; j < size_of(right); ++j) {
    for (Index at = starts_[right[j]]; at < starts_[right[j] + 1]; ++at) {
      int& head = heads[entries_[at].column & (buckets - 1)];
      links.push_back({entries_[at], j, head});
      head = static_cast<int>(links.size()) - 1;
    }
  }
  Matrix out = Matrix::Zero(size_of(left), size_of(right));
  for (Index i = 0; i < out.rows(); ++i) {
    for (Index at = starts_[left[i]]; at < starts_[left[i] + 1]; ++at) {
      const Entry& own = entries_[at];
      for (int l = heads[own.column & (buckets - 1)]; l >= 0; l = links[l].next) {
        if (links[l].entry.column == own.column)
          out(i, links[l].owner) += own.value * links[l].entry.value;
      }
    }
  }
  return out;
}

}  // namespace detpick
