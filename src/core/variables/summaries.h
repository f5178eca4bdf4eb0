#ifndef DETPICK_VARIABLES_SUMMARIES_H
#define DETPICK_VARIABLES_SUMMARIES_H

#include "core/variables/search.h"

namespace detpick::variables {

// How far an LD matrix is from the correlations in the study's own rows.
struct Mismatch {
  // The variance of a correlation's error: 1 / B for a panel of B people. A signal of chi-squared X
  // then leaves residuals of variance X times this in every z score.
  double variance = 0;
  // Variants that stay closer to collinear than this after shrinkage never share a model.
  double least_pivot = 0;
};

// Cross products from each variant's z score and an LD matrix. With the study's own LD they are
// those of the rows. The matrix is read in place, and never decomposed.
class Summaries : public CrossProducts {
 public:
  // `assign` and `covariates` are as for Rows. `errors` are the standard errors that give the
  // coefficients their units, or are empty for standardized ones.
  Summaries(const MatrixMap& ld, const Vector& z, const VectorView& errors, double n,
            const Indices& assign, const Indices& covariates);

  Matrix cross(const Indices& left, const Indices& right, Context& context) const override;
  Matrix correlations(const Indices& left, const Indices& right, Context& context) const override;
  bool has_gram() const override { return true; }
  // A study's size says nothing of the size of its summaries.
  Index stored_rows() const override { return std::min(rows(), columns()); }

  // Inflates the z scores' variance, shrinks the correlations, and sets the least pivot.
  void allow_for(const Mismatch& mismatch);
  // Allows for more mismatch if the search's best model shows it, and then returns true.
  bool revise(const Scoring& scoring, const Search& search, Context& context);
  double inflation() const { return inflation_; }

 private:
  double chi_squared(double explained) const;

  MatrixMap ld_;
  Matrix overlaps_;  // with the covariates' orthonormal basis, a column for each variant
  Vector scales_;    // one over what is left of each variant's length
  Mismatch mismatch_;
  double signal_ = 0;       // its chi-squared
  double unexplained_ = 1;  // the inflation beyond what `mismatch_` predicts
  double inflation_ = 1;
};

}  // namespace detpick::variables

#endif
