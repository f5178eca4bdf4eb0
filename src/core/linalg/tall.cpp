#include "core/linalg/tall.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "core/linalg/products.h"

namespace detpick {
namespace {

// About 1 MB of input, in whole 96-row panels.
Index block_height(Index cols) {
  return 96 * std::clamp<Index>(1365 / std::max<Index>(cols, 1), 4, 170);
}

}  // namespace

void for_row_blocks(Index rows, Index cols, Context& context,
                    const std::function<void(Index, Index, int)>& body) {
  const Index height = block_height(cols);
  context.parallel_for((rows + height - 1) / height, [&](Index block, int worker) {
    body(block * height, std::min(height, rows - block * height), worker);
  });
}

Matrix sum_row_blocks(Index rows, Index cols, Context& context,
                      const std::function<Matrix(Index, Index)>& term) {
  constexpr Index kPartialSums = 16;
  const Index height = block_height(cols);
  const Index blocks = std::max<Index>(1, (rows + height - 1) / height);
  std::vector<Matrix> partial(std::min(blocks, kPartialSums));
  const Index parts = size_of(partial);
  context.parallel_for(parts, [&](Index part, int /*worker*/) {
    for (Index block = blocks * part / parts; block < blocks * (part + 1) / parts; ++block) {
      context.check();
      Matrix value = term(block * height, std::min(height, rows - block * height));
      if (partial[part].size() > 0) value += partial[part];
      partial[part] = std::move(value);
    }
  });
  for (Index part = 1; part < parts; ++part) partial[0] += partial[part];
  return std::move(partial[0]);
}

Matrix tall_gram(const MatrixView& x, Context& context) {
  return sum_row_blocks(x.rows(), x.cols(), context,
                        [&](Index first, Index count) { return gram(x.middleRows(first, count)); });
}

Vector tall_row_norms(const MatrixView& x, const MatrixView& b, bool upper, Context& context) {
  Vector norms(x.rows());
  for_row_blocks(x.rows(), x.cols(), context, [&](Index first, Index count, int /*worker*/) {
    product_row_norms(x.middleRows(first, count), b, upper, norms.segment(first, count));
  });
  return norms;
}

bool all_finite(const MatrixView& x, Context& context) {
  constexpr Index kEntriesPerTask = 1 << 19;
  const Index width = std::max<Index>(1, kEntriesPerTask / std::max<Index>(x.rows(), 1));
  std::atomic<bool> finite{true};
  context.parallel_for((x.cols() + width - 1) / width, [&](Index task, int /*worker*/) {
    for (Index j = task * width; j < std::min(x.cols(), (task + 1) * width); ++j) {
      // Zero times anything is zero, except for NaN and infinity.
      if ((x.col(j) * 0.0).sum() != 0) finite = false;
    }
  });
  return finite;
}

Matrix gather_rows(const MatrixView& x, const Indices& rows) {
  Matrix out(size_of(rows), x.cols());
  const Index count = out.rows();
  const Index* at = rows.data();
  for (Index j = 0; j < x.cols(); ++j) {
    const double* from = x.data() + j * x.outerStride();
    // The processor cannot foresee the jump from one column of a tall matrix to the next.
    const double* next = from + (j + 1 < x.cols() ? x.outerStride() : 0);
    double* to = out.data() + j * count;
    for (Index i = 0; i < count; ++i) {
      __builtin_prefetch(next + at[i], 0, 2);
      to[i] = from[at[i]];
    }
  }
  return out;
}

Indices top_indices(const VectorView& scores, Index count) {
  count = std::min(count, scores.size());
  if (count <= 0) return {};
  using Entry = std::pair<double, Index>;  // minus the score, so the natural order is the ranking
  std::vector<Entry> kept;
  double cutoff = kInfinity;
  bool pruned = false;
  const auto prune = [&] {
    std::nth_element(kept.begin(), kept.begin() + count - 1, kept.end());
    kept.resize(count);
    cutoff = kept.back().first;
    pruned = true;
  };
  for (Index i = 0; i < scores.size(); ++i) {
    if (pruned && !(-scores[i] < cutoff)) continue;
    kept.emplace_back(std::isnan(scores[i]) ? kInfinity : -scores[i], i);
    if (size_of(kept) >= 2 * count + 64) prune();
  }
  prune();
  std::sort(kept.begin(), kept.end());
  Indices top(count);
  for (Index i = 0; i < count; ++i) top[i] = kept[i].second;
  return top;
}

Indices sorted_union(Indices a, const Indices& b) {
  a.insert(a.end(), b.begin(), b.end());
  if (!std::is_sorted(a.begin(), a.end())) std::sort(a.begin(), a.end());
  a.erase(std::unique(a.begin(), a.end()), a.end());
  return a;
}

Vector gather(const VectorView& values, const Indices& at) {
  Vector out(size_of(at));
  for (Index i = 0; i < out.size(); ++i) out[i] = values[at[i]];
  return out;
}

Matrix stack_rows(const MatrixView& a, const MatrixView& b) {
  Matrix out(a.rows() + b.rows(), std::max(a.cols(), b.cols()));
  if (a.rows() > 0) out.topRows(a.rows()) = a;
  if (b.rows() > 0) out.bottomRows(b.rows()) = b;
  return out;
}

Indices all_indices(Index count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace detpick
