#ifndef DETPICK_RUNTIME_CONTEXT_H
#define DETPICK_RUNTIME_CONTEXT_H

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <thread>

#include "core/runtime/random.h"

namespace detpick {

// What one call into the core may spend, and its line back to the caller: threads, random streams,
// the time limit, progress and interrupts.
class Context {
 public:
  struct Settings {
    int threads = 1;
    double effort = 1;
    double time_limit = std::numeric_limits<double>::infinity();  // seconds
    std::uint64_t seed = 0;
  };
  // Called about ten times a second, only on the thread that made the context. It throws to
  // interrupt the work.
  using Listener = std::function<void(const char* stage, double fraction)>;
  // `worker` is below threads(), and is for choosing scratch space only.
  using Task = std::function<void(std::ptrdiff_t task, int worker)>;

  explicit Context(const Settings& settings, Listener listener = nullptr);

  int threads() const { return settings_.threads; }
  double effort() const { return settings_.effort; }
  Random random(std::uint64_t stream) const { return {settings_.seed, stream}; }

  // Throws if the user interrupted or another task failed. Any thread may call it, and long loops
  // must, many times a second. It costs one read of the clock.
  void check();
  // check(), then whether the time limit has passed. The caller then returns its best result.
  bool out_of_time();
  // Whether out_of_time() ever said yes.
  bool timed_out() const { return timed_out_; }
  // `stage` must be a string literal.
  void report(const char* stage, double fraction);

  // Runs tasks 0, ..., count - 1 and rethrows the first exception. Workers are joined before it
  // returns, so forked children are safe. A nested call runs on the calling thread, as worker 0.
  // Starting a thread costs about 50 microseconds: keep smaller jobs out of it.
  void parallel_for(std::ptrdiff_t count, const Task& task);

 private:
  using Clock = std::chrono::steady_clock;
  double elapsed() const;

  Settings settings_;
  Listener listener_;
  Clock::time_point start_ = Clock::now();
  std::thread::id owner_ = std::this_thread::get_id();
  double next_poll_;
  std::atomic<const char*> stage_{"Working"};
  std::atomic<double> fraction_{0};
  std::atomic<bool> timed_out_{false};
  std::atomic<bool> cancelled_{false};
  std::atomic<bool> in_parallel_{false};
};

}  // namespace detpick

#endif
