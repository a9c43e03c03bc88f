#include "transcode/excerpt.hpp"

#include <utility>

#include "base/packet_times.hpp"

namespace cuvio::detail {
namespace {

// In seconds. A time that was typed, or stored, to the millisecond still finds its frame.
constexpr double slack = 0.00051;

constexpr double max_move = 0.1;

double end_of(const Frame& frame) { return frame.seconds() + to_seconds(frame.duration, frame.time_base); }

void end_at(Frame& frame, double seconds) {
  frame.duration = std::max<std::int64_t>(1, to_ticks(seconds, frame.time_base) - frame.pts);
}

}  // namespace

Excerpt::Excerpt(FrameSupply supply, double start, double end)
    : supply_(std::move(supply)), start_(start), end_(end) {}

std::optional<Frame> Excerpt::pull() {
  std::optional<Frame> frame = next_ ? std::exchange(next_, std::nullopt) : supply_();
  if (frame) reached_ = end_of(*frame);
  return frame;
}

std::optional<Frame> Excerpt::read() {
  if (has_ended_) return std::nullopt;
  std::optional<Frame> frame = std::exchange(has_begun_, true) ? pull() : read_first();
  has_ended_ = !frame;
  if (frame && std::isfinite(end_)) cut_end(*frame);
  return frame;
}

std::optional<Frame> Excerpt::read_first() {
  std::optional<Frame> frame = pull();
  while (frame && frame->seconds() <= start_ + slack) {
    next_ = supply_();
    const double until = next_ ? next_->seconds() : end_of(*frame);
    if (until > start_ + slack) {
      if (start_ - frame->seconds() < max_move) start_ = frame->seconds();
      frame->pts = to_ticks(start_, frame->time_base);
      end_at(*frame, until);
      return frame;
    }
    frame = next_ ? pull() : std::nullopt;
  }
  cut_short_ = frame && frame->seconds() + slack >= end_;
  return cut_short_ ? std::nullopt : frame;
}

void Excerpt::cut_end(Frame& frame) {
  if (!next_) next_ = supply_();
  const double until = next_ ? next_->seconds() : end_of(frame);
  has_ended_ = !next_ || until + slack >= end_;
  if (until + slack < end_) return;
  if (until - end_ < max_move) end_ = until;
  end_at(frame, end_);
  cut_short_ = next_.has_value();
  next_.reset();
}

}  // namespace cuvio::detail
