#include "core/design/shortlist.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>

#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Groups rows that are equal in every column, in leaf and in setting.
class CopyFinder {
 public:
  struct Point {
    Index row;
    Index copies;
    std::uint64_t hash;
    Index batch, at;  // where its values are in `batches`
  };

  CopyFinder(const Problem& problem, Index most_points) : problem_(problem) {
    std::size_t size = 16;
    while (size < 2 * static_cast<std::size_t>(most_points)) size *= 2;
    table_.assign(size, kEmpty);
  }

  // Unless the rows are required, new points beyond the `most`-th are ignored, and so are more
  // copies than any design could use.
  void add(const Indices& rows, Index most, bool required) {
    const Matrix& values = batches.emplace_back(gather_rows(problem_.x, rows));
    std::vector<std::uint64_t> hashes(rows.size());
    for (Index i = 0; i < values.rows(); ++i) {
      hashes[i] =
          0x632be59bd9b4e019ULL * problem_.quotas.leaf_of(rows[i]) + problem_.setting(rows[i]);
    }
    for (Index j = 0; j < values.cols(); ++j) {
      for (Index i = 0; i < values.rows(); ++i) {
        std::uint64_t bits = 0;
        const double value = values(i, j) + 0.0;  // minus zero becomes zero
        std::memcpy(&bits, &value, sizeof bits);
        const std::uint64_t mixed = (hashes[i] ^ bits) * 0x9e3779b97f4a7c15;
        hashes[i] = (mixed ^ mixed >> 37U) + 1;
      }
    }
    for (Index i = 0; i < values.rows(); ++i) {
      const Point here{rows[i], 0, hashes[i], size_of(batches) - 1, i};
      Index& point = find(here);
      if (point == kEmpty) {
        overflowed = overflowed || size_of(points) >= most;
        if (overflowed) continue;
        point = size_of(points);
        points.push_back(here);
      }
      if (!required && points[point].copies * problem_.uses >= problem_.picks()) continue;
      ++points[point].copies;
      members.emplace_back(rows[i], point);
    }
  }

  std::vector<Point> points;
  std::vector<std::pair<Index, Index>> members;  // a row and its point
  std::vector<Matrix> batches;
  bool overflowed = false;

 private:
  Index& find(const Point& wanted) {
    for (std::uint64_t probe = wanted.hash * 0xd6e8feb86659fd93 >> 32U;; ++probe) {
      Index& entry = table_[probe & (table_.size() - 1)];
      if (entry == kEmpty || same(points[entry], wanted)) return entry;
    }
  }

  bool same(const Point& a, const Point& b) const {
    return a.hash == b.hash && problem_.quotas.leaf_of(a.row) == problem_.quotas.leaf_of(b.row) &&
           problem_.setting(a.row) == problem_.setting(b.row) &&
           batches[a.batch].row(a.at) == batches[b.batch].row(b.at);
  }

  const Problem& problem_;
  Indices table_;
};

}  // namespace

Shortlist::Shortlist(const Problem& problem, const Indices& required, const Indices& ranked,
                     Index most)
    : problem_(problem),
      quotas_(0),
      block_of_slot_(problem.blocks.count() > 0 ? 0 : problem.picks()) {
  const Indices given = sorted_union(required, {});
  CopyFinder finder(problem, size_of(given) + std::min(most, size_of(ranked)));
  finder.add(given, size_of(given), true);
  const Index limit = most + size_of(finder.points);
  const Index batch_size = std::clamp<Index>(most, 256, 8192);
  for (Index first = 0; first < size_of(ranked) && !finder.overflowed; first += batch_size) {
    Indices batch(ranked.begin() + first,
                  ranked.begin() + std::min(first + batch_size, size_of(ranked)));
    batch = sorted_union(std::move(batch), {});  // reads the input in order
    Indices fresh;
    std::set_difference(batch.begin(), batch.end(), given.begin(), given.end(),
                        std::back_inserter(fresh));
    const Index known = size_of(finder.points);
    finder.add(fresh, limit, false);
    if (size_of(finder.points) == known) finder.batches.pop_back();
  }

  complete_ = !finder.overflowed;

  Indices order = all_indices(size_of(finder.points));
  if (problem.quotas.constrained() || problem.blocks.split()) {
    const auto key = [&](Index point) {
      const Index row = finder.points[point].row;
      return std::make_pair(problem.setting(row), problem.quotas.leaf_of(row));
    };
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return key(a) < key(b); });
  }
  for (Matrix& batch : finder.batches) batch = product(batch, problem.transform);
  points_.resize(size_of(order), problem.model_columns());
  for (Index j = 0; j < points_.cols(); ++j) {
    for (Index i = 0; i < points_.rows(); ++i) {
      const CopyFinder::Point& point = finder.points[order[i]];
      points_(i, j) = finder.batches[point.batch](point.at, j);
    }
  }
  Indices place(order.size());
  Indices rows(order.size());
  first_copy_.assign(order.size() + 1, 0);
  for (Index i = 0; i < size_of(order); ++i) {
    place[order[i]] = i;
    rows[i] = finder.points[order[i]].row;
    first_copy_[i + 1] = first_copy_[i] + finder.points[order[i]].copies;
  }
  copies_.resize(finder.members.size());
  Indices next = first_copy_;
  point_of_row_ = std::move(finder.members);
  for (auto& [row, point] : point_of_row_) {
    point = place[point];
    copies_[next[point]++] = row;
  }
  std::stable_sort(point_of_row_.begin(), point_of_row_.end());  // a few sorted runs
  quotas_ = problem.quotas.on_rows(rows);
  for (Index b = 0; b < problem.blocks.count(); ++b) {
    block_of_slot_.insert(block_of_slot_.end(), problem.blocks.sizes[b], b);
  }
}

