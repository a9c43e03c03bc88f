#pragma once

#include <cmath>
#include <map>
#include <mutex>
#include <optional>

#include "cuvio/muxer.hpp"
#include "cuvio/video_writer.hpp"
#include "write/tracks.hpp"

namespace cuvio::detail {

/// A writer's file. It passes packets on so that the file can end at any moment, with no frame missing and
/// the other tracks as long as the video. Safe from several threads, so that it can be finished while the
/// encoder is still at work.
class WriterOutput {
 public:
  WriterOutput(Muxer muxer, const WriterOptions& options);

  bool add_track(const Track& track);
  std::unique_ptr<SampleTrack> add_audio(const AudioFormat& format, const Tags& tags);
  void write(const Packet& other);

  /// Holds the video's first frame until one has been coded.
  void keep_first(const Frame& frame);
  Frame first_frame();

  /// Takes the packets that are ready, and in the end those of a flushed encoder.
  void take_from(Encoder& encoder);
  void end_video();

  /// Passes on all that a drained encoder has given.
  void flush();

  /// From now on only write_instead() and finish() reach the file.
  void close();
  void write_instead(Encoder& flushed);

  /// With `trim`, the other tracks end where the video does.
  void finish(bool trim);

  /// Lets go of the file, finished or not. Nothing but the encoder's calls may follow.
  void release() noexcept;

  void stop() noexcept { muxer_->stop(); }
  WriterStatus status() const;

 private:
  template <class Work>
  void unless_closed(Work&& work);

  void take(Encoder& encoder);
  void begin(const Track& video);
  void pass_video();
  void pass_others(double until_seconds);
  void mux(PacketQueue& packets);

  std::mutex mutex_;
  std::optional<Muxer> muxer_;
  Tags video_tags_;
  bool cuts_files_;
  OtherTracks others_;
  Frame first_frame_;
  bool begun_ = false;
  bool closed_ = false;
  std::exception_ptr failure_;

  bool reorders_ = false;
  PacketQueue video_;  // From the last to be shown so far on: frames that are shown before it may yet come.
  double video_end_seconds_ = -INFINITY;
  std::map<int, PacketQueue> waiting_;  // The other tracks' packets that lie ahead of the video.
  std::size_t waiting_bytes_ = 0;

  mutable std::mutex status_mutex_;  // Its own, as a pipe's reader can keep the other one locked.
  WriterStatus status_;
};

}  // namespace cuvio::detail
