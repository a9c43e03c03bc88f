#pragma once

#include <memory>
#include <string>

#include "cuvio/muxer.hpp"

namespace cuvio::detail {

/// MPEG-TS can announce an audio track and then carry nothing that describes it.
bool is_undescribed(const Track& track);

/// For an output that is cut into segments. Throws unless their length and the window make sense.
void validate_segments(const MuxerOptions& options, int least_window);

/// What an output needs of the video's key frames. 0 stands for no need.
struct Segmenting {
  double segment_seconds = 0;       ///< The first frame from each multiple of this on must be one.
  bool needs_each_segment = false;  ///< No segment's time may pass without a frame.
  double join_seconds = 0;          ///< Viewers join at key frames, which by default come this often.
};

/// What stands behind a Muxer, whose members these are. Its errors do not name the output.
class Container {
 public:
  Container() = default;
  virtual ~Container() = default;
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;

  static Muxer muxer_over(std::unique_ptr<Container> container) noexcept {
    return Muxer(std::move(container));
  }

  static const Container& of(const Muxer& muxer) noexcept { return *muxer.container_; }

  virtual const std::string& name() const noexcept = 0;
  virtual std::string format_name() const = 0;
  virtual bool holds(const Track& track) const = 0;
  virtual bool wants_extradata() const noexcept = 0;
  virtual void stop() noexcept {}
  virtual std::int64_t dropped_frames() const noexcept { return 0; }
  virtual Segmenting segmenting() const noexcept { return {}; }

  int add_track(const Track& track);
  void write(const Packet& packet);
  void flush();
  void finish();

 private:
  /// `broken` stands from the start of each write to its end, and so stays if that throws.
  enum class State { adding, writing, broken, finished };

  void begin_writing();

  // These are called in this order, with arguments that have been checked, and not after a write has failed.
  virtual void add_held_track(const Track& track) = 0;
  virtual void write_header() {}
  virtual void write_packet(const Packet& packet) = 0;
  virtual void flush_packets() {}
  virtual void complete() = 0;

  State state_ = State::adding;
  int track_count_ = 0;
};

}  // namespace cuvio::detail
