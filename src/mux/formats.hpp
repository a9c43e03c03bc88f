#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Which marks of stereoscopic video a container holds. Halves are side by side, or one above the other.
enum class StereoSupport { none, halves_left_first, halves, all };

/// What an output container holds and needs, beyond what libavformat tells. No other code knows them by name.
struct ContainerTraits {
  std::string_view names = {};  ///< FFmpeg's, set apart by spaces as in all these lists.

  /// Where this is empty, libavformat is asked. For the others it has no answer, or says yes to codecs that
  /// the muxer then refuses or that only FFmpeg would read back.
  std::string_view codecs = {};
  std::string_view cover_codecs = {};
  std::string_view encoder = {};  ///< For a container that holds none of the usual video codecs.

  bool is_iso_media = false;  ///< MP4, QuickTime or a relative, all of which one FFmpeg muxer writes.
  bool is_quicktime = false;
  bool holds_anything = false;
  bool holds_attachments = false;
  bool holds_chapters = false;
  bool holds_edit_lists = false;
  bool holds_orientation = false;
  bool holds_field_order = false;
  bool holds_one_track = false;
  bool holds_sphere = false;
  StereoSupport stereo = StereoSupport::none;
  bool holds_alpha_beside_packets = false;
  bool stores_opus_late = false;        ///< See matroska_delays_opus_itself.
  bool needs_sound_from_start = false;  ///< Its players wait for late audio, or play it too early.
  bool prefers_aac = false;             ///< It holds other audio too, but not all of its players take that.

  bool starts_at_first_packet = false;  ///< Its muxer refuses any that is earlier.
  bool has_random_ids = false;          ///< Unless its muxer is told to be exact.

  /// It has no timestamps, and stores a picture, if an empty one, for each tick.
  bool counts_frames = false;

  /// The file's tags that it holds, if it does not hold all.
  std::optional<std::string_view> only_tags = {};
};

/// By Muxer::container(). A container that is not in the table has the defaults.
const ContainerTraits& container_traits(std::string_view name);

/// The track without those of its marks of 360-degree and stereoscopic video that the container cannot hold.
/// Warns of each, in the name of `output`.
Track with_held_marks(Track track, std::string_view container, const std::string& output);

/// The format with this name or extension, in either case. The error for another lists the usual ones.
const AVOutputFormat& output_format(const std::string& name);

/// Whether that name or extension stands for an audio file, even if its format could hold video too.
bool means_audio_file(const std::string& name);

/// Whether it is one of `words`, which spaces set apart.
bool listed(std::string_view word, std::string_view words);

/// Whether players can be expected to read such a track from this format.
bool format_holds(const AVOutputFormat& format, TrackKind kind, const std::string& codec);

}  // namespace cuvio::detail
