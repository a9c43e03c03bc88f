#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>

namespace cuvio::detail {

/// Tells when a network source has been silent for too long.
class SilenceTimer {
 public:
  /// 0 never runs out.
  explicit SilenceTimer(double timeout_seconds) : timeout_(timeout_seconds) {}

  void restart() noexcept { started_ = now(); }
  bool has_run_out() const noexcept {
    return timeout_ > 0 && now() > std::max(started_, played_at_) + timeout_;
  }

  /// For a source that sends many seconds at once and then rests, as a live playlist does. It is not silent
  /// until a player would have shown all that it has sent.
  void allow_for(double packet_seconds) noexcept {
    constexpr double longest_step = 1;  // More is a jump of the clock.
    constexpr double longest_rest = 30;
    const double step = packet_seconds - latest_packet_;
    if (step > 0 && step <= longest_step)
      played_at_ = std::min(std::max(played_at_, now()) + step, now() + longest_rest);
    if (step > 0 || step < -longest_rest) latest_packet_ = packet_seconds;
  }

  static double now() noexcept {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

 private:
  double timeout_;
  double started_ = now();
  double played_at_ = 0;
  double latest_packet_ = -HUGE_VAL;
};

}  // namespace cuvio::detail
