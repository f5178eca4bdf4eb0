#ifndef DETPICK_VARIABLES_WORKING_SET_H
#define DETPICK_VARIABLES_WORKING_SET_H

#include "core/variables/cross_products.h"

namespace detpick::variables {

// The terms that a search or a chain may use for now, with their correlations. A move costs time in
// proportion to the working set's size, and a working set of a few hundred holds nearly all of the
// posterior. Its columns are numbered from zero: those numbers are "places".
class WorkingSet {
 public:
  // Starts with every term, and with no correlations until fetch() is called.
  explicit WorkingSet(const CrossProducts& data);

  // Computes the correlations of these terms with the whole working set, in one pass over the data.
  void fetch(const Terms& terms, Context& context);
  // Changes to `terms`, in any order and with repeats, and computes the correlations it lacks.
  void reset(Terms terms, Context& context);

  const CrossProducts& data() const { return *data_; }
  Index size() const { return size_of(columns_); }
  Index column(Index place) const { return columns_[place]; }
  Index place_of(Index column) const;
  Index width(Index place) const { return data_->width(columns_[place]); }
  const Indices& wide_heads() const { return wide_heads_; }
  double response_cross(Index place) const { return data_->response_cross()[columns_[place]]; }
  const Vector& gram(Index place) const { return gram_[place]; }

 private:
  void set_columns(const Terms& terms);

  const CrossProducts* data_;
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
