#ifndef DETPICK_VARIABLES_MODES_H
#define DETPICK_VARIABLES_MODES_H

#include "core/variables/model.h"
#include "core/variables/ridge_solver.h"
#include "core/variables/spike_slab.h"

// The methods of Rockova, Moran and George (2016), which look for modes of the continuous
// spike-and-slab posterior. Columns and the response have standard deviation one. The unknowns are
// eta = beta / sigma and tau = 1 / sigma, in which each M-step is concave.

namespace detpick::variables {

struct ModeOptions {
  std::vector<double> ladder;  // values of v0, each starting where the last ended
  double v1 = 1;
  double theta = 0.25;
  double sigma = 0;  // zero if it is unknown
  Index members = 1;
  Matrix start;    // beta, one column per member; if empty, the ridge solution
  Terms favoured;  // columns that the ridge solution penalizes only as the slab does
  double start_sd = 0;
  double tolerance = 1e-5;
  Index most_iterations = 1000;
  bool keep_path = false;  // return the members after every rung, and not only the last
};

struct Member {
  Estimate estimate;
  double tau = 1;
  double variance = 0;  // NPVS's s^2
  RidgeSolver::WarmStart warm;
};

struct Rung {
  std::vector<double> objective;  // at the start, and after each iteration
  bool converged = false;
};

// A member as it was returned.
struct Mode {
  Vector beta;
  Vector inclusion;
  double sigma, variance;
};

struct Modes {
  std::vector<Mode> modes;
  std::vector<Rung> rungs;
};

// One way to improve the members.
class ModeMethod {
 public:
  virtual ~ModeMethod() = default;
  virtual void begin_rung(const SpikeSlab& prior, std::vector<Member>& members) = 0;
  virtual void update(const SpikeSlab& prior, std::vector<Member>& members, Index k) = 0;
  virtual double objective(const SpikeSlab& prior, const std::vector<Member>& members) const = 0;
  // Whether a member that has stopped moving stays put, whatever the others do.
  virtual bool independent() const { return false; }
  // If members can drift together for long with no gain, the change in the objective that ends it,
  // as a multiple of the tolerance.
  virtual double drift() const { return 0; }
};

// Updates the members in turn until none moves, for each v0 of the ladder.
Modes find_modes(RidgeSolver& solver, ModeMethod& method, const ModeOptions& options,
                 Context& context);

// The log posterior of one member, without the constant of the likelihood.
double log_posterior(const RidgeSolver& solver, const SpikeSlab& prior, const Member& member);

struct DrevsOptions {
  double lambda = 1;  // zero gives independent runs of EMVS
  bool coefficient_kernel = false;
};

Modes drevs(const Rows& data, const ModeOptions& options, const DrevsOptions& drevs_options,
            Context& context);

// Returns the value at `point` and fills `gradient`. It may throw.
using Loss = std::function<double(const Vector& point, Vector& gradient)>;
// Lowers the loss from `point`, whose last entry must stay between two bounds.
using Minimizer = std::function<void(const Loss&, Vector& point, double lower, double upper)>;

// `options.sigma` must be known.
Modes npvs(const Rows& data, const ModeOptions& options, PriorForm hessian,
           const Minimizer& minimize, Context& context);

// The best model that a quick search finds, with its v1 and sigma. When the fit is close, a fixed
// v1 takes the strongest effects for noise, and many columns let the spike absorb them all.
struct Guess {
  Terms terms;
  double v1, sigma;
};
Guess guess_model(const Rows& data, Context& context);

// The model of each mode's columns with p* > 0.5, scored with a point-mass spike.
std::vector<ScoredModel> score_modes(const Rows& data, const std::vector<Mode>& modes,
                                     const PriorOptions& prior_options, Context& context);

}  // namespace detpick::variables

#endif
