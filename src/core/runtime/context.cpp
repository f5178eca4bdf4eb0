#include "core/runtime/context.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

namespace detpick {
namespace {

constexpr double kPollSeconds = 0.1;

// Unwinds a task after another one has failed. The first failure is the one reported.
struct Cancelled : std::exception {};

}  // namespace

Context::Context(const Settings& settings, Listener listener)
    : settings_(settings), listener_(std::move(listener)), next_poll_(kPollSeconds) {}

double Context::elapsed() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

void Context::check() {
  if (cancelled_) throw Cancelled();
  if (!listener_ || std::this_thread::get_id() != owner_ || elapsed() < next_poll_) return;
  listener_(stage_, fraction_);
  next_poll_ = elapsed() + kPollSeconds;
}

bool Context::out_of_time() {
  check();
  if (elapsed() >= settings_.time_limit) timed_out_ = true;
  return timed_out_;
}

void Context::report(const char* stage, double fraction) {
  stage_ = stage;
  fraction_ = fraction;
  check();
}

void Context::parallel_for(std::ptrdiff_t count, const Task& task) {
  const auto workers = static_cast<int>(std::min<std::ptrdiff_t>(threads(), count));
  if (workers <= 1 || in_parallel_.exchange(true)) {
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      check();
      task(i, 0);
    }
    return;
  }

  std::atomic<std::ptrdiff_t> next{0};
  std::mutex mutex;
  std::condition_variable finished;
  std::size_t finished_count = 0;
  std::exception_ptr failure;
  const auto catching = [&](const auto& body) {
    try {
      body();
    } catch (...) {
      const std::lock_guard<std::mutex> lock(mutex);
      if (!failure) failure = std::current_exception();
      cancelled_ = true;
    }
  };
  const auto work = [&](int worker) {
    catching([&] {
      for (std::ptrdiff_t i = next++; i < count; i = next++) {
        check();
        task(i, worker);
      }
    });
  };

  std::vector<std::thread> pool;
  pool.reserve(workers);
  for (int worker = 1; worker < workers; ++worker) {
    try {
      pool.emplace_back([&, worker] {
        work(worker);
        const std::lock_guard<std::mutex> lock(mutex);
        ++finished_count;
        finished.notify_one();
      });
    } catch (const std::system_error&) {
      break;  // Under a memory or process cap, the threads that did start do the work.
    }
  }
  work(0);
  // Only this thread can see an interrupt, so it keeps polling while it waits.
  for (bool done = false; !done;) {
    catching([&] { check(); });
    std::unique_lock<std::mutex> lock(mutex);
    done =
        finished.wait_until(lock, std::chrono::system_clock::now() + std::chrono::milliseconds(20),
                            [&] { return finished_count == pool.size(); });
  }
  for (std::thread& thread : pool) thread.join();
  in_parallel_ = false;
  cancelled_ = false;
  if (failure) std::rethrow_exception(failure);
}

}  // namespace detpick
