#include "core/diversity/ranking.h"

#include <algorithm>
#include <cmath>

#include "core/diversity/greedy.h"

namespace detpick {
namespace {

// Appends rows that lie in the span of the basis. Each multiplies det(X'X) by one plus its
// leverage. The first `fixed` keep their order.
void append_by_leverage(const Basis& basis, const Indices& rows, Index fixed, Ranking& ranking,
                        Context& context) {
  Leverages leverages = basis.leverages(rows, context);
  for (Index i = 0; i < size_of(rows); ++i) {
    context.check();
    Index best = i;
    if (i >= fixed) leverages.values.head(size_of(rows)).maxCoeff(&best);
    leverages.add(best);
    leverages.values[best] = -kInfinity;
    ranking.log_gains[size_of(ranking.rows)] = -std::log(leverages.shrink);
    ranking.rows.push_back(rows[best]);
  }
}

}  // namespace

Ranking ranking_of(const Basis& basis) {
  Ranking ranking{basis.rows(), Vector(basis.size()), basis.size()};
  for (Index slot = 0; slot < basis.size(); ++slot) {
    ranking.log_gains[slot] = std::log(basis.gain(slot));
  }
  return ranking;
}

Ranking rank_rows(const Points& points, const Indices& rows, Index fixed, Context& context) {
  const Index k = size_of(rows);
  Basis basis(points, std::min(k, points.dimension()));
  Indices spanned;
  for (Index i = 0; i < fixed; ++i) {
    context.check();
    if (!basis.push(rows[i])) spanned.push_back(rows[i]);
  }
  const Index spanned_fixed = size_of(spanned);
  Indices others(rows.begin() + fixed, rows.end());
  std::sort(others.begin(), others.end());
  extend_greedily_among(basis, others, context);
  // At the edge of the rank, rows can pass as independent in one order only.
  if (basis.size() < k && !points.has_features()) basis.assign(rows, context);

  Ranking ranking = ranking_of(basis);
  ranking.log_gains.conservativeResizeLike(Vector::Constant(k, -kInfinity));
  for (const Index row : others) {
    if (std::find(basis.rows().begin(), basis.rows().end(), row) == basis.rows().end()) {
      spanned.push_back(row);
    }
  }
  if (points.has_features()) {
    append_by_leverage(basis, spanned, spanned_fixed, ranking, context);
  } else {
    ranking.rows.insert(ranking.rows.end(), spanned.begin(), spanned.end());
  }
  return ranking;
}

}  // namespace detpick
