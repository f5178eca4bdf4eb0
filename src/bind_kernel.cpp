#include "bind_kernel.h"

#include "core/linalg/large_symmetric.h"

namespace detpick {

KernelMatrix from_features(const Rcpp::List& features, Context& context) {
  const auto name = Rcpp::as<std::string>(features["kernel"]);
  KernelMatrix::Spec spec;
  spec.type = name == "linear"   ? KernelType::kLinear
              : name == "cosine" ? KernelType::kCosine
              : name == "rbf"    ? KernelType::kRbf
                                 : KernelType::kPrecomputed;
  if (spec.type == KernelType::kRbf) spec.bandwidth = Rcpp::as<double>(features["bandwidth"]);
  spec.ridge = Rcpp::as<double>(features["ridge"]);
  spec.quality = map_vector(features["quality"]);
  return {map_matrix(features["matrix"]), std::move(spec), context};
}

}  // namespace detpick

using namespace detpick;

namespace {

// The columns of a matrix, or of a list of vectors.
std::vector<VectorMap> map_columns(SEXP x) {
  std::vector<VectorMap> columns;
  if (Rf_isNewList(x)) {
    for (Index j = 0; j < Rf_xlength(x); ++j) columns.push_back(map_vector(VECTOR_ELT(x, j)));
    return columns;
  }
  const MatrixMap matrix = map_matrix(x);
  for (Index j = 0; j < matrix.cols(); ++j)
    columns.emplace_back(matrix.col(j).data(), matrix.rows());
  return columns;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_kernel_block(const Rcpp::List& features, SEXP rows, SEXP cols,
                                      const Rcpp::List& settings) {
  Context context = make_context(settings);
  return to_matrix(
      from_features(features, context).block(from_positions(rows), from_positions(cols)));
}

// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_find_asymmetry(SEXP x, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return to_positions(find_asymmetry(map_matrix(x), context));
}

// [[Rcpp::export(rng = false)]]
bool core_is_semidefinite(SEXP x, SEXP rows, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return is_semidefinite(map_matrix(x), from_positions(rows), context);
}

// The mean and the standard deviation of each column, as two rows.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_column_moments(SEXP x, const Rcpp::List& settings) {
  Context context = make_context(settings);
  const std::vector<VectorMap> columns = map_columns(x);
  Matrix moments(2, size_of(columns));
  for (Index j = 0; j < moments.cols(); ++j) {
    context.check();
    const VectorMap& column = columns[j];
    // Measured from the first value, a constant column is exactly zero.
    const auto shifted = column.array() - column[0];
    const double mean = shifted.mean();
    const double squares = (shifted - mean).square().sum();
    const double length =
        std::isnormal(squares) ? std::sqrt(squares) : Vector(shifted - mean).blueNorm();
    moments(0, j) = column[0] + mean;
    moments(1, j) = length / std::sqrt(std::max<Index>(column.size() - 1, 1));
  }
  return to_matrix(moments);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_standardize(SEXP x, SEXP columns, SEXP centres, SEXP scales) {
  const std::vector<VectorMap> data = map_columns(x);
  const Indices used = from_positions(columns);
  const VectorMap centre = map_vector(centres);
  const VectorMap scale = map_vector(scales);
  const Index n = data[used[0]].size();
  Rcpp::NumericMatrix out(Rcpp::no_init(n, size_of(used)));
  Eigen::Map<Matrix> result(out.begin(), n, size_of(used));
  for (Index j = 0; j < result.cols(); ++j) {
    result.col(j) = (data[used[j]].array() - centre[j]) / scale[j];
  }
  return out;
}
