#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cuvio/export.hpp"
#include "cuvio/input.hpp"
#include "cuvio/packet.hpp"
#include "cuvio/track.hpp"

namespace cuvio {

namespace detail {
struct DemuxerAccess;
}

struct DemuxerOptions {
  /// Opening reads no further than each track's first packets. Frame rates may then be unknown, and a track
  /// that no header lists may be missed.
  bool low_latency = false;

  /// A stop does what interrupt() does, and also ends a constructor that waits for a pipe or the network.
  std::stop_token stop = {};
};

/// Reads a container, or a raw video stream, as tracks and their packets. One thread at a time.
/// Its errors name the input.
class CUVIO_API Demuxer {
 public:
  explicit Demuxer(const Input& input, const DemuxerOptions& options = {});
  ~Demuxer();
  Demuxer(Demuxer&& other) noexcept;
  Demuxer& operator=(Demuxer&& other) noexcept;

  /// What messages call the input.
  const std::string& name() const noexcept;

  /// FFmpeg's name for the container format.
  std::string container() const;
  std::optional<double> duration_seconds() const;
  Tags tags() const;
  std::vector<Chapter> chapters() const;

  /// Whether it is a network stream with no known end, such as a camera's, which cannot be read again.
  bool live() const noexcept;

  /// In the order of Track::index.
  const std::vector<Track>& tracks() const noexcept;

  /// The video track that a player would show. Throws ErrorCode::invalid_data if there is none.
  const Track& best_video_track() const;

  /// Makes read() pass over every track but these.
  void select_tracks(const std::vector<int>& tracks);

  /// The next packet in the file's order; nothing at its end.
  std::optional<Packet> read();

  /// Whether read() has met the input's end before the container's own. Raw streams cannot tell.
  bool truncated() const noexcept;

  /// How often a live input was lost and came back, and for how long in all: see
  /// UrlOptions::reconnect_seconds. Both are safe while another thread reads.
  std::int64_t outages() const noexcept;
  double outage_seconds() const noexcept;

  /// False for a pipe, where the next two throw ErrorCode::unsupported.
  bool seekable() const noexcept;

  /// Goes back to the first packet.
  void rewind();

  /// Goes to about where a packet that was read before lies, by its timestamps or its position; its bytes
  /// are not needed. Containers land on a key frame near it, as a rule before it. Returns false if that
  /// failed. For exact frames, see VideoReader.
  bool seek_near(const Packet& packet);

  /// Makes a read() that waits for input, and every later one, throw ErrorCode::cancelled.
  /// The one member that is safe while another thread uses the demuxer.
  void interrupt() noexcept;

 private:
  friend struct detail::DemuxerAccess;
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace cuvio
