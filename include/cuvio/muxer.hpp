#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cuvio/export.hpp"
#include "cuvio/output.hpp"
#include "cuvio/packet.hpp"
#include "cuvio/track.hpp"

namespace cuvio {

namespace detail {
class Container;
}

struct MuxerOptions {
  /// FFmpeg's name for the format ("mp4", "matroska", "mpegts") or an extension ("mkv"). If it is empty the
  /// path's extension decides, in either case, and standard output gets Matroska.
  std::string container = {};

  /// Without it, an existing file is ErrorCode::already_exists.
  bool overwrite = false;

  /// Writes MP4 or MOV in fragments, one from each key frame on, as a pipe gets it anyway. With a container
  /// that has no such form it is ErrorCode::invalid_argument.
  bool fragmented = false;

  /// For HLS and numbered files: a segment ends at the first key frame from each multiple of this on.
  double segment_seconds = 6;

  Tags tags = {};

  /// Left out, with a warning, if the container has no place for them.
  std::vector<Chapter> chapters = {};

  /// Writes each segment as a file of its own, whose times start at 0. The path has a place for the number,
  /// as in "cam_%05d.mp4". Numbers go on after the highest that exists, so no file is ever replaced.
  bool numbered_files = false;

  /// If not 0, HLS is live: it can be played while it is written, and its playlists list the last so many
  /// segments, at least 3. Of numbered files, only the last so many are kept.
  int segment_window = 0;
};

/// Writes tracks' packets into a container, or one track as a raw stream.
///
/// A file gets its name in finish(). Until then an earlier file stays as it was, and a muxer that is
/// destroyed unfinished leaves nothing behind. Devices and pipes are written directly.
/// MP4 has its index in front, or is fragmented where the output cannot seek.
/// For HLS ("out.m3u8") the path is the master playlist, and the rest lies beside it in the folder "out.hls".
/// Live HLS and numbered files keep the segments that were complete, whatever happens later.
/// One thread at a time. Its errors name the output.
class CUVIO_API Muxer {
 public:
  /// `path` is a file, a device or a pipe, whatever characters it has; "-" is standard output.
  /// Throws at once if it cannot be written.
  explicit Muxer(const std::string& path, const MuxerOptions& options = {});
  explicit Muxer(const Output& output, const MuxerOptions& options = {});
  ~Muxer();
  Muxer(Muxer&& other) noexcept;
  Muxer& operator=(Muxer&& other) noexcept;

  /// What messages call the output.
  const std::string& name() const noexcept;

  /// FFmpeg's name for the container format.
  std::string container() const;

  /// Whether the container can hold the track as it is. With only `kind` and `codec` set, it answers for
  /// the codec in general.
  bool holds(const Track& track) const;

  /// Whether a codec's headers belong in Track::extradata, as in MP4, or before each key frame, as in
  /// MPEG-TS.
  bool wants_extradata() const;

  /// Returns the Packet::track that the track's packets must have. All tracks come before the first packet.
  /// Throws ErrorCode::unsupported unless holds(track).
  int add_track(const Track& track);

  /// Takes each track's packets in decoding order, and interleaves the tracks by time.
  void write(const Packet& packet);

  /// Passes all packets so far on to the output, and ends a fragment of MP4 or a cluster of Matroska. HLS
  /// keeps its own segments.
  void flush();

  /// How many video packets SendOptions::drop_frames has left out.
  std::int64_t dropped_frames() const noexcept;

  /// Completes the file and gives it its name.
  void finish();

  /// Keeps write() and finish() from taking long. They throw ErrorCode::cancelled rather than wait for a
  /// pipe's reader, and a large MP4 keeps its index at the end if moving it would mean copying the file. The
  /// one member that is safe while another thread uses the muxer.
  void stop() noexcept;

 private:
  friend class detail::Container;
  explicit Muxer(std::unique_ptr<detail::Container> container) noexcept;

  std::unique_ptr<detail::Container> container_;
};

}  // namespace cuvio
