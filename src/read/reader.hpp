#pragma once

#include <memory>
#include <optional>
#include <stop_token>

#include "cuvio/frame_pool.hpp"
#include "cuvio/video_reader.hpp"
#include "read/deinterlacing.hpp"
#include "read/frame_sources.hpp"

namespace cuvio::detail {

/// How frames wait their turn.
enum class Waiting { as_decoded, transformed };

/// Throws ErrorCode::invalid_argument for options that no input could satisfy.
void validate(const ReaderOptions& options);

/// The track that the options ask for. Throws if there is none, or if it is no video.
const Track& chosen_track(Demuxer& demuxer, const ReaderOptions& options);

/// Whether packets may be held for some seconds, to see if their times make a detour.
inline bool may_hold_packets(const Demuxer& demuxer, const ReaderOptions& options) {
  return !options.low_latency && !demuxer.live();
}

/// What VideoReader and transcode() read with: one FrameSource at a time, whose frames it deinterlaces,
/// counts and transforms. Members that VideoReader has too mean the same, but their errors do not name the
/// input.
class Reader {
 public:
  /// Reading through takes the demuxer's packets from `packets`, or straight if that is empty.
  /// The demuxer must outlive the reader.
  Reader(Demuxer& demuxer, PacketSource packets, const ReaderOptions& options);
  ~Reader() { interrupt(); }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  const Context& context() const noexcept { return context_; }
  const Track& track() const noexcept { return track_; }
  const BatchAllocator& allocator() const noexcept { return options_.allocator; }
  int pictures_per_frame() const {
    return options_.deinterlace ? options_.deinterlace->pictures_per_frame() : 1;
  }
  std::optional<std::int64_t> estimated_frames() const;

  /// The next frame as it has waited, which finished() completes.
  std::optional<Frame> read_waiting();
  std::optional<Frame> finished(std::optional<Frame> frame);

  /// What finished() applies, if anything.
  const Transform* pending_transform() const noexcept;

  const FrameIndex& index();
  double origin_seconds(TimeOrigin origin);
  void seek(std::int64_t number);

  /// Frames wait as they are decoded if the caller wishes it, and wherever that is better.
  void select(FrameNumbers numbers, Waiting wish);

  ReaderStatus status() const;
  void interrupt() noexcept;

  /// See Scheduler.
  std::vector<Packet> take_other_packets();

 private:
  /// See SchedulerSettings::engines.
  int engines() const;
  SchedulerSettings scheduler_settings() const;
  void read_from(Selection selection, Waiting wish);
  void drop_source();
  void note_damage_of_file();

  Demuxer& demuxer_;
  const ReaderOptions options_;
  const Track track_;
  const double player_start_;
  const Context context_;
  const Transform transform_;
  const FramePool pool_;  // One for all decoders, whose needs peak in turn.
  std::optional<Deinterlacing> deinterlacing_;
  bool always_waits_as_decoded_ = false;
  std::optional<Stream> late_stream_;  // For the transform of frames that have waited as decoded.
  Waiting waiting_;
  ReaderStatus status_;
  DamageReport damage_{status_, demuxer_.name(), options_.strict};
  std::stop_source stop_;

  std::optional<PacketIndex> index_;
  std::optional<PacketCursor> cursor_;
  std::optional<Playhead> playhead_;
  bool demuxer_moved_ = false;
  std::int64_t position_ = 0;            // Frames that were read through.
  std::unique_ptr<FrameSource> source_;  // Null when building the index has ended reading through.
};

}  // namespace cuvio::detail
