#ifndef DETPICK_RUNTIME_RANDOM_H
#define DETPICK_RUNTIME_RANDOM_H

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace detpick {

// xoshiro256++ (Blackman and Vigna). The standard library's distributions differ between vendors,
// so they are written out here. Give each task its own stream, and results cannot depend on which
// thread ran it.
class Random {
 public:
  Random(std::uint64_t seed, std::uint64_t stream) {
    std::uint64_t counter = mix(seed) ^ mix(~stream * kGolden);
    for (std::uint64_t& word : state_) word = mix(counter += kGolden);
  }

  std::uint64_t bits() {
    const std::uint64_t result = rotate(state_[0] + state_[3], 23) + state_[0];
    const std::uint64_t shifted = state_[1] << 17U;
    state_[2] ^= state_[0];
    state_[3] ^= state_[1];
    state_[1] ^= state_[2];
    state_[0] ^= state_[3];
    state_[2] ^= shifted;
    state_[3] = rotate(state_[3], 45);
    return result;
  }

  // Strictly between 0 and 1, so its logarithm is finite.
  double uniform() { return (static_cast<double>(bits() >> 12U) + 0.5) * 0x1p-52; }

  // One of 0, ..., count - 1.
  std::ptrdiff_t below(std::ptrdiff_t count) {
    return static_cast<std::ptrdiff_t>(bits() % static_cast<std::uint64_t>(count));
  }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(kTwoPi * uniform());
  }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (auto i = static_cast<std::ptrdiff_t>(items.size()); i > 1; --i) {
      std::swap(items[i - 1], items[below(i)]);
    }
  }

 private:
  static constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;
  static constexpr double kTwoPi = 6.283185307179586;

  static std::uint64_t rotate(std::uint64_t x, unsigned by) { return x << by | x >> (64U - by); }
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ x >> 30U) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27U) * 0x94d049bb133111eb;
    return x ^ x >> 31U;
  }

  std::array<std::uint64_t, 4> state_{};
};

}  // namespace detpick

#endif
