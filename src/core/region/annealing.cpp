#include "core/region/annealing.h"

#include <cmath>
#include <numeric>

namespace detpick {
namespace {

// A smaller fall in loss is round-off.
constexpr double kLeastFall = 1e-10;
// Intervals in the first scan of a line. A polynomial model's loss has few dips along one.
constexpr int kLineProbes = 8;
// How many of a categorical factor's levels one visit tries, when hot and when cold.
constexpr int kHotLevels = 12;
constexpr int kColdLevels = 2000;
// How many partners a unit tries to trade with in a cold sweep. A hot sweep tries one.
constexpr Index kColdTrades = 8;
// Sweeps between fresh factorizations, which keep round-off from growing.
constexpr Index kSweepsPerReset = 16;
// About nanoseconds between looks at the clock.
constexpr double kWorkPerCheck = 1e6;
// The share by which the temperature falls. Below what is left, hardly anything moves.
constexpr double kCooling = 0.75;
// An option this many temperatures above the best is never drawn.
constexpr double kHopeless = 12;

class Annealer {
 public:
  Annealer(const RegionProblem& problem, const AnnealingPlan& plan, Random random, Context& context)
      : problem_(problem),
        lattice_(problem.lattice),
        plan_(plan),
        random_(random),
        context_(context),
        design_(problem),
        tiers_(problem.strata),
        depth_(lattice_.size(), size_of(problem.strata)),
        all_columns_(problem.model.columns()) {
    std::iota(all_columns_.begin(), all_columns_.end(), 0);
    for (Index s = 0; s < size_of(tiers_); ++s) {
      for (const Index f : tiers_[s].factors) depth_[f] = s;
    }
    tiers_.emplace_back();
    for (Index f = 0; f < lattice_.size(); ++f) {
      if (depth_[f] == size_of(problem.strata)) tiers_.back().factors.push_back(f);
    }
    set_foldover(plan.foldover);
    design_.information.alias_share = plan.alias_share;
  }

  AnnealingResult run() {
    LatticePoints points(lattice_.size(), problem_.runs());
    if (!draw_start(points)) return {{}, kInfinity, 0, 1e4 * problem_.runs()};
    design_.assign(points);
    for (Index s = 0; s < plan_.sweeps && !context_.out_of_time(); ++s) {
      temperature_ = plan_.temperature * (1 - kCooling * s / plan_.sweeps);
      sweep();
      if (design_.information.singular() || s % kSweepsPerReset == 0) refactorize();
    }
    temperature_ = 0;
    if (foldover_) descend();
    set_foldover(false);
    descend();
    const SparseInformation& information = design_.information;
    return {design_.points(), is_valid() ? information.plain_loss() : kInfinity,
            information.aliasing(), information.work};
  }

 private:
  struct Option {
    int t;
    double loss;
  };

  bool is_valid() const { return !design_.information.singular() && design_.violations() == 0; }
  void refactorize() { design_.assign(LatticePoints(design_.points())); }

  void set_foldover(bool on) {
    foldover_ = on;
    std::vector<Indices>& units = tiers_.back().units;
    units.clear();
    for (Index run = 0; run < problem_.runs(); ++run) {
      if (is_mirrored(run)) {
        units.back().push_back(run);
      } else {
        units.push_back({run});
      }
    }
  }

  bool is_mirrored(Index run) const {
    return foldover_ && run % 2 == 1 && problem_.locked.middleCols(run - 1, 2).maxCoeff() < 0;
  }

  void mirror(const int* point, int* image) const {
    for (Index f = 0; f < lattice_.size(); ++f) image[f] = problem_.mirrors[f][point[f]];
  }

  void draw_point(Index run, int* point) {
    if (plan_.start != nullptr) {
      std::copy_n(&(*plan_.start)(0, run), lattice_.size(), point);
    } else if (lattice_.constrained()) {
      std::copy_n(&problem_.pool(0, random_.below(problem_.pool.cols())), lattice_.size(), point);
    } else {
      for (Index f = 0; f < lattice_.size(); ++f) {
        const std::vector<int>& coarse = lattice_.factors[f].coarse;
        point[f] = coarse[random_.below(size_of(coarse))];
      }
    }
  }

