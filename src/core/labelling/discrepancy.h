#ifndef DETPICK_LABELLING_DISCREPANCY_H
#define DETPICK_LABELLING_DISCREPANCY_H

#include <atomic>

#include "core/labelling/pool.h"

// The squared maximum mean discrepancy between k rows of a pool and the table. It is small when
// every neighbourhood has its share of the sample. The kernel is (1 + |x - y|^2 / (16 h))^-16,
// which is close to exp(-|x - y|^2 / h) and cheaper, with h near the squared radius of the
// neighbourhood that one pick stands for. A width for each row would favour outlying rows in wide
// tables, and forests would lose. These sums are most of the search's time and need few digits, so
// they are in single precision.

namespace detpick {

class Discrepancy {
 public:
  // It starts with no rows.
  Discrepancy(const SamplePool& pool, Index k, Context& context);

  void assign(const Indices& rows, Context& context);
  void add(Index row) { spread(row, -1, 0, size_, shortfall_); }
  void remove(Index row) { spread(row, 1, 0, size_, shortfall_); }
  // For each row: how much less of the sample is near it than the table's density calls for. As the
  // last of the k, a row adds slope() times this to the value, and a constant.
  auto shortfall() const { return shortfall_.head(size_).cast<double>(); }
  double slope() const { return -2 / (k_ * k_); }
  // The value, when `rows` are all k of the present ones. NaN if the time limit cut the sums short.
  double value(const Indices& rows) const;
  // Its mean for k rows drawn at random, with replacement.
  double random_value() const { return (1 - mean_density_) / k_; }

 private:
  bool gives_up(Context& context);
  // Adds `weight` times the row's similarity to each of rows [first, end) to `sums`, and gives the
  // total of those similarities. `first` starts a tile, and `end` is rounded up to end one.
  double spread(Index row, float weight, Index first, Index end, Eigen::VectorXf& sums) const;
  void measure_density(Index typical, Context& context);

  double k_;
  Index size_;
  Index dimension_;
  Eigen::MatrixXf tiles_;    // the rows' places, a tile of rows by dimensions after another
  Eigen::VectorXf density_;  // each row's mean similarity to the table
  double mean_density_ = 0;
  Eigen::VectorXf shortfall_;
  std::atomic<bool> complete_{true};
};

}  // namespace detpick

#endif
