#include "core/sampling/projection.h"

#include <array>
#include <cmath>

#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/sampling/subtract_outer.h"
#include "core/sampling/weighted_draw.h"

namespace detpick {
namespace {

// A Householder reflection turns `direction` into the last of the columns, which is then dropped.
void remove_direction(MatrixSpan columns, VectorSpan direction, Vector& image) {
  const Index last = direction.size() - 1;
  direction.normalize();
  direction[last] += std::copysign(1.0, direction[last]);
  times_vector(columns, direction, image);
  image /= std::abs(direction[last]);
  run_vectorized<SubtractOuter>(columns.data(), columns.rows(), last, image.data(),
                                direction.data());
}

}  // namespace

// An endless stream of rows, each with the level that its squared residual must exceed.
class ProjectionSampler::Proposals {
 public:
  Proposals(const ProjectionSampler& sampler, const Indices& eigenvectors, Random& random)
      : sampler_(sampler), basis_(sampler.basis_), eigenvectors_(eigenvectors), random_(random) {
    if (basis_.is_formed()) {
      Vector leverage = Vector::Zero(basis_.features.x.rows());
      for (const Index j : eigenvectors) leverage += basis_.features.x.col(j).cwiseAbs2();
      own_mass_ = running_sum(std::move(leverage));
    } else if (from_features()) {
      reach_ = 0;
      for (const Index j : eigenvectors) reach_ = std::max(reach_, basis_.reach[j]);
    }
  }

  // The matrix that takes a proposed vector to its row of U[, eigenvectors].
  Matrix start() const {
    const Index size = size_of(eigenvectors_);
    if (!from_features()) return Matrix::Identity(size, size);
    Matrix columns(basis_.transform.rows(), size);
    for (Index j = 0; j < size; ++j) columns.col(j) = basis_.transform.col(eigenvectors_[j]);
    return columns;
  }

  Index next(Vector& vector, double& level) {
    for (;;) {
      if (used_ == kBatch) refill();
      const Index i = batch_[used_++];
      level = random_.uniform() * reach_ * (mass()[i] - (i > 0 ? mass()[i - 1] : 0));
      if (from_features()) {
        vector = basis_.features.x.row(i).transpose() * basis_.features.scale_at(i);
        return i;
      }
      const bool formed = basis_.is_formed();
      const double* row = formed ? basis_.features.x.data() + i : sampler_.rows_.col(i).data();
      const Index stride = formed ? basis_.features.x.rows() : 1;
      for (Index j = 0; j < vector.size(); ++j) vector[j] = row[eigenvectors_[j] * stride];
      if (vector.squaredNorm() > level) return i;
    }
  }

 private:
  static constexpr Index kBatch = 8;

  bool from_features() const { return !basis_.is_formed() && sampler_.rows_.size() == 0; }
  VectorView mass() const {
    if (from_features()) return basis_.mass;
    return basis_.is_formed() ? own_mass_ : sampler_.mass_;
  }

  // Proposals do not depend on the draw so far, so a batch can wait for memory together.
  void refill() {
    used_ = 0;
    const Indices& guide = sampler_.guide_;
    if (guide.empty()) {
      for (Index& row : batch_) row = weighted_draw(mass(), random_);
      return;
    }
    const Vector& sums = sampler_.mass_;
    for (Index& row : batch_) {
      const double share = random_.uniform();
      const Index cell = std::min(static_cast<Index>(share * sums.size()), sums.size() - 1);
      row = first_above(sums, share * sums[sums.size() - 1], guide[cell], guide[cell + 1]);
    }
    const Matrix& rows = sampler_.rows_;
    if (8 * size_of(eigenvectors_) < rows.rows()) return;
    for (const Index row : batch_) {
      for (Index j = 0; j < rows.rows(); j += 8) __builtin_prefetch(&rows.coeffRef(j, row));
    }
  }

  const ProjectionSampler& sampler_;
  const Eigenbasis& basis_;
  const Indices& eigenvectors_;
  Random& random_;
  Vector own_mass_;
  double reach_ = 1;
  std::array<Index, kBatch> batch_{};
  Index used_ = kBatch;
};

ProjectionSampler::ProjectionSampler(const Eigenbasis& basis, double rows_wanted, double draws,
                                     double max_bytes, Context& context)
    : basis_(basis) {
  if (basis.is_formed() || rows_wanted == 0) return;
  // Both costs are rough nanoseconds.
  const Index n = basis.features.x.rows();
  const double d = basis.transform.rows();
  const double entries = static_cast<double>(n) * basis.transform.cols();
  const double per_step = basis.mass[n - 1] * basis.reach.mean() * d;
  const double proposing =
      per_step * (2 * draws * std::log(2 + 2 * rows_wanted / draws) + 0.1 * rows_wanted);
  if (proposing > entries * (4 + 0.04 * d) && 8 * entries <= max_bytes) form_rows(context);
}

void ProjectionSampler::form_rows(Context& context) {
  const Index n = basis_.features.x.rows();
  rows_.resize(basis_.transform.cols(), n);
  mass_.resize(n);
  for_row_blocks(n, basis_.transform.rows(), context, [&](Index first, Index count, int) {
    auto block = rows_.middleCols(first, count);
    block = basis_.features.times(basis_.transform, first, count).transpose();
    mass_.segment(first, count) = block.colwise().squaredNorm().transpose();
  });
  mass_ = running_sum(std::move(mass_));
  guide_.assign(n + 1, n - 1);
  for (Index cell = 0, i = 0; cell < n; ++cell) {
    while (i < n - 1 && mass_[i] <= mass_[n - 1] * cell / n) ++i;
    guide_[cell] = i;
  }
}

Indices ProjectionSampler::draw(const Indices& eigenvectors, const Indices& barred, Random& random,
                                Context& context) const {
  Indices chosen;
  if (eigenvectors.empty()) return chosen;
  Proposals proposals(*this, eigenvectors, random);
  // Its first `left` columns span the directions that the chosen rows leave open.
  Matrix open = proposals.start();
  Vector vector(open.rows());
  Vector residual(open.cols());
  const auto holds = [](const Indices& rows, Index row) {
    return std::find(rows.begin(), rows.end(), row) != rows.end();
  };
  constexpr Index kWorkPerCheck = 1000000;  // multiplications, about a millisecond
  Index work = 0;
  for (Index left = open.cols(); left > 0;) {
    if ((work += open.size() + 100) > kWorkPerCheck) {
      context.check();
      work = 0;
    }
    double level = 0;
    const Index row = proposals.next(vector, level);
    cross_times_vector(open.leftCols(left), vector, residual.head(left));
    if (residual.head(left).squaredNorm() <= level || holds(chosen, row) || holds(barred, row)) {
      continue;
    }
    chosen.push_back(row);
    remove_direction(open.leftCols(left), residual.head(left), vector);
    --left;
  }
  return chosen;
}

}  // namespace detpick
