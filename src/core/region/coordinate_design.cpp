#include "core/region/coordinate_design.h"

namespace detpick {
namespace {

// Far above any difference in loss, so a move that mends a violation always wins.
constexpr double kViolationPrice = 100;

}  // namespace

CoordinateDesign::CoordinateDesign(const RegionProblem& problem)
    : information(problem.criterion, problem.runs()),
      problem_(problem),
      others_(problem.model.columns()) {
  for (const Lattice::Factor& factor : problem.lattice.factors) {
    free_.push_back(!factor.conditioned && factor.grains == 0 && !problem.distinct());
  }
  for (const Index f : problem.quotas.cell.factors) free_[f] = false;
  Index column = problem.model.columns();
  for (const Stratum& stratum : problem.strata) {
    for (const Indices& unit : stratum.units) {
      for (const Index run : unit) information.rows(column, run) = 1;
      ++column;
    }
  }
}

void CoordinateDesign::assign(const LatticePoints& points) {
  points_ = points;
  group_counts_.assign(problem_.quotas.lower.size(), 0);
  Index repeats = 0;
  const Vector& coefficients = problem_.weight.coefficients;
  for (Index run = 0; run < points_.cols(); ++run) {
    problem_.model.row(&points_(0, run), &information.rows(0, run));
    problem_.potential.row(&points_(0, run), information.potential.col(run).data());
    const double predictor = information.rows.col(run).head(coefficients.size()).dot(coefficients);
    information.weights[run] = problem_.copies[run] * problem_.weight.at(predictor);
    count_in(run, 1);
    repeats += repeats_of(run);
  }
  violations_ = count_violations() + repeats / 2;
  information.reset();
}

double CoordinateDesign::loss() const { return information.loss() + kViolationPrice * violations_; }

void CoordinateDesign::count_in(Index run, Index sign) {
  const LevelQuotas& quotas = problem_.quotas;
  if (quotas.empty()) return;
  const auto cell = static_cast<Index>(quotas.cell.at(&points_(0, run)));
  const auto copies = static_cast<Index>(problem_.copies[run]);
  for (const Index group : quotas.groups_of_cell[cell]) group_counts_[group] += sign * copies;
}

Index CoordinateDesign::count_violations() const {
  Index total = 0;
  for (Index group = 0; group < size_of(group_counts_); ++group) {
    total += std::max<Index>({0, problem_.quotas.lower[group] - group_counts_[group],
                              group_counts_[group] - problem_.quotas.upper[group]});
  }
  return total;
}

Index CoordinateDesign::repeats_of(Index run) const {
  Index repeats = 0;
  for (Index other = 0; problem_.distinct() && other < points_.cols(); ++other) {
    const bool rival = other != run && problem_.scope[other] == problem_.scope[run];
    repeats += rival && points_.col(other) == points_.col(run) ? 1 : 0;
  }
  return repeats;
}

// Exchanges `trial` with the open runs, and returns the change in the number of violations.
Index CoordinateDesign::swap_in_trial() {
  Index change = -count_violations();
  for (Index a = 0; a < size_of(open_); ++a) {
    count_in(open_[a], -1);
    change -= repeats_of(open_[a]);
    points_.col(open_[a]).swap(trial.col(a));
    count_in(open_[a], 1);
    change += repeats_of(open_[a]);
  }
  return change + count_violations();
}

void CoordinateDesign::open(const Indices& runs) {
  open_ = runs;
  const Index n = size_of(runs);
  information.open(runs);
  trial.resize(points_.rows(), n);
  revert();
  change_.difference.resize(problem_.model.columns(), n);
  change_.weights.resize(n);
  change_.potential.resize(problem_.potential.columns(), n);
}

void CoordinateDesign::revert() {
  for (Index a = 0; a < size_of(open_); ++a) trial.col(a) = points_.col(open_[a]);
}

void CoordinateDesign::describe_trial(const Indices& columns) {
  const Vector& coefficients = problem_.weight.coefficients;
  change_.columns = &columns;
  for (Index a = 0; a < size_of(open_); ++a) {
    const auto row = information.rows.col(open_[a]);
    double predictor = row.head(coefficients.size()).dot(coefficients);
    for (Index c = 0; c < size_of(columns); ++c) {
      change_.difference(c, a) = problem_.model.value(columns[c], &trial(0, a)) - row[columns[c]];
      if (coefficients.size() > 0) predictor += coefficients[columns[c]] * change_.difference(c, a);
    }
    change_.weights[a] = problem_.copies[open_[a]] * problem_.weight.at(predictor);
    problem_.potential.row(&trial(0, a), change_.potential.col(a).data());
  }
  information.work += size_of(open_) * (10 + 3 * (size_of(columns) + change_.potential.rows()));
}

double CoordinateDesign::trial_loss(const Indices& columns) {
  Index violations = violations_;
  if (problem_.distinct() || !problem_.quotas.empty()) {
    violations += swap_in_trial();
    swap_in_trial();
    information.work += size_of(open_) * (problem_.distinct() ? 10 * points_.cols() : 50);
    if (violations > violations_) return kInfinity;
  }
  describe_trial(columns);
  return information.loss_after(change_) + kViolationPrice * violations;
}

void CoordinateDesign::accept_trial(const Indices& columns) {
  describe_trial(columns);
  information.accept(change_);
  violations_ += swap_in_trial();
  revert();
}

bool CoordinateDesign::prepare_line(Index factor) {
  const TabulatedModel& model = problem_.model;
  const Index functions = model.table(factor).cols();
  if (open_.size() != 1 || !free_[factor] || functions > SparseInformation::kMostFunctions ||
      problem_.potential.columns() > 0) {
    return false;
  }
  line_factor_ = factor;
  const Indices& columns = model.columns_of(factor);
  const Indices& starts = model.starts(factor);
  const int* point = &points_(0, open_[0]);
  for (Index c = 0; c < size_of(columns); ++c) others_[c] = model.value(columns[c], point, factor);
  information.prepare_line(columns, starts, others_.data());
  if (problem_.weight.constant()) return true;
  const Vector& coefficients = problem_.weight.coefficients;
  predictor_ = information.rows.col(open_[0]).head(coefficients.size()).dot(coefficients);
  for (Index g = 0; g < functions; ++g) {
    predictor_slope_[g] = 0;
    for (Index c = starts[g]; c < starts[g + 1]; ++c) {
      predictor_slope_[g] += others_[c] * coefficients[columns[c]];
    }
  }
  return true;
}

double CoordinateDesign::loss_at(int level) {
  const Matrix& table = problem_.model.table(line_factor_);
  const int present = points_(line_factor_, open_[0]);
  SparseInformation::Steps steps{};
  double predictor = predictor_;
  for (Index g = 0; g < table.cols(); ++g) {
    steps[g] = table(level, g) - table(present, g);
    predictor += steps[g] * predictor_slope_[g];
  }
  information.work += 20;
  const double weight = problem_.copies[open_[0]] * problem_.weight.at(predictor);
  return information.loss_along(steps, weight) + kViolationPrice * violations_;
}

}  // namespace detpick
