#pragma once

// How to show a video track, as far as some versions of libavformat do not pass it on: crops before
// FFmpeg 7.1, Matroska's rotation before 6.1, and MP4's stereo and 360-degree marks in 9.

#include <map>
#include <vector>

#include "demux/iso_boxes.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

struct DisplayTag {
  int width = 0;  ///< Of the picture that the rest is meant for.
  int height = 0;
  Margins margins = {};
  std::optional<Rational> pixel_aspect = {};
  std::optional<Orientation> orientation = {};
  std::optional<StereoViews> stereo = {};
  std::optional<Sphere> pose = {};  ///< Only its angles are known.
};

using DisplayTags = std::map<int, DisplayTag>;

/// By track ID. Whatever is damaged is passed over, here and below.
DisplayTags iso_display_tags(const ReadAt& read);

/// By the track's place among the video tracks.
DisplayTags matroska_display_tags(const ReadAt& read);

/// Where the segment's header says that the file ends, if it does.
std::optional<std::int64_t> matroska_stated_size(const ReadAt& read);

/// It moves a file's position. Of a pipe it sees only what is still buffered.
ReadAt reading_from(AVIOContext& io);

/// By stream index, from a container that has just been opened. Of a pipe it sees only what is still
/// buffered.
DisplayTags read_display_tags(const AVFormatContext& container);

void apply(const DisplayTags& tags, std::vector<Track>& tracks);

}  // namespace cuvio::detail