  // The first run of a unit sets its hard-to-change factors, and the others are made to fit.
  bool draw_start(LatticePoints& points) {
    LatticePoints required = problem_.locked;
    std::vector<bool> movable(lattice_.size());
    for (Index run = 0; run < problem_.runs(); ++run) {
      int* point = &points(0, run);
      draw_point(run, point);
      if (is_mirrored(run)) mirror(&points(0, run - 1), point);
      for (Index f = 0; f < lattice_.size(); ++f) {
        movable[f] = required(f, run) < 0;
        if (!movable[f]) point[f] = required(f, run);
      }
      if (!lattice_.repair(point, movable, random_)) {
        if (run == 0) return false;
        points.col(run) = points.col(run - 1);
        if ((required.col(run).array() >= 0 && required.col(run).array() != points.col(run).array())
                .any()) {
          return false;
        }
      }
      for (const Stratum& stratum : problem_.strata) {
        for (const Indices& unit : stratum.units) {
          for (Index a = 1; unit[0] == run && a < size_of(unit); ++a) {
            for (const Index f : stratum.factors) required(f, unit[a]) = point[f];
          }
        }
      }
    }
    return true;
  }

  void descend() {
    for (Index s = 0; s < plan_.descents && !(is_valid() && context_.out_of_time()); ++s) {
      const double before = design_.loss();
      const bool singular = design_.information.singular();
      sweep();
      if (singular) refactorize();
      // Partners are drawn at random, so under constraints one idle sweep proves little.
      const bool settled = !lattice_.constrained() || s % 3 == 2;
      if (!singular && settled && design_.loss() > before - kLeastFall) break;
    }
    refactorize();
  }

  void sweep() {
    for (Index s = 0; s < size_of(tiers_); ++s) {
      const Stratum& tier = tiers_[s];
      if (tier.factors.empty()) continue;
      for (const Indices& unit : tier.units) {
        design_.open(unit);
        visit(tier);
        if (lattice_.constrained() && s == size_of(problem_.strata) && unit.size() == 1) jump(tier);
        design_.close();
        if (design_.information.work > next_check_) {
          next_check_ = design_.information.work + kWorkPerCheck;
          if (context_.out_of_time() && is_valid()) return;
        }
      }
      if (!foldover_) trade(s);
    }
  }

  void visit(const Stratum& tier) {
    for (const Index f : tier.factors) {
      const Lattice::Factor& factor = lattice_.factors[f];
      if (factor.levels == 1) continue;
      if (factor.grains == 0 || temperature_ > 0) {
        move(lattice_.random_line(f, random_));
        continue;
      }
      for (const Index partner : lattice_.components) {
        if (partner > f || depth_[partner] > depth_[f]) move(lattice_.line(f, partner));
      }
    }
  }

  bool can_move(Index factor, Index moved_with) const {
    for (const Index run : design_.open_runs()) {
      if (problem_.locked(factor, run) >= 0) return false;
    }
    return depth_[factor] >= depth_[moved_with];
  }

  // Sets the trial to the open runs at t on a line. With a `slide`, a run that this takes out of
  // the region comes back along that second line, and so travels along the boundary.
  bool place(const LatticeLine& line, int t, const LatticeLine* slide) {
    design_.revert();
    LatticePoints& trial = design_.trial;
    for (Index a = 0; a < trial.cols(); ++a) {
      int* point = &trial(0, a);
      if (foldover_ && a == 1) {
        mirror(&trial(0, 0), point);
      } else {
        line.shift(point, t);
      }
      if (lattice_.conditions.empty() && !foldover_) continue;
      design_.information.work += 20 * size_of(lattice_.conditions);
      if (lattice_.violation(point) == 0) continue;
      if (slide == nullptr) return false;
      design_.information.work += 400 * size_of(lattice_.conditions);
      if (!lattice_.repair_along(point, *slide)) return false;
    }
    return true;
  }