Slots Shortlist::to_slots(const Indices& rows) const {
  Slots slots = rows;
  for (Index& slot : slots) {
    slot =
        std::lower_bound(point_of_row_.begin(), point_of_row_.end(), std::make_pair(slot, Index{0}))
            ->second;
  }
  return slots;
}

Indices Shortlist::to_rows(const Slots& slots) const {
  Indices used(size(), 0);
  Indices rows = slots;
  for (Index& row : rows) row = copies_[first_copy_[row] + used[row]++ % copies(row)];
  return rows;
}

Matrix Shortlist::runs(const Slots& slots) const {
  Indices filled = slots;
  filled.erase(std::remove(filled.begin(), filled.end(), kEmpty), filled.end());
  if (problem_.blocks.count() == 0) return gather_rows(points_, filled);
  Matrix runs = Matrix::Zero(size_of(filled), problem_.columns());
  runs.leftCols(points_.cols()) = gather_rows(points_, filled);
  for (Index slot = 0, run = 0; slot < size_of(slots); ++slot) {
    if (slots[slot] != kEmpty) runs(run++, points_.cols() + block_of(slot)) = 1;
  }
  return runs;
}

Options::Options(const MatrixView& points, const Matrix& map, bool upper)
    : base_(stride_for(points.rows()), map.cols()),
      shifts_(map.bottomRows(map.rows() - points.cols())) {
  multiply(points, map.topRows(points.cols()), base_.topRows(points.rows()),
           {1, false, false, upper});
  base_.bottomRows(stride() - points.rows()).setZero();
}

void Options::get(Index option, VectorSpan out) const {
  out = base_.row(option % stride()).transpose();
  if (shifts_.rows() > 0) out += shifts_.row(option / stride()).transpose();
}

void Options::dot(const VectorView& v, VectorSpan out) const {
  times_vector(base_, v, out.head(stride()));
  for (Index b = shifts_.rows() - 1; b >= 0; --b) {
    out.segment(b * stride(), stride()) = out.head(stride()).array() + shifts_.row(b).dot(v);
  }
}

Vector Options::squared_norms() const {
  Vector own = Vector::Zero(stride());
  for (Index j = 0; j < base_.cols(); ++j) own += base_.col(j).cwiseAbs2();
  if (shifts_.rows() == 0) return own;
  Matrix norms = 2 * product_transposed(base_, shifts_);
  for (Index b = 0; b < norms.cols(); ++b) {
    norms.col(b).array() += own.array() + shifts_.row(b).squaredNorm();
  }
  return VectorMap(norms.data(), norms.size());
}

Matrix Options::inner_products(const Indices& chosen) const {
  Matrix vectors(base_.cols(), size_of(chosen));
  for (Index c = 0; c < vectors.cols(); ++c) get(chosen[c], vectors.col(c));
  Matrix products = product(base_, vectors);
  for (Index c = 0; shifts_.rows() > 0 && c < vectors.cols(); ++c) {
    products.col(c).array() += shifts_.row(chosen[c] / stride()).dot(vectors.col(c));
  }
  return products;
}

}  // namespace detpick
