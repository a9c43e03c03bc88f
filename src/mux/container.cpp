#include "mux/container.hpp"

#include <utility>

#include "base/fail.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

bool is_undescribed(const Track& track) {
  return track.kind == TrackKind::audio && track.parameters && track.sample_rate() <= 0;
}

void validate_segments(const MuxerOptions& options, int least_window) {
  if (!(options.segment_seconds >= 0.1 && options.segment_seconds <= 3600))
    fail(ErrorCode::invalid_argument, "a segment must last from 0.1 to 3600 seconds");
  if (options.segment_window != 0 && options.segment_window < least_window) {
    fail(ErrorCode::invalid_argument, "the window of segments must be {} or more, not {}", least_window,
         options.segment_window);
  }
}

int Container::add_track(const Track& track) {
  if (state_ != State::adding) fail(ErrorCode::invalid_argument, "tracks come before the first packet");
  if (!holds(track))
    fail(ErrorCode::unsupported, "the {} container cannot hold {}", format_name(), track.codec);
  add_held_track(track);
  return track_count_++;
}

void Container::write(const Packet& packet) {
  if (packet.track < 0 || packet.track >= track_count_) {
    fail(ErrorCode::invalid_argument, "there is no track {}", packet.track);
  }
  if (!packet.time_base.known()) fail(ErrorCode::invalid_argument, "the packet has no time base");
  begin_writing();
  write_packet(packet);
  state_ = State::writing;
}

void Container::flush() {
  if (state_ == State::adding) return;
  begin_writing();
  flush_packets();
  state_ = State::writing;
}

void Container::finish() {
  if (state_ == State::finished) return;
  if (track_count_ == 0) fail(ErrorCode::invalid_argument, "there is no track to write");
  begin_writing();
  complete();
  state_ = State::finished;
}

void Container::begin_writing() {
  if (state_ == State::finished) fail(ErrorCode::invalid_argument, "the file is finished");
  if (state_ == State::broken) fail(ErrorCode::io, "an earlier write failed");
  if (std::exchange(state_, State::broken) == State::adding) write_header();
}

}  // namespace cuvio::detail
