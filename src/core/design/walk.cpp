#include "core/design/walk.h"

#include <algorithm>
#include <cmath>

#include "core/design/polytope.h"
#include "core/linalg/tall.h"

namespace detpick {
namespace {

// The steps for which a row that left stays out, and one that entered stays in.
constexpr Index kLongestBar = 7;
constexpr Index kLongestLock = 3;
// Jitter on the gradients, so that one design does not always get the same window.
constexpr double kWindowNoise = 0.1;

class Walker {
 public:
  Walker(const Shortlist& shortlist, const Criterion& criterion, const WalkPlan& plan, Slots slots,
         Random& random, Context& context)
      : shortlist_(shortlist),
        criterion_(criterion),
        plan_(plan),
        random_(random),
        context_(context),
        fixed_(shortlist.problem().steadied(kSearchRidge)),
        slots_(std::move(slots)),
        tally_(shortlist.quotas()),
        used_(shortlist.size() * shortlist.sections(), 0),
        barred_until_(used_.size(), 0),
        locked_until_(slots_.size(), 0),
        moves_(plan.interchanging      ? make_interchanges(criterion)
               : criterion.is_smooth() ? make_swap_table(criterion)
                                       : make_bounded_swaps(shortlist.problem())) {
    for (Index slot = 0; slot < size_of(slots_); ++slot) {
      tally_.add(shortlist.quotas().leaf_of(slots_[slot]));
      ++used_[key(shortlist.block_of(slot), slots_[slot])];
    }
  }

  void run(Slots& best) {
    const double least_gain = criterion_.kind == Criterion::Kind::total_information ? 1e-14 : 1e-11;
    double best_loss = kInfinity;
    Index last_gain = 0;
    Index window_born = 0;
    // Round-off can promise gains that never come, so a stale table may not reopen for ever.
    for (Index reopened = 0; reopened < 1000 + 10 * size_of(slots_);) {
      const bool new_window = step_ == 0 || step_ - window_born >= plan_.window_life;
      if (new_window || moves_->stale) {
        if (!open(new_window)) return;
        if (new_window) window_born = step_;
        ++reopened;
        // A loss that was only predicted is replaced by the computed one.
        if (step_ == last_gain) best_loss = moves_->loss;
      }
      if (best_loss <= plan_.goal || work() > plan_.work) return;
      if (step_ % 16 == 0 || moves_->work > next_check_) {
        if (context_.out_of_time()) return;
        next_check_ = moves_->work + 1e6;
      }
      const bool descending = step_ - last_gain >= plan_.patience;
      update_rules();
      const Swap swap = moves_->best(descending ? best_loss - least_gain : kInfinity);
      if (swap.seat == kEmpty) {
        if (moves_->stale) continue;
        return;
      }
      apply(swap);
      if (swap.loss < best_loss - least_gain) {
        best_loss = swap.loss;
        best = slots_;
        last_gain = step_;
      }
    }
  }

  double work() const { return work_ + moves_->work; }

 private:
  Index key(Index block, Index point) const { return block * shortlist_.size() + point; }
  Index key_of_option(Index option) const {
    return key(option / window_.stride, window_.pool[option % window_.stride]);
  }

  bool used_up(Index point) const {
    return shortlist_.sections() == 1 && used_[point] >= shortlist_.capacity(point);
  }

  bool open(bool new_window) {
    const Matrix rows = stack_rows(fixed_, shortlist_.runs(slots_));
    Matrix root;
    const auto d = static_cast<double>(rows.cols());
    work_ += 1500 + rows.size() * (1 + 0.04 * d) + 0.15 * d * d * d;
    if (!information_root(rows, root)) return false;
    if (new_window) choose_window(rows);
    moves_->open(window_, rows, root);
    return true;
  }

