#include "read/frame_sources.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "schedule/planned_feed.hpp"
#include "schedule/segmenter.hpp"

namespace cuvio::detail {
namespace {

/// Reading on for long is faster on all engines.
std::size_t near_slots(const Selection& selection) {
  const std::size_t all = selection.wanted().size();
  return selection.reads_on() ? std::min<std::size_t>(all, Playhead::max_kept) : all;
}

}  // namespace

SequentialFrames::SequentialFrames(const Track& track, Settings settings, DamageReport& damage,
                                   PacketSource packets, bool looks_ahead)
    : FrameSource(track, std::move(settings), damage),
      packets_(std::move(packets)),
      looks_ahead_(looks_ahead),
      clock_(track) {}

std::optional<Frame> SequentialFrames::read() {
  if (!scheduler_)
    scheduler_ = std::make_unique<Scheduler>(std::make_unique<Segmenter>(packets_, track_), settings_());
  auto [frame, lost_before, failure] = ahead_ ? *std::exchange(ahead_, std::nullopt) : decode();
  if (failure) std::rethrow_exception(failure);
  if (frame) {
    if (looks_ahead_ && clock_.is_doubtful(frame->pts)) ahead_ = decode();
    clock_.stamp(frame->pts, frame->duration, ahead_ && ahead_->frame ? ahead_->frame->pts : no_timestamp);
    frame->time_base = clock_.time_base();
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
                               PacketCursor& cursor, Playhead& playhead, bool is_near, Selection selection,
                               std::function<bool()> is_optional)
    : FrameSource(track, std::move(settings), damage),
      cursor_(cursor),
      playhead_(playhead),
      near_slots_(is_near ? near_slots(selection) : 0),
      selection_(std::move(selection)),
      is_optional_(std::move(is_optional)) {}

std::optional<Frame> SelectedFrames::read() {
  bool ended = false;
  while (!selection_.finished()) {
    const std::int64_t number = selection_.due();
    playhead_.note_position(number);
    if (std::optional<Frame> frame = selection_.take()) return frame;
    if (selection_.is_lost(ended)) {
      selection_.skip();
      if (is_optional_()) return Frame{};
      damage_.note_lost({.frames = 1});
      // What is lost is passed over in reading on, as it is in reading through.
      if (selection_.reads_on()) continue;
      fail(ErrorCode::invalid_data, "frame {} is too damaged to be decoded", number);
    }
    std::optional<Frame> frame = decode();
    ended = !frame;
    if (frame) selection_.add(std::move(*frame));
  }
  return std::nullopt;
}

std::optional<Frame> SelectedFrames::decode() {
  const FrameSet& wanted = selection_.wanted();
  while (next_slot_ < near_slots_) {
    std::optional<Frame> frame = playhead_.frame(wanted[next_slot_]);
    ++next_slot_;
    if (frame) return frame;
  }
  if (near_slots_ == wanted.size()) return std::nullopt;
  if (!scheduler_) {
    playhead_.stop();
    const FrameSet rest =
        near_slots_ == 0 ? wanted : FrameSet(wanted[near_slots_], wanted[wanted.size() - 1] + 1);
    scheduler_ =
        std::make_unique<Scheduler>(std::make_unique<PlannedFeed>(cursor_, track_, rest), settings_());
  }
  return scheduler_->next();
}

}  // namespace cuvio::detail
