#ifndef DETPICK_OBJECTIVE_OBJECTIVE_H
#define DETPICK_OBJECTIVE_OBJECTIVE_H

#include <memory>
#include <vector>

#include "core/candidates/candidates.h"
#include "core/objective/moves.h"

// What the solvers minimize: the "loss", the logarithm of a criterion that halves when the
// information doubles. So differences in it are log efficiencies. It is convex in the weights.
//
// `points` are rows from Candidates. `runs` are those of a design, each scaled by the square root
// of its weight and followed by the indicators of its block.

namespace detpick {

constexpr double kSharpness = 30;  // the p of a maximum's p-norm, where a rough one will do

// The loss at one design, and its first-order behaviour.
struct Sensitivity {
  double loss = kInfinity;
  double smooth_loss = kInfinity;  // for a maximum: the p-norm in its place
  double dual_loss = kInfinity;    // for a maximum: the smooth criterion with the same gradient
  // More weight on a point lowers the smooth loss at the rate |point * factor|^2, its "gradient".
  // Over the design's runs and the fixed rows, the gradients add up to one.
  Matrix factor;

  // The rest is for the objective's own use.
  Matrix root;
  double sharpness = 1;
  Vector variances, shares;  // a maximum's terms that matter, and their shares of the p-norm
  Matrix directions;         // a unit vector for each, where the information is the identity
  std::vector<Sensitivity> parts = {};
};

class Objective;
class PairSteps;
using ObjectivePtr = std::shared_ptr<const Objective>;

class Objective {
 public:
  virtual ~Objective() = default;

  // Infinite if the runs cannot estimate what it measures.
  virtual double loss(const MatrixView& runs) const = 0;
  // If `may_be_singular`, it adds `ridge` times the identity for each pick. `sharpness` is the p of
  // the p-norm that softens a maximum.
  virtual Sensitivity sensitivity(const MatrixView& runs, double ridge, double sharpness) const = 0;
  virtual Vector gradient(const MatrixView& points, const Sensitivity& at) const = 0;
  // The gradients of the prior, the existing runs and the kept rows, added up.
  virtual double fixed_gradient(const Sensitivity& at) const = 0;
  // Of the smooth loss, in the weights of the points.
  virtual Matrix hessian(const MatrixView& points, const Sensitivity& at) const = 0;
  // The certificate: no design whose gradients add up to at most `most` has a lower loss.
  double bound(const Sensitivity& at, double most) const {
    return at.dual_loss - std::log(fixed_gradient(at) + most);
  }

  // For adding up to `room` of these points to the runs. Null if that is hopeless.
  virtual std::unique_ptr<Additions> additions(const MatrixView& points, const MatrixView& runs,
                                               Index room) const = 0;
  // Exchanges of a run for a candidate.
  virtual std::unique_ptr<Moves> exchanges() const = 0;

  // All the rest is optional.

  // R with R R' about the Hessian, in `hessian_rank` columns.
  virtual Matrix hessian_root(const MatrixView& /*points*/, const Sensitivity& /*at*/) const {
    return {};
  }
  // Moves in which two runs trade blocks.
  virtual std::unique_ptr<Moves> interchanges() const { return nullptr; }
  // A quick solver for branch and bound among these points.
  virtual std::shared_ptr<const PairSteps> pair_steps(const MatrixView& /*points*/) const {
    return nullptr;
  }
  // Entering by leaving points: a number that is positive if their exchange can lower the loss.
  virtual Matrix exchange_gains(const MatrixView& entering, const MatrixView& leaving,
                                const Sensitivity& at) const {
    return gradient(entering, at).replicate(1, leaving.rows()).rowwise() -
           gradient(leaving, at).transpose();
  }
  // Whether the runs estimate every parameter, beyond round-off.
  virtual bool spans(const MatrixView& runs) const { return std::isfinite(loss(runs)); }
  // A row for each point, such that independent rows bring a design closer to spanning.
  virtual Matrix directions(const MatrixView& points) const { return points; }
  // The factor whose scores are the gains of additions(), if those only fall as runs are added.
  // It holds for as many additions as it has columns, or for all if it is square.
  virtual Matrix diminishing_gains(const MatrixView& /*runs*/) const { return {}; }
  // A loss that no exact design goes below, and that can be sharper than the relaxation's bound.
  virtual double exact_bound(const Candidates& /*candidates*/, const FeasibleSet& /*feasible*/,
                             Context& /*context*/) const {
    return -kInfinity;
  }
  // A cheaper objective that is like this one near these runs.
  virtual ObjectivePtr stand_in(const MatrixView& /*runs*/, Random& /*random*/) const {
    return nullptr;
  }
  // A cheaper objective with nearly the same optimal weights, and a bound on this one's loss.
  virtual std::pair<ObjectivePtr, double> easier() const { return {nullptr, -kInfinity}; }
  // An objective may look at only some of its terms. This gives one whose loss is exact at these
  // runs and which also watches `support`, or null if this one will do.
  virtual ObjectivePtr refined(const MatrixView& /*runs*/, const Indices& /*support*/,
                               Context& /*context*/) const {
    return nullptr;
  }
  // About the nanoseconds of one loss or gradient over this many points.
  virtual double work(Index points) const {
    const auto d = static_cast<double>(parameters);
    return 2000 + static_cast<double>(points) * d * (1 + 0.04 * d) + 0.15 * d * d * d;
  }

  // The log of the criterion in the user's units.
  double log_value(double loss) const { return power * loss + offset; }
  // Whether exchange_gains() are the true falls in the loss. They are then cheap too.
  bool has_exact_gains() const { return !has_kinks && !is_linear; }

  Index parameters = 0;  // the blocks' effects included
  double power = 1, offset = 0;
  double exchange_cost = 1;  // the work of scoring an exchange, against a determinant's
  Index window_scale = 1;    // how many times the usual points, and moves, a window is good for
  double hessian_rank = kInfinity;  // finite if there is a hessian_root()
  bool has_kinks = false;           // it is the maximum of several smooth terms
  bool is_linear = false;           // its weights need no Newton steps, and may be singular
  bool may_be_singular = false;     // a design need not estimate every parameter
};

// Replaces `objective` by its refinement, and says whether there was one.
inline bool refine(ObjectivePtr& objective, const MatrixView& runs, Context& context,
                   const Indices& support = {}) {
  const ObjectivePtr finer = objective->refined(runs, support, context);
  if (finer) objective = finer;
  return finer != nullptr;
}

}  // namespace detpick

#endif
