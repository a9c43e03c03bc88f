#include "read/frame_sources.hpp"

#include <utility>

#include "base/fail.hpp"
#include "schedule/planned_feed.hpp"
#include "schedule/segmenter.hpp"

namespace cuvio::detail {

SequentialFrames::SequentialFrames(const Track& track, Settings settings, DamageReport& damage,
                                   PacketSource packets, bool looks_ahead)
    : FrameSource(track, std::move(settings), damage),
      packets_(std::move(packets)),
      looks_ahead_(looks_ahead),
      timeline_(track) {}

std::optional<Frame> SequentialFrames::read() {
  if (!scheduler_)
    scheduler_ = std::make_unique<Scheduler>(std::make_unique<Segmenter>(packets_, track_), settings_());
  auto [frame, lost_before, failure] = ahead_ ? *std::exchange(ahead_, std::nullopt) : decode();
  if (failure) std::rethrow_exception(failure);
  if (frame) {
    if (looks_ahead_ && timeline_.is_doubtful(frame->pts)) ahead_ = decode();
    timeline_.stamp(frame->pts, frame->duration, ahead_ && ahead_->frame ? ahead_->frame->pts : no_timestamp);
    has_begun_ = true;
  } else if (!has_begun_) {
    fail(ErrorCode::invalid_data, "its video track holds no picture that can be decoded");
  }
  damage_.note_lost(lost_before);
  return std::move(frame);
}

SequentialFrames::Outcome SequentialFrames::decode() {
  try {
    return {scheduler_->next(), scheduler_->take_losses(), nullptr};
  } catch (...) {
    return {std::nullopt, {}, std::current_exception()};
  }
}

SelectedFrames::SelectedFrames(const Track& track, Settings settings, DamageReport& damage,
                               PacketCursor& cursor, Selection selection, std::function<bool()> is_optional)
    : FrameSource(track, std::move(settings), damage),
      cursor_(cursor),
      selection_(std::move(selection)),
      is_optional_(std::move(is_optional)) {}

std::optional<Frame> SelectedFrames::read() {
  bool ended = false;
  while (!selection_.finished()) {
    if (std::optional<Frame> frame = selection_.take()) return frame;
    if (selection_.is_lost(ended)) {
      const std::int64_t number = selection_.skip();
      if (is_optional_()) return Frame{};
      damage_.note_lost({.frames = 1});
      // What is lost is passed over in reading on, as it is in reading through.
      if (selection_.reads_on()) continue;
      fail(ErrorCode::invalid_data, "frame {} is too damaged to be decoded", number);
    }
    if (!scheduler_) {
      scheduler_ = std::make_unique<Scheduler>(
          std::make_unique<PlannedFeed>(cursor_, track_, selection_.wanted()), settings_());
    }
    std::optional<Frame> frame = scheduler_->next();
    ended = !frame;
    if (frame) selection_.add(std::move(*frame));
  }
  return std::nullopt;
}

}  // namespace cuvio::detail