  // The seats of lowest gradient, and the points whose gradient is furthest above the lowest that
  // they could replace. Only such swaps can lower a convex loss.
  void choose_window(const Matrix& rows) {
    Indices seated = all_indices(size_of(slots_));
    Indices pool = plan_.pool;
    const bool all_points = pool.empty() && plan_.pool_size >= shortlist_.size();
    if (all_points) pool = all_indices(shortlist_.size());
    if (plan_.interchanging) {
      pool.clear();
      random_.shuffle(seated);
      seated.resize(std::min(size_of(seated), plan_.seat_count));
    } else if (pool.empty() || plan_.seat_count < size_of(slots_)) {
      Matrix root;
      const Sensitivity at = criterion_.sensitivity(rows, 30, root);
      const Vector own = gradient_of(rows.bottomRows(size_of(slots_)), criterion_, at);
      const Vector prices = entry_prices(shortlist_.quotas(), slots_, own);
      if (pool.empty()) pool = promising_points(at, prices);
      Vector weakness(own.size());
      for (Index slot = 0; slot < own.size(); ++slot) {
        const double price = std::min(own[slot], prices[shortlist_.quotas().leaf_of(slots_[slot])]);
        weakness[slot] = price / own[slot] * (1 + kWindowNoise * random_.uniform());
      }
      if (plan_.seat_count < own.size()) seated = top_indices(weakness, plan_.seat_count);
    }
    pool.erase(
        std::remove_if(pool.begin(), pool.end(), [&](Index point) { return used_up(point); }),
        pool.end());
    for (const Index slot : seated) pool.push_back(slots_[slot]);
    window_.pool = sorted_union(std::move(pool), {});
    furnish_window(seated);
  }

  Indices promising_points(const Sensitivity& at, const Vector& prices) {
    const bool upper = criterion_.kind == Criterion::Kind::determinant;
    Vector promise(shortlist_.size());
    if (shortlist_.problem().blocks.count() == 0) {
      promise = gradient_of(shortlist_.points(), criterion_, at);
    } else {
      const Options options(shortlist_.points(), at.factor, upper);
      const Vector gradients = options.squared_norms();
      promise.setZero();
      for (Index slot = 0; slot < size_of(slots_); ++slot) {
        const Index block = shortlist_.block_of(slot);
        if (slot > 0 && block == shortlist_.block_of(slot - 1)) continue;
        for (Index j = 0; j < promise.size(); ++j) {
          if (shortlist_.setting(j) != shortlist_.setting(slots_[slot])) continue;
          promise[j] = std::max(promise[j], gradients[block * options.stride() + j]);
        }
      }
    }
    for (Index j = 0; j < promise.size(); ++j) {
      if (used_up(j)) promise[j] = -kInfinity;
      promise[j] *= (1 + kWindowNoise * random_.uniform()) /
                    (prices[shortlist_.quotas().leaf_of(j)] + 1e-300);
    }
    work_ +=
        promise.size() * (20 + at.factor.rows() * 0.3 + at.factor.size() * (upper ? 0.025 : 0.045));
    return top_indices(promise, plan_.pool_size);
  }

  void furnish_window(const Indices& seated) {
    const Indices& pool = window_.pool;
    const Quotas& quotas = shortlist_.quotas();
    window_.points = gather_rows(shortlist_.points(), pool);
    window_.stride = Options::stride_for(size_of(pool));
    window_.tally = &tally_;
    window_.leaf.clear();
    for (Index j = 0; quotas.constrained() && j < size_of(pool); ++j) {
      window_.leaf.push_back(quotas.leaf_of(pool[j]));
    }
    window_.seats.clear();
    for (const Index slot : seated) {
      const Index point = slots_[slot];
      // A seat never leaves its setting, nor a group whose count is exact.
      int home = quotas.leaf_of(point);
      while (quotas.group(home).lower < quotas.group(home).upper) home = quotas.group(home).parent;
      const auto position = [&](int leaf) {
        const auto wanted = std::make_pair(shortlist_.setting(point), leaf);
        return std::partition_point(pool.begin(), pool.end(),
                                    [&](Index p) {
                                      return std::make_pair(shortlist_.setting(p),
                                                            quotas.leaf_of(p)) < wanted;
                                    }) -
               pool.begin();
      };
      const Index offset = shortlist_.block_of(slot) * window_.stride;
      const Index at = std::lower_bound(pool.begin(), pool.end(), point) - pool.begin();
      window_.seats.push_back(
          {slot, offset + at, offset, position(home), position(quotas.end(home)), false});
    }
    window_.penalty.setConstant(window_.stride * shortlist_.sections(), -kInfinity);
    waiting_.clear();
    for (Index block = 0; block < shortlist_.sections(); ++block) {
      for (Index j = 0; j < size_of(pool); ++j) {
        const Index option = block * window_.stride + j;
        if (barred_until_[key(block, pool[j])] > step_) {
          waiting_.push_back(option);
        } else if (used_[key(block, pool[j])] < shortlist_.capacity(pool[j])) {
          window_.penalty[option] = 0;
        }
      }
    }
    work_ += 5.0 * window_.penalty.size() + 100.0 * size_of(seated) + window_.points.size();
  }

