#include "transcode/constant_rate.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/packet_times.hpp"

namespace cuvio::detail {
namespace {

// In seconds. A timestamp that is further from the last is a damaged one, and would take days to fill.
constexpr double max_filled_seconds = 24 * 3600;

constexpr double rounding = 1e-9;

}  // namespace

ConstantRate::ConstantRate(FrameSupply supply, Rational rate, bool own_pixels)
    : supply_(std::move(supply)), period_(rate.inverse()), own_pixels_(own_pixels), captions_(rate) {}

std::optional<Frame> ConstantRate::read() {
  if (!std::exchange(has_begun_, true)) next_ = supply_();
  if (!advance()) return std::nullopt;
  Frame frame = own_pixels_ && current_fills(tick_ + 1) ? copy_of_current() : *current_;
  frame.time_base = period_;
  frame.pts = tick_++;
  frame.duration = 1;
  current_->user_data.clear();
  // The last frame has to take what is left, and only looking ahead tells which that is.
  frame.captions = captions_.take(captions_.has_captions() && !advance());
  return frame;
}

bool ConstantRate::advance() {
  while (!current_ || !current_fills(tick_)) {
    current_ = std::exchange(next_, std::nullopt);
    if (!current_) return false;
    captions_.add(current_->captions);
    next_ = supply_();
  }
  return true;
}

bool ConstantRate::current_fills(std::int64_t tick) const {
  const double time = to_seconds(tick, period_);
  const double start = current_->seconds();
  const double end = next_ ? next_->seconds() : start + to_seconds(current_->duration, current_->time_base);
  if (end - time > max_filled_seconds) {
    fail(ErrorCode::invalid_data, "its timestamps leap by {:.0f} s, which no constant rate can fill",
         end - time);
  }
  if (!next_) return tick == 0 || time + period_.value() / 2 + rounding < end;
  return time + std::min(end - start, period_.value()) / 2 <= end + rounding;
}

Frame ConstantRate::copy_of_current() {
  const Frame& source = *current_;
  if (!pool_) {
    pool_.emplace(source.context(), source.memory());
    stream_.emplace(source.context());
  }
  Frame target = pool_->acquire(source.format(), source.width(), source.height());
  copy(source, target, *stream_);
  return target;
}

}  // namespace cuvio::detail
