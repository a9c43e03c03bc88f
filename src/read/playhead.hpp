#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "cuvio/frame_pool.hpp"
#include "cuvio/stream.hpp"
#include "index/frame_set.hpp"
#include "index/packet_cursor.hpp"
#include "schedule/scheduler.hpp"

namespace cuvio::detail {

/// Serves requests that follow each other closely, such as overlapping pairs of frames, from one decoder that
/// reads on. Planned one by one, each of them would start again at its key frame.
class Playhead {
 public:
  /// How many frames before the latest one it can give again.
  static constexpr std::int64_t max_kept = 32;

  /// The cursor and the track must outlive it. Nothing else may use the cursor until stop().
  Playhead(PacketCursor& cursor, const Track& track, std::function<SchedulerSettings()> settings);

  /// Is told of each request, and returns whether to serve it. If not, it has stopped.
  /// Of a run of frames only the start counts.
  bool takes(const FrameSet& wanted);

  /// Is told of each frame that is handed out, whoever has decoded it.
  void note_position(std::int64_t number) noexcept { position_ = number; }

  /// A frame of the request, as it is decoded and with pixels of its own; nothing if it is lost.
  /// A request's frames are asked for in ascending order.
  std::optional<Frame> frame(std::int64_t number);

  void stop() noexcept;

  /// Null while it is stopped.
  Scheduler* scheduler() const noexcept { return scheduler_.get(); }

 private:
  void start(std::int64_t number);
  void decode_up_to(std::int64_t number);
  void drop_before(std::int64_t number);

  PacketCursor& cursor_;
  const Track& track_;
  std::function<SchedulerSettings()> settings_;
  std::optional<std::int64_t> position_;
  std::int64_t request_start_ = 0;

  std::optional<FramePool> pool_;
  std::optional<Stream> stream_;
  std::unique_ptr<Scheduler> scheduler_;
  std::map<std::int64_t, Frame> kept_;
  std::int64_t oldest_ = 0;  // Earlier frames are gone.
  std::int64_t latest_ = 0;
};

}  // namespace cuvio::detail