  bool has_room(Index option) const {
    return used_[key_of_option(option)] <
           shortlist_.capacity(window_.pool[option % window_.stride]);
  }

  void update_rules() {
    for (Window::Seat& seat : window_.seats) seat.locked = locked_until_[seat.slot] > step_;
    const auto released = [&](Index option) {
      if (barred_until_[key_of_option(option)] > step_) return false;
      window_.penalty[option] = has_room(option) ? 0 : -kInfinity;
      return true;
    };
    waiting_.erase(std::remove_if(waiting_.begin(), waiting_.end(), released), waiting_.end());
  }

  void apply(const Swap& swap) {
    moves_->apply(swap);
    ++step_;
    Window::Seat& seat = window_.seats[swap.seat];
    if (swap.partner != kEmpty) {
      Window::Seat& partner = window_.seats[swap.partner];
      reseat(partner, partner.offset + seat.option - seat.offset);
    }
    reseat(seat, swap.option);
  }

  void reseat(Window::Seat& seat, Index option) {
    const Index point = window_.pool[option - seat.offset];
    tally_.remove(shortlist_.quotas().leaf_of(slots_[seat.slot]));
    tally_.add(shortlist_.quotas().leaf_of(point));
    --used_[key_of_option(seat.option)];
    ++used_[key_of_option(option)];
    if (plan_.patience > 0) {
      // In a small window, long tenures would forbid every move.
      const Index spare = std::max<Index>(
          seat.end - seat.begin - size_of(window_.seats) / shortlist_.sections() / 2, 3);
      const Index longest = std::min<Index>(kLongestBar, spare / 3);
      barred_until_[key_of_option(seat.option)] =
          step_ + longest - random_.below((longest + 1) / 2);
      locked_until_[seat.slot] =
          step_ + random_.below(1 + std::min<Index>(kLongestLock, size_of(window_.seats) / 3));
    }
    window_.penalty[seat.option] = -kInfinity;
    waiting_.push_back(seat.option);
    if (!has_room(option)) window_.penalty[option] = -kInfinity;
    slots_[seat.slot] = point;
    seat.option = option;
  }

  const Shortlist& shortlist_;
  const Criterion& criterion_;
  const WalkPlan& plan_;
  Random& random_;
  Context& context_;
  const Matrix fixed_;
  Slots slots_;
  Tally tally_;
  Indices used_;          // per point and block
  Indices barred_until_;  // per point and block
  Indices locked_until_;  // per slot
  Indices waiting_;       // the window's barred options
  Window window_;
  std::unique_ptr<Neighbourhood> moves_;
  Index step_ = 0;
  double work_ = 0;
  double next_check_ = 0;
};

}  // namespace

double walk(const Shortlist& shortlist, const Criterion& criterion, const WalkPlan& plan,
            Slots& slots, Random& random, Context& context) {
  Walker walker(shortlist, criterion, plan, slots, random, context);
  walker.run(slots);
  return walker.work();
}

}  // namespace detpick
