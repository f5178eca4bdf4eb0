#include "core/variables/scoring.h"

namespace detpick::variables {
namespace {

Slab make_slab(double scale, double log_weight, bool zellner) {
  if (zellner) return {scale, log_weight, 0, scale / (1 + scale), std::log1p(scale)};
  return {scale, log_weight, 1 / scale, 1, std::log(scale)};
}

}  // namespace

// g is about the squared t statistic of a typical effect. Its prior is flat in log(g) from the
// smallest effect that could be told from noise up to n, and then has a tail heavy enough to follow
// an exact fit. It ends where rounding in S, times n / 2, would reach the score.
Scoring::Scoring(const CrossProducts& data, const PriorOptions& options)
    : most_columns(std::max<Index>(data.rows(), 64)), freedom(data.freedom()) {
  const auto rows = static_cast<double>(data.rows());
  if (options.scale > 0) {
    slabs.push_back(make_slab(options.scale, 0, options.zellner));
  } else {
    double total = 0;
    for (double scale = 16; scale <= std::min(1.1e12, 1e15 / rows);) {
      const double step = scale < 1024 ? 2 : 4;
      const double weight = std::log(step) / std::sqrt(1 + scale / rows);
      slabs.push_back(make_slab(scale, std::log(weight), options.zellner));
      total += weight;
      scale *= step;
    }
    for (Slab& slab : slabs) slab.log_weight -= std::log(total);
  }

  const Index count = size_of(data.terms());
  const double in = options.shape_in;
  const double out = options.shape_out > 0 ? options.shape_out : static_cast<double>(count);
  by_size.assign(count + 2, 0);
  for (Index i = 0; i < count; ++i) by_size[0] -= std::log1p(in / (out + i));
  for (Index k = 0; k < count; ++k) {
    by_size[k + 1] = by_size[k] + std::log((in + k) / (out + (count - k - 1)));
  }
  by_size[count + 1] = by_size[count];  // read, but never used, when nothing is left to add
}

}  // namespace detpick::variables
