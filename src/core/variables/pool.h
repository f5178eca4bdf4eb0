#ifndef DETPICK_VARIABLES_POOL_H
#define DETPICK_VARIABLES_POOL_H

#include "core/variables/regression.h"

namespace detpick::variables {

// The terms that a search or a chain may use for now, with their correlations. A move costs time in
// proportion to the pool's size, and a pool of a few hundred holds nearly all of the posterior.
// Its columns are numbered from zero: those numbers are "places".
class Pool {
 public:
  // Starts with every term, and with no correlations until fetch() is called.
  explicit Pool(const Regression& data);

  // Computes the correlations of these terms with the whole pool, in one pass over the data.
  void fetch(const Terms& terms, Context& context);
  // Changes to `terms`, in any order and with repeats, and computes the correlations it lacks.
  void reset(Terms terms, Context& context);

  const Regression& data() const { return *data_; }
  Index size() const { return size_of(columns_); }
  Index column(Index place) const { return columns_[place]; }
  Index place_of(Index column) const;
  Index width(Index place) const { return data_->width(columns_[place]); }
  const Indices& wide_heads() const { return wide_heads_; }
  double response_cross(Index place) const { return data_->response_cross()[columns_[place]]; }
  const Vector& gram(Index place) const { return gram_[place]; }

 private:
  void set_columns(const Terms& terms);

  const Regression* data_;
  Indices columns_;
  Indices wide_heads_;
  std::vector<Vector> gram_;
  Index fetched_ = 0;
};

bool contains(const Terms& terms, Index head);
// The sorted terms that are in exactly one.
Terms difference_of(const Terms& a, const Terms& b);

}  // namespace detpick::variables

#endif
