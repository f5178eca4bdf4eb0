#include "core/diversity/assignment.h"

namespace detpick {

Indices cheapest_assignment(const MatrixView& costs, Context& context) {
  const Index n = costs.rows();
  // Row n is a placeholder that holds the column being placed.
  Indices column_of(n + 1, -1);
  Indices previous(n + 1);
  std::vector<double> row_price(n + 1, 0);
  std::vector<double> column_price(n, 0);
  for (Index placing = 0; placing < n; ++placing) {
    context.check();
    std::vector<double> slack(n + 1, kInfinity);
    std::vector<char> reached(n + 1, 0);
    Index row = n;
    column_of[row] = placing;
    while (column_of[row] >= 0) {
      reached[row] = 1;
      const Index column = column_of[row];
      Index nearest = n;
      for (Index i = 0; i < n; ++i) {
        if (reached[i] != 0) continue;
        const double reduced = costs(i, column) - column_price[column] - row_price[i];
        if (reduced < slack[i]) {
          slack[i] = reduced;
          previous[i] = row;
        }
        if (slack[i] < slack[nearest]) nearest = i;
      }
      const double step = slack[nearest];
      for (Index i = 0; i <= n; ++i) {
        if (reached[i] == 0) {
          slack[i] -= step;
        } else {
          column_price[column_of[i]] += step;
          row_price[i] -= step;
        }
      }
      row = nearest;
    }
    for (; row != n; row = previous[row]) column_of[row] = column_of[previous[row]];
  }
  Indices row_of(n);
  for (Index row = 0; row < n; ++row) row_of[column_of[row]] = row;
  return row_of;
}

}  // namespace detpick
