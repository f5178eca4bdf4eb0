// Passes over the columns of a data frame.

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <cstdint>

#include "bind.h"

namespace detpick {
namespace {

// Filling a large new matrix is bound by page faults, which huge pages make 512 times as rare.
void prefer_huge_pages([[maybe_unused]] double* data, [[maybe_unused]] Index size) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kPage = std::size_t{1} << 21U;
  const std::size_t bytes = sizeof(double) * size;
  const std::size_t skipped = kPage - reinterpret_cast<std::uintptr_t>(data) % kPage;
  if (bytes < 4 * kPage) return;
  madvise(reinterpret_cast<char*>(data) + skipped, (bytes - skipped) / kPage * kPage,
          MADV_HUGEPAGE);
#endif
}

}  // namespace
}  // namespace detpick

using namespace detpick;

// For each column, whether it is of type double and finite throughout.
// [[Rcpp::export(rng = false)]]
Rcpp::LogicalVector core_finite_columns(const Rcpp::List& columns) {
  Rcpp::LogicalVector finite(columns.size());
  for (Index j = 0; j < columns.size(); ++j) {
    const SEXP column = columns[j];
    if (TYPEOF(column) != REALSXP || Rf_inherits(column, "integer64")) continue;
    // Zero times a value is zero, unless the value is infinite or not a number.
    finite[j] = (0.0 * map_vector(column)).sum() == 0;
  }
  return finite;
}

// cbind() of vectors and matrices of type double.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_bind_columns(const Rcpp::List& columns, int rows,
                                      const Rcpp::List& settings) {
  Context context = make_context(settings);
  std::vector<MatrixMap> parts;
  Indices first{0};
  for (const SEXP column : columns) {
    parts.push_back(map_matrix(column));
    require_size(parts.back().rows(), rows, "a column");
    first.push_back(first.back() + parts.back().cols());
  }
  Rcpp::NumericMatrix bound(Rcpp::no_init(rows, static_cast<int>(first.back())));
  Eigen::Map<Matrix> out(bound.begin(), rows, first.back());
  prefer_huge_pages(out.data(), out.size());
  const auto copy = [&](Index j, int /*worker*/) {
    context.check();
    out.middleCols(first[j], parts[j].cols()) = parts[j];
  };
  constexpr Index kWorthThreads = 1'000'000;  // entries
  if (out.size() >= kWorthThreads) {
    context.parallel_for(size_of(parts), copy);
  } else {
    for (Index j = 0; j < size_of(parts); ++j) copy(j, 0);
  }
  return bound;
}
