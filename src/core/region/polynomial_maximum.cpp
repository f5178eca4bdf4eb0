#include "core/region/polynomial_maximum.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace detpick {
namespace {

// Constraints come scaled to about one, and one that is broken by less than this is met.
constexpr double kConstraintRoundOff = 1e-11;
// Peaks are reported one to a cell of a grid with this many cells along each side.
constexpr Index kPeakCells = 7;

struct Box {
  bool operator<(const Box& other) const { return bound < other.bound; }

  double bound;
  Index patch;
  BernsteinPatch coefficients;
  Vector low, width, multipliers;
};

class Subdivision {
 public:
  Subdivision(const Indices& degrees, double floor) : degrees_(degrees), floor_(floor) {
    Index stride = 1;
    for (const Index degree : degrees) {
      strides_.push_back(stride);
      stride *= degree + 1;
    }
  }

  // Bounds a box, notes its corners, and queues it unless it lies outside a constraint.
  void add(Box box) {
    const BernsteinPatch& coefficients = box.coefficients;
    work += 200 + 4.0 * coefficients.size();
    for (Index c = 1; c < coefficients.cols(); ++c) {
      if (coefficients.col(c).minCoeff() > kConstraintRoundOff) return;
    }
    note_corners(box);
    box.bound = std::min(box.bound, lagrangian_bound(box));
    if (box.bound <= std::max(floor_, attained)) {
      settled = std::max(settled, box.bound);
      return;
    }
    queue.push_back(std::move(box));
    std::push_heap(queue.begin(), queue.end());
  }

  // De Casteljau's algorithm, across the highest box's longest side.
  void split_highest() {
    std::pop_heap(queue.begin(), queue.end());
    Box upper = std::move(queue.back());
    queue.pop_back();
    Index axis = 0;
    upper.width.maxCoeff(&axis);
    upper.width[axis] /= 2;
    Box lower = upper;
    upper.low[axis] += upper.width[axis];
    const Index stride = strides_[axis], degree = degrees_[axis];
    for (Index first = 0; first < upper.coefficients.size(); first += stride * (degree + 1)) {
      double* right = upper.coefficients.data() + first;
      double* left = lower.coefficients.data() + first;
      for (Index round = 1; round <= degree; ++round) {
        for (Index i = 0; i < (degree + 1 - round) * stride; ++i) {
          right[i] = (right[i] + right[i + stride]) / 2;
        }
        std::copy_n(right, stride, left + round * stride);
      }
    }
    add(std::move(lower));
    add(std::move(upper));
  }

  std::vector<Box> queue;
  std::map<std::pair<Index, Index>, std::pair<double, Vector>> peaks;
  double attained = -kInfinity;
  double settled = -kInfinity;  // the bound on the boxes that were set aside
  double work = 0;

 private:
  // At a corner, a polynomial equals its coefficient.
  void note_corners(const Box& box) {
    const Index dimensions = size_of(degrees_);
    const Index constraints = box.coefficients.cols() - 1;
    for (Index corner = 0; corner < Index{1} << dimensions; ++corner) {
      Index at = 0;
      for (Index v = 0; v < dimensions; ++v) at += (corner >> v & 1) * degrees_[v] * strides_[v];
      const double value = box.coefficients(at, 0);
      if (value <= std::min(floor_, attained) ||
          (box.coefficients.row(at).tail(constraints).array() > kConstraintRoundOff).any()) {
        continue;
      }
      attained = std::max(attained, value);
      if (value <= floor_) continue;
      Vector point = box.low;
      Index cell = 0;
      for (Index v = 0; v < dimensions; ++v) {
        point[v] += (corner >> v & 1) * box.width[v];
        cell = cell * (kPeakCells + 1) + static_cast<Index>(point[v] * kPeakCells);
      }
      auto& peak = peaks[{box.patch, cell}];
      if (peak.second.size() == 0 || value > peak.first) peak = {value, point};
    }
  }

  // Where g <= 0, p is at most p - m g for any m >= 0. Good multipliers cancel p's slope across the
  // boundary, without which a halving would only halve the gap there.
  double lagrangian_bound(Box& box) {
    constexpr int kBisections = 12;
    const BernsteinPatch& coefficients = box.coefficients;
    Vector shifted = coefficients.col(0);
    Indices crossing;
    for (Index c = 1; c < coefficients.cols(); ++c) {
      if (coefficients.col(c).maxCoeff() <= kConstraintRoundOff) continue;
      crossing.push_back(c);
      shifted -= box.multipliers[c] * coefficients.col(c);
    }
    for (const Index c : crossing) {
      const auto constraint = coefficients.col(c);
      shifted += box.multipliers[c] * constraint;
      double low = 0;
      double high = 2 * (shifted.maxCoeff() - shifted.minCoeff()) /
                    (constraint.maxCoeff() - constraint.minCoeff() + kConstraintRoundOff);
      for (int step = 0; step < kBisections; ++step) {
        const double middle = (low + high) / 2;
        Index top = 0;
        (shifted - middle * constraint).maxCoeff(&top);
        (constraint[top] > 0 ? low : high) = middle;
      }
      box.multipliers[c] = low;
      shifted -= low * constraint;
      work += kBisections * coefficients.rows();
    }
    return std::min(shifted.maxCoeff(), coefficients.col(0).maxCoeff());
  }

  const Indices& degrees_;
  Indices strides_;
  double floor_;
};

}  // namespace

PolynomialMaximum maximize_polynomials(std::vector<BernsteinPatch> patches, const Indices& degrees,
                                       double floor, double tolerance, double work,
                                       Context& context) {
  const Index dimensions = size_of(degrees);
  Subdivision search(degrees, floor);
  for (Index p = 0; p < size_of(patches); ++p) {
    const Index columns = patches[p].cols();
    search.add({kInfinity, p, std::move(patches[p]), Vector::Zero(dimensions),
                Vector::Ones(dimensions), Vector::Zero(columns)});
  }
  while (!search.queue.empty() && search.work < work && !context.out_of_time() &&
         search.queue.front().bound > (1 + tolerance) * std::max(floor, search.attained)) {
    search.split_highest();
  }

  PolynomialMaximum result;
  result.attained = search.attained;
  result.bound = std::max(search.settled, search.attained);
  if (!search.queue.empty()) result.bound = std::max(result.bound, search.queue.front().bound);
  result.points.resize(dimensions, size_of(search.peaks));
  for (const auto& [where, peak] : search.peaks) {
    result.points.col(size_of(result.patches)) = peak.second;
    result.patches.push_back(where.first);
  }
  return result;
}

}  // namespace detpick