  const Indices& columns_of(const LatticeLine& line, const LatticeLine* slide) {
    if (foldover_ && lattice_.constrained()) return all_columns_;
    if (line.partner < 0 && slide == nullptr) return problem_.model.columns_of(line.factor);
    columns_.clear();
    for (const LatticeLine* each : {&line, slide}) {
      if (each == nullptr) continue;
      for (const Index f : {each->factor, each->partner}) {
        if (f < 0) continue;
        const Indices& more = problem_.model.columns_of(f);
        columns_.insert(columns_.end(), more.begin(), more.end());
      }
    }
    std::sort(columns_.begin(), columns_.end());
    columns_.erase(std::unique(columns_.begin(), columns_.end()), columns_.end());
    return columns_;
  }

  void move(const LatticeLine& line) {
    const Index f = line.factor;
    if (!can_move(f, f) || (line.partner >= 0 && !can_move(line.partner, f))) return;
    move_along(line, nullptr);
    const Indices& neighbors = lattice_.factors[f].neighbors;
    if (neighbors.empty() || foldover_) return;
    const LatticeLine slide =
        lattice_.random_line(neighbors[random_.below(size_of(neighbors))], random_);
    // The runs of a unit slide separately, so only factors that may differ among them can.
    const auto can_slide = [&](Index g) {
      return g < 0 || (can_move(g, f) && depth_[g] == size_of(problem_.strata));
    };
    if (can_slide(slide.factor) && can_slide(slide.partner)) move_along(line, &slide);
  }

  void move_along(const LatticeLine& line, const LatticeLine* slide) {
    const Lattice::Factor& factor = lattice_.factors[line.factor];
    const LatticePoints& trial = design_.trial;
    const int present = trial(line.factor, 0);
    Segment segment = lattice_.segment(&trial(0, 0), line);
    for (Index a = 1; line.partner >= 0 && a < trial.cols(); ++a) {
      const Segment own = lattice_.segment(&trial(0, a), line);
      segment = {std::max(segment.low, own.low), std::min(segment.high, own.high)};
    }
    const Indices& columns = columns_of(line, slide);
    const bool quick = design_.prepare_line(line.factor);
    const auto inside = [&](int t) { return place(line, t, slide); };
    const auto loss_at = [&](int t) {
      if (quick) return design_.loss_at(present + t);
      return inside(t) ? design_.trial_loss(columns) : kInfinity;
    };

    int chosen = 0;
    // A lower aliasing could be had by shrinking the whole design, so it stays on the coarse
    // levels.
    if (temperature_ == 0 && factor.ordered && problem_.criterion.potential == 0) {
      double least = design_.loss() - kLeastFall;
      chosen = minimize_on(segment, kLineProbes, least, loss_at);
    } else {
      list_options(line, segment, present);
      for (Option& option : options_) {
        if (option.t != 0 && factor.ordered && !lattice_.conditions.empty() && !inside(option.t)) {
          option.t = last_inside(0, option.t, inside);
        }
        option.loss = option.t == 0 ? kInfinity : loss_at(option.t);
      }
      chosen = draw();
    }
    if (chosen != 0) {
      inside(chosen);
      design_.accept_trial(columns);
    } else if (!quick) {
      design_.revert();
    }
  }

  void list_options(const LatticeLine& line, const Segment& segment, int present) {
    const Lattice::Factor& factor = lattice_.factors[line.factor];
    const auto anywhere = [&] {
      return segment.low + static_cast<int>(random_.below(segment.high - segment.low + 1));
    };
    const auto offer = [&](int t) {
      if (t != 0) options_.push_back({t, 0});
    };
    options_.clear();
    const int most = temperature_ > 0 ? kHotLevels : kColdLevels;
    if (line.partner >= 0) {
      for (const int t : {segment.low, (segment.low + segment.high) / 2, segment.high}) offer(t);
    } else if (size_of(factor.coarse) <= most) {
      for (const int level : factor.coarse) offer(level - present);
    } else {
      for (int i = 0; i < most; ++i) offer(anywhere());
    }
    if (plan_.off_grid && factor.levels > size_of(factor.coarse)) offer(anywhere());
  }

