#pragma once

#include <exception>
#include <functional>
#include <optional>

#include "demux/packet_source.hpp"
#include "index/frame_clock.hpp"
#include "index/packet_cursor.hpp"
#include "read/damage_report.hpp"
#include "read/playhead.hpp"
#include "schedule/scheduler.hpp"
#include "schedule/selection.hpp"

namespace cuvio::detail {

/// A track's decoded frames. Its scheduler starts at the first read() that needs one.
class FrameSource {
 public:
  /// Is asked when the scheduler starts.
  using Settings = std::function<SchedulerSettings()>;

  virtual ~FrameSource() = default;

  virtual std::optional<Frame> read() = 0;

  /// Null until it has started.
  Scheduler* scheduler() const noexcept { return scheduler_.get(); }

 protected:
  FrameSource(const Track& track, Settings settings, DamageReport& damage)
      : track_(track), settings_(std::move(settings)), damage_(damage) {}

  const Track& track_;
  Settings settings_;
  DamageReport& damage_;
  std::unique_ptr<Scheduler> scheduler_;
};

/// All frames from the start, with no index and no seek.
class SequentialFrames final : public FrameSource {
 public:
  /// Without `looks_ahead`, no frame waits for the next, even if its time is in doubt.
  SequentialFrames(const Track& track, Settings settings, DamageReport& damage, PacketSource packets,
                   bool looks_ahead);

  std::optional<Frame> read() override;

 private:
  /// A frame, the end or an error.
  struct Outcome {
    std::optional<Frame> frame;
    Losses lost_before;
    std::exception_ptr failure;
  };

  Outcome decode();

  PacketSource packets_;
  bool looks_ahead_;
  FrameClock clock_;
  std::optional<Outcome> ahead_;
  bool has_begun_ = false;
};

/// The frames of a selection. One that is lost is an error if it was asked for by its number.
class SelectedFrames final : public FrameSource {
 public:
  /// While `is_optional` says so, a frame that is lost is no damage, and comes as one with no pixels.
  /// With `is_near`, the playhead has taken the request. It is told of each frame in any case.
  SelectedFrames(const Track& track, Settings settings, DamageReport& damage, PacketCursor& cursor,
                 Playhead& playhead, bool is_near, Selection selection, std::function<bool()> is_optional);

  std::optional<Frame> read() override;

 private:
  std::optional<Frame> decode();

  PacketCursor& cursor_;
  Playhead& playhead_;
  std::size_t near_slots_;  // So many of the wanted frames come from the playhead.
  std::size_t next_slot_ = 0;
  Selection selection_;
  std::function<bool()> is_optional_;
};

}  // namespace cuvio::detail
