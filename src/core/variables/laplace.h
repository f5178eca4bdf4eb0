#ifndef DETPICK_VARIABLES_LAPLACE_H
#define DETPICK_VARIABLES_LAPLACE_H

#include <map>
#include <memory>
#include <mutex>

#include "core/variables/family.h"
#include "core/variables/rows.h"

namespace detpick::variables {

// Laplace's approximation to a model's Bayes factor against the empty model, for any family.
//
// Newton's method finds the model's posterior mode under one slab. The log likelihood's expansion
// there is kept, and serves every other slab in closed form. Any thread may ask, and an answer
// depends on nothing but the question.
class Laplace {
 public:
  struct Prior {
    bool zellner = false;
    double unit = 1;   // a standardized coefficient's variance under the slab with g = 1
    double scale = 1;  // the g at which modes are found
  };
  // The normal approximation to a model's posterior.
  struct Fit {
    double log_bayes_factor = -kInfinity;
    Indices columns;
    Vector mean;    // of the fixed coefficients, and then of the columns'
    Matrix factor;  // the Cholesky factor of its precision

    // The mean, or with `random` a draw.
    Coefficients coefficients(Random* random = nullptr) const;
  };

  // Each search for a mode starts with one step from the fitted values `from`, along `tangent`.
  Laplace(const Rows& data, const Family& family, const Prior& prior, const Vector& from,
          const Tangent& tangent, Context& context);

  Fit fit(const Terms& terms, double scale) const;
  // Multiplications so far, roughly.
  double work() const { return work_; }
  // Forgets the expansions if they fill much memory. No other thread may be asking.
  void trim() const;

 private:
  struct Expansion {
    Indices columns;
    Vector mode, slope;
    Matrix curvature;
    Matrix slab;  // the columns' prior precision at g = 1
    double value = -kInfinity;
    double slab_log_det = 0;
  };

  const Expansion& expansion(const Terms& terms) const;
  Expansion expand(const Terms& terms) const;
  Matrix prior_precision(const Expansion& at, double scale) const;

  const Rows& data_;
  Family family_;
  Prior prior_;
  Context& context_;
  Vector start_curvature_, start_response_;
  double covariate_precision_ = 0;
  Expansion empty_;
  double empty_score_ = 0;
  mutable std::mutex mutex_;
  mutable std::map<Terms, Expansion> known_;
  mutable double work_ = 0;
  mutable Index stored_ = 0;  // numbers in known_
};

}  // namespace detpick::variables

#endif
