#ifndef DETPICK_SOLVERS_VACANCIES_H
#define DETPICK_SOLVERS_VACANCIES_H

#include "core/solvers/shortlist.h"

namespace detpick {

// Which points an empty run may take, given the runs that are filled.
class Vacancies {
 public:
  explicit Vacancies(const Shortlist& shortlist)
      : shortlist_(shortlist),
        blocks_(shortlist.blocks()),
        usage_(shortlist),
        settings_(blocks_.strata.size(), std::vector<int>(blocks_.count(), kNone)) {
    for (Index point = 0; blocks_.split() && point < shortlist.size(); ++point) {
      supply_.resize(shortlist.setting(point) + 1, 0);
      supply_.back() += usage_.left(0, point);
    }
  }

  void fill(Index block, Index point) {
    usage_.add(block, point);
    if (!blocks_.split() || settings_.back()[block] != kNone) return;
    if (!blocks_.limits_per_block) supply_[shortlist_.setting(point)] -= blocks_.sizes[block];
    for (Index s = 0; s < size_of(settings_); ++s) {
      settings_[s][blocks_.strata[s].plot_of_block[block]] = setting(s, point);
    }
  }

  bool allows(Index block, Index point) const {
    for (Index s = 0; s < size_of(settings_); ++s) {
      const int chosen = settings_[s][blocks_.strata[s].plot_of_block[block]];
      if (chosen != kNone && chosen != setting(s, point)) return false;
      if (chosen == kNone && supply_[shortlist_.setting(point)] < blocks_.sizes[block])
        return false;
    }
    return usage_.left(block, point) > 0 &&
           usage_.tally.can_add(shortlist_.feasible().cell_of(point));
  }

 private:
  int setting(Index stratum, Index point) const {
    return blocks_.strata[stratum].setting_of_candidate[shortlist_.candidate(point)];
  }

  const Shortlist& shortlist_;
  const Blocks& blocks_;
  Usage usage_;
  std::vector<std::vector<int>> settings_;  // per stratum and plot
  Indices supply_;                          // per setting: the runs that it can still give a block
};

}  // namespace detpick

#endif
