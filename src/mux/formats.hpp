#pragma once

#include <string>
#include <string_view>

#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// What an output container holds and needs, beyond what libavformat tells. No other code knows them by name.
struct ContainerTraits {
  std::string_view names = {};  ///< FFmpeg's, set apart by spaces as in all these lists.

  /// Where this is empty, libavformat is asked. For the others it has no answer, or says yes to codecs that
  /// the muxer then refuses or that only FFmpeg would read back.
  std::string_view codecs = {};
  std::string_view cover_codecs = {};

  bool is_iso_media = false;  ///< MP4, QuickTime or a relative, all of which one FFmpeg muxer writes.
  bool is_quicktime = false;
  bool holds_anything = false;
  bool holds_attachments = false;
  bool holds_chapters = false;
  bool holds_edit_lists = false;
  bool holds_orientation = false;
  bool holds_field_order = false;
  bool prefers_aac = false;  ///< It holds other audio too, but not all of its players take that.
  bool counts_frames =
      false;  ///< It has no timestamps, and stores a picture, if an empty one, for each tick.
};

/// By Muxer::container(). A container that is not in the table has the defaults.
const ContainerTraits& container_traits(std::string_view name);

/// The format with this name or extension, in either case. The error for another lists the usual ones.
const AVOutputFormat& output_format(const std::string& name);

/// Whether it is one of `words`, which spaces set apart.
bool listed(std::string_view word, std::string_view words);

/// Whether players can be expected to read such a track from this format.
bool format_holds(const AVOutputFormat& format, TrackKind kind, const std::string& codec);

}  // namespace cuvio::detail
