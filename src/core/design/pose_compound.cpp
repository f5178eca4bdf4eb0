#include "core/design/pose_compound.h"

#include <algorithm>

#include "core/candidates/idle_run.h"
#include "core/candidates/table.h"
#include "core/constraints/quotas.h"
#include "core/linalg/decompositions.h"
#include "core/linalg/products.h"
#include "core/linalg/tall.h"
#include "core/objective/compound.h"

namespace detpick {
namespace {

// A table per draw, which has the first row of every candidate, then the second, and so on.
class CompoundCandidates final : public Candidates {
 public:
  CompoundCandidates(std::vector<std::shared_ptr<const Candidates>> tables, Index rows, Index d)
      : tables_(std::move(tables)), rows_(rows), d_(d) {}

  Index size() const override { return tables_.front()->size() / rows_; }

  Matrix points(const Indices& which) const override {
    Matrix points(size_of(which), size_of(tables_) * rows_ * d_);
    Indices at = which;
    for (Index r = 0; r < rows_; ++r) {
      for (Index s = 0; s < size_of(tables_); ++s) {
        points.middleCols((s * rows_ + r) * d_, d_) = tables_[s]->points(at);
      }
      for (Index& row : at) row += size();
    }
    return points;
  }

  Vector scores(const Matrix& factor, Context& context) const override {
    Vector total = Vector::Zero(size());
    for (Index s = 0; s < size_of(tables_); ++s) {
      const Vector own = tables_[s]->scores(factor.middleRows(s * d_, d_), context);
      for (Index r = 0; r < rows_; ++r) total += own.segment(r * size(), size());
    }
    return total;
  }

 private:
  std::vector<std::shared_ptr<const Candidates>> tables_;
  Index rows_, d_;
};

// Each group as `rows` rows with the same cross product.
std::shared_ptr<const Candidates> group_table(const Candidates& table,
                                              const std::vector<Indices>& members, Index rows,
                                              Index d, Context& context) {
  const Index n = size_of(members);
  Matrix points = Matrix::Zero(n * rows, d);
  for (Index g = 0; g < n; ++g) {
    context.check();
    Matrix own = table.points(members[g]);
    if (own.rows() > rows) own = qr_factor(own);
    for (Index r = 0; r < own.rows(); ++r) points.row(r * n + g) = own.row(r);
  }
  return std::make_shared<Table>(std::move(points));
}

}  // namespace

Matrix CompoundProblem::points_of(const std::vector<MatrixMap>& runs) const {
  const Index d = parameters();
  Matrix points = Matrix::Zero(runs.front().rows(), size_of(runs) * rows * d);
  for (Index s = 0; s < size_of(runs); ++s) {
    points.middleCols(s * rows * d, d) = product(runs[s], transforms[s]);
  }
  return points;
}

CompoundProblem pose_compound(const std::vector<DesignRequest>& draws, const Indices& group_of_row,
                              Context& context) {
  const Index d = size_of(draws.front().basis.kept);
  CompoundProblem problem;
  std::vector<Indices> members;
  for (Index row = 0; row < size_of(group_of_row); ++row) {
    const Index group = group_of_row[row];
    members.resize(std::max(size_of(members), group + 1));
    members[group].push_back(row);
    problem.rows = std::clamp(size_of(members[group]), problem.rows, d);
  }
  std::vector<std::shared_ptr<const Candidates>> tables;
  std::vector<CriterionPtr> criteria;
  Indices anchors;
  for (DesignRequest draw : draws) {
    // The limits are on the compound candidates, which get the idle run below.
    draw.feasible = std::make_shared<Quotas>(draw.feasible->picks());
    const PosedProblem own = pose(draw, context);
    criteria.push_back(own.criterion);
    problem.transforms.push_back(own.transform);
    tables.push_back(members.empty()
                         ? own.candidates
                         : group_table(*own.candidates, members, problem.rows, d, context));
    for (const Index row : own.candidates->anchors) {
      anchors.push_back(members.empty() ? row : group_of_row[row]);
    }
  }
  const auto candidates = std::make_shared<CompoundCandidates>(std::move(tables), problem.rows, d);
  candidates->anchors = sorted_union(anchors, {});
  problem.candidates = with_idle_run(candidates, *draws.front().feasible);
  problem.objective = std::make_shared<Compound>(std::move(criteria), problem.rows);
  problem.feasible = draws.front().feasible;
  return problem;
}

}  // namespace detpick
