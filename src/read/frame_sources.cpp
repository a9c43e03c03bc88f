#include "read/frame_sources.hpp"

#include <utility>

#include "base/fail.hpp"
#include "schedule/planned_feed.hpp"
#include "schedule/segmenter.hpp"

namespace cuvio::detail {

SequentialFrames::SequentialFrames(const Track& track, Settings settings, DamageReport& damage,
                                   PacketSource packets)
    : FrameSource(track, std::move(settings), damage), packets_(std::move(packets)), clock_(track) {}

std::optional<Frame> SequentialFrames::read() {
  if (!scheduler_)
    scheduler_ = std::make_unique<Scheduler>(std::make_unique<Segmenter>(packets_, track_), settings_());
  std::optional<Frame> frame = scheduler_->next();
  if (frame) {
    clock_.stamp(frame->pts, frame->duration);
    has_begun_ = true;
  } else if (!has_begun_) {
    fail(ErrorCode::invalid_data, "its video track holds no picture that can be decoded");
  }
  damage_.note_lost(scheduler_->take_lost_frames());
  return frame;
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
      damage_.note_lost(1);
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
