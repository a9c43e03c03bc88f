#include "write/cadence.hpp"

#include <utility>

#include "base/packet_times.hpp"
#include "base/periods.hpp"

namespace cuvio::detail {

KeyFrameCadence::KeyFrameCadence(const Track& track, double period_seconds, bool fills_gaps)
    : timing_(track.time_base, track.video.frame_rate.known() ? track.video.frame_rate : Rational{25, 1}),
      period_seconds_(period_seconds),
      fills_gaps_(fills_gaps) {}

void KeyFrameCadence::send(Frame frame, bool key_frame, Encoder& encoder) {
  timing_.stamp(frame);  // As the encoder would, which then finds nothing to change.
  if (last_) fill_gap_before(frame, encoder);
  const std::int64_t period = period_of(frame.seconds(), period_seconds_);
  if (std::exchange(period_, period) != period || key_frame) encoder.request_key_frame();
  encoder.send(frame);
  if (fills_gaps_) last_ = std::move(frame);
}

void KeyFrameCadence::fill_gap_before(const Frame& next, Encoder& encoder) {
  constexpr double least_gap_seconds = 0.2;
  constexpr std::int64_t most_repeats = 1000;  // More would be for a damaged timestamp.
  const std::int64_t last_period = period_of(next.seconds() - least_gap_seconds, period_seconds_);
  if (last_period - *period_ > most_repeats) return;
  last_.captions.clear();
  last_.user_data.clear();
  for (; *period_ < last_period; ++*period_) {
    last_.pts = to_ticks(static_cast<double>(*period_ + 1) * period_seconds_, last_.time_base);
    if (period_of(last_.seconds(), period_seconds_) <= *period_) ++last_.pts;
    if (last_.pts >= next.pts) return;
    encoder.request_key_frame();
    encoder.send(last_);
  }
}

}  // namespace cuvio::detail
