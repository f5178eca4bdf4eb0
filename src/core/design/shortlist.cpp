#include "core/design/shortlist.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <tuple>

#include "core/linalg/products.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// Groups rows that are equal in every column, in leaf and in setting.
class CopyFinder {
 public:
  explicit CopyFinder(const Problem& problem) : problem_(problem) {}

  // Rows that would be the `most`-th new point, or a later one, are ignored.
  void add(const Indices& rows, Index most) {
    const Matrix values = gather_rows(problem_.x, rows);
    std::vector<std::uint64_t> hashes(rows.size());
    for (Index j = 0; j < values.cols(); ++j) {
      for (Index i = 0; i < values.rows(); ++i) {
        std::uint64_t bits = 0;
        const double value = values(i, j) + 0.0;  // minus zero becomes zero
        std::memcpy(&bits, &value, sizeof bits);
        const std::uint64_t mixed = (hashes[i] ^ bits ^ bits >> 32U) * 0x9e3779b97f4a7c15;
        hashes[i] = (mixed ^ mixed >> 29U) + 1;
      }
    }
    for (Index i = 0; i < values.rows(); ++i) {
      std::uint64_t key = hashes[i] + 0x632be59bd9b4e019 * problem_.quotas.leaf_of(rows[i]) +
                          0xd6e8feb86659fd93 * problem_.setting(rows[i]);
      auto found = point_of_key_.find(key);
      while (found != point_of_key_.end() && !same(copies[found->second][0], rows[i])) {
        found = point_of_key_.find(++key);
      }
      if (found != point_of_key_.end()) {
        // No design can use more copies than it has runs.
        Indices& known = copies[found->second];
        if (required || size_of(known) * problem_.uses < problem_.picks()) known.push_back(rows[i]);
      } else if (size_of(copies) < most) {
        point_of_key_.emplace(key, size_of(copies));
        copies.push_back({rows[i]});
      }
    }
  }

  std::vector<Indices> copies;
  bool required = true;

 private:
  bool same(Index a, Index b) const {
    return problem_.quotas.leaf_of(a) == problem_.quotas.leaf_of(b) &&
           problem_.setting(a) == problem_.setting(b) && problem_.x.row(a) == problem_.x.row(b);
  }

  const Problem& problem_;
  std::unordered_map<std::uint64_t, Index> point_of_key_;
};

}  // namespace

Shortlist::Shortlist(const Problem& problem, const Indices& required, const Indices& ranked,
                     Index most)
    : problem_(problem),
      quotas_(0),
      block_of_slot_(problem.blocks.count() > 0 ? 0 : problem.picks()) {
  CopyFinder finder(problem);
  Indices given = sorted_union(required, {});
  if (!given.empty() && given.front() == kEmpty) given.erase(given.begin());
  finder.add(given, size_of(given));
  finder.required = false;
  const Index limit = most + size_of(finder.copies);
  for (auto next = ranked.begin(); next != ranked.end() && size_of(finder.copies) < limit;) {
    Indices batch;
    for (; next != ranked.end() && size_of(batch) < std::max<Index>(most, 256); ++next) {
      if (!std::binary_search(given.begin(), given.end(), *next)) batch.push_back(*next);
    }
    std::sort(batch.begin(), batch.end());  // reads the input in order
    finder.add(batch, limit);
  }
  copies_ = std::move(finder.copies);
  const auto key = [&](const Indices& copies) {
    return std::make_tuple(problem.setting(copies[0]), problem.quotas.leaf_of(copies[0]),
                           copies[0]);
  };
  std::sort(copies_.begin(), copies_.end(),
            [&](const Indices& a, const Indices& b) { return key(a) < key(b); });
  Indices rows(copies_.size());
  for (Index point = 0; point < size_of(rows); ++point) {
    rows[point] = row(point);
    for (const Index copy : copies_[point]) {
      if (std::binary_search(given.begin(), given.end(), copy)) point_of_row_[copy] = point;
    }
  }
  points_ = problem.rows(rows);
  quotas_ = problem.quotas.on_rows(rows);
  for (Index b = 0; b < problem.blocks.count(); ++b) {
    block_of_slot_.insert(block_of_slot_.end(), problem.blocks.sizes[b], b);
  }
}

Slots Shortlist::to_slots(const Indices& rows) const {
  Slots slots = rows;
  for (Index& slot : slots) slot = slot == kEmpty ? kEmpty : point_of_row_.at(slot);
  return slots;
}

Indices Shortlist::to_rows(const Slots& slots) const {
  Indices used(size(), 0);
  Indices rows = slots;
  for (Index& row : rows) {
    if (row != kEmpty) row = copies_[row][used[row]++ % size_of(copies_[row])];
  }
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