  // One of the options, or zero to stay.
  int draw() {
    const double present = design_.loss();
    Option best{0, present - kLeastFall};
    for (const Option& option : options_) {
      if (option.loss < best.loss) best = option;
    }
    if (temperature_ == 0) return best.t;
    options_.push_back({0, present});
    double total = 0;
    for (Option& option : options_) {
      const double excess = (option.loss - best.loss) / temperature_;
      total += option.t == best.t ? 1 : excess < kHopeless ? std::exp(-excess) : 0;
      option.loss = total;
    }
    const double drawn = total * random_.uniform();
    for (const Option& option : options_) {
      if (drawn < option.loss) return option.t;
    }
    return 0;
  }

  void offer_trial(const Indices& columns) {
    for (Index a = 0; a < design_.trial.cols(); ++a) {
      if (lattice_.violation(&design_.trial(0, a)) > 0) return;
    }
    options_.assign(1, {1, design_.trial_loss(columns)});
    if (draw() != 0) design_.accept_trial(columns);
  }

  // To a point of the pool: coordinates alone cannot cross a gap in the region.
  void jump(const Stratum& tier) {
    const Index to = random_.below(problem_.pool.cols());
    for (const Index f : tier.factors) {
      if (can_move(f, f)) design_.trial(f, 0) = problem_.pool(f, to);
    }
    offer_trial(all_columns_);
  }

  // Two units trade settings. Trading all of them moves runs between blocks, and trading one
  // factor's keeps the counts that a quota fixes.
  void trade(Index s) {
    const Stratum& tier = tiers_[s];
    const Index count = size_of(tier.units);
    Indices counted;
    for (const Index f : problem_.quotas.cell.factors) {
      if (depth_[f] == s) counted.push_back(f);
    }
    const Index trades = temperature_ > 0 ? 1 : std::min(kColdTrades, count);
    for (Index i = 0; count > 1 && i < count * trades; ++i) {
      const Indices& unit = tier.units[i % count];
      const auto other = [&]() -> const Indices& {
        return tier.units[(i + 1 + random_.below(count - 1)) % count];
      };
      if (s > 0) trade_between(unit, other(), tier.factors);
      if (!counted.empty())
        trade_between(unit, other(), {counted[random_.below(size_of(counted))]});
    }
  }

  void trade_between(const Indices& first, const Indices& second, const Indices& factors) {
    const LatticePoints& points = design_.points();
    const auto differs = [&](Index f) { return points(f, first[0]) != points(f, second[0]); };
    if (std::none_of(factors.begin(), factors.end(), differs)) return;
    traders_ = first;
    traders_.insert(traders_.end(), second.begin(), second.end());
    design_.open(traders_);
    for (const Index f : factors) {
      if (!can_move(f, f)) return;
      design_.trial.row(f).head(size_of(first)).setConstant(points(f, second[0]));
      design_.trial.row(f).tail(size_of(second)).setConstant(points(f, first[0]));
    }
    offer_trial(factors.size() == 1 ? problem_.model.columns_of(factors[0]) : all_columns_);
    design_.close();
  }

  const RegionProblem& problem_;
  const Lattice& lattice_;
  const AnnealingPlan& plan_;
  Random random_;
  Context& context_;
  CoordinateDesign design_;
  std::vector<Stratum> tiers_;  // the strata, and then the single runs or mirrored pairs
  Indices depth_;               // each factor's place among those
  Indices all_columns_, columns_, traders_;
  std::vector<Option> options_;
  double temperature_ = 0;
  double next_check_ = kWorkPerCheck;
  bool foldover_ = false;
};

}  // namespace

AnnealingResult anneal_coordinates(const RegionProblem& problem, const AnnealingPlan& plan,
                                   Random random, Context& context) {
  return Annealer(problem, plan, random, context).run();
}

}  // namespace detpick
