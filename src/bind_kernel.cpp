#include "bind_kernel.h"

#include "core/linalg/large_symmetric.h"

namespace detpick {

namespace {

SparseRows from_sparse(const Rcpp::S4& x) {
  const Rcpp::IntegerVector size = x.slot("Dim");
  const Rcpp::IntegerVector starts = x.slot("p");
  const Rcpp::IntegerVector rows = x.slot("i");
  const VectorMap values = map_vector(x.slot("x"));
  require_size(starts.size(), size[1] + 1, "sparse matrix");
  require_size(rows.size(), starts[size[1]], "sparse matrix");
  require_size(values.size(), rows.size(), "sparse matrix");
  return {size[0], size[1], starts.begin(), rows.begin(), values.data()};
}

}  // namespace

KernelMatrix from_features(const Rcpp::List& features, Context& context) {
  const auto name = Rcpp::as<std::string>(features["kernel"]);
  const SEXP data = features["matrix"];
  KernelMatrix::Spec spec;
  spec.type = name == "linear"     ? KernelType::kLinear
              : name == "cosine"   ? KernelType::kCosine
              : name == "tanimoto" ? KernelType::kTanimoto
              : name == "rbf"      ? KernelType::kRbf
                                   : KernelType::kPrecomputed;
  if (spec.type == KernelType::kRbf) spec.bandwidth = Rcpp::as<double>(features["bandwidth"]);
  spec.ridge = Rcpp::as<double>(features["ridge"]);
  spec.quality = map_vector(features["quality"]);
  const auto check_quality = [&](Index rows) {
    if (spec.quality.size() > 0) require_size(spec.quality.size(), rows, "quality");
  };
  if (Rf_isS4(data) != 0) {
    SparseRows rows = from_sparse(data);
    check_quality(rows.rows());
    return {std::move(rows), std::move(spec)};
  }
  const MatrixMap matrix = map_matrix(data);
  Index rows = matrix.rows();
  if (Rf_inherits(data, "dist") != 0) {
    spec.type = KernelType::kDistances;
    rows = Rf_asInteger(Rf_getAttrib(data, Rf_install("Size")));
    require_size(matrix.rows(), rows * (rows - 1) / 2, "distances");
  }
  if (spec.type == KernelType::kPrecomputed) require_size(matrix.cols(), rows, "kernel");
  check_quality(rows);
  return {matrix, std::move(spec), context};
}

}  // namespace detpick

using namespace detpick;

namespace {

MatrixMap map_square(SEXP x) {
  require_size(Rf_ncols(x), Rf_nrows(x), "kernel");
  return map_matrix(x);
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix core_kernel_block(const Rcpp::List& features, SEXP rows, SEXP cols,
                                      const Rcpp::List& settings) {
  Context context = make_context(settings);
  const KernelMatrix kernel = from_features(features, context);
  return to_matrix(kernel.block(from_positions(rows, kernel.size(), "rows"),
                                from_positions(cols, kernel.size(), "cols")));
}

// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_find_asymmetry(SEXP x, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return to_positions(find_asymmetry(map_square(x), context));
}

// [[Rcpp::export(rng = false)]]
bool core_is_semidefinite(SEXP x, SEXP rows, const Rcpp::List& settings) {
  Context context = make_context(settings);
  return is_semidefinite(map_square(x), from_positions(rows, Rf_nrows(x), "rows"), context);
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
    if (column.size() == 0) require_size(0, 1, "column");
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
  const Indices used = from_positions(columns, size_of(data), "columns");
  const VectorMap centre = map_vector(centres);
  const VectorMap scale = map_vector(scales);
  require_size(centre.size(), size_of(used), "centres");
  require_size(scale.size(), size_of(used), "scales");
  const Index n = used.empty() ? 0 : data[used[0]].size();
  Rcpp::NumericMatrix out(Rcpp::no_init(n, size_of(used)));
  Eigen::Map<Matrix> result(out.begin(), n, size_of(used));
  for (Index j = 0; j < result.cols(); ++j) {
    result.col(j) = (data[used[j]].array() - centre[j]) / scale[j];
  }
  return out;
}
