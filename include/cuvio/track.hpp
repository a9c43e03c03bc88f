#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cuvio/appearance.hpp"
#include "cuvio/export.hpp"
#include "cuvio/pixel_format.hpp"
#include "cuvio/time.hpp"

struct AVCodecParameters;

namespace cuvio {

/// Metadata such as "title" and "language".
using Tags = std::map<std::string, std::string>;

/// A named part of a file, on the clock of its tracks' timestamps.
struct Chapter {
  double start_seconds = 0;
  double end_seconds = 0;
  Tags tags = {};  ///< Its name is "title".
};

/// What the frames of a video are like. Size and format can change mid-stream: each frame has its own.
struct VideoDescription {
  int width = 0;
  int height = 0;
  PixelFormat format = {};   ///< Of the decoded frames.
  Rational frame_rate = {};  ///< The nominal rate; timestamps have the last word.
  Appearance appearance = {};
};

enum class TrackKind { video, audio, subtitle, cover_art, data, attachment };

/// One stream of a container. ("Stream" is kept for CUDA streams.)
///
/// Demuxer and Encoder fill it in. To decode packets from elsewhere, `codec` and `time_base` are enough,
/// with `extradata` where the packets do not carry the codec's headers.
struct Track {
  int index = 0;
  TrackKind kind = TrackKind::video;
  std::string codec = {};  ///< FFmpeg's name for it: "h264", "hevc", "aac".
  Rational time_base = {};
  std::vector<std::uint8_t> extradata = {};  ///< For cover art and attachments, the file itself.
  VideoDescription video = {};               ///< For video and cover art.

  std::optional<double> start_seconds = {};
  std::optional<double> duration_seconds = {};
  std::optional<std::int64_t> frame_count = {};  ///< What the container claims; it can be wrong.
  Tags tags = {};
  int disposition = 0;  ///< FFmpeg's AV_DISPOSITION_* flags: default, forced and so on.

  /// What else FFmpeg knows of the track. The fields above win where they differ. May be null.
  std::shared_ptr<const AVCodecParameters> parameters = {};

  /// Whether its "language" tag names that language by any of ISO 639's codes: "de", "deu", "ger", "de-AT".
  /// A track without the tag is "und".
  CUVIO_API bool has_language(std::string_view language) const;

  /// FFmpeg's name for the format in which its pictures are coded: "yuv420p". Empty if that is unknown.
  CUVIO_API std::string stored_pixel_format() const;

  /// Whether its pictures are coded with an alpha channel.
  CUVIO_API bool has_alpha() const;

  /// Of audio, as it begins. Each is 0 if it is unknown, and for other tracks.
  CUVIO_API int sample_rate() const noexcept;
  CUVIO_API int channels() const noexcept;
};

}  // namespace cuvio
