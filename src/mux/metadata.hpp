#pragma once

#include <string>
#include <vector>

#include "ffmpeg/av.hpp"
#include "io/editable.hpp"

namespace cuvio::detail {

/// Gets a file's chapters, and the tags that it and its streams have been given, into its container. It warns
/// of what has no place there.
class FileMetadata {
 public:
  FileMetadata(std::string name, std::vector<Chapter> chapters);

  /// `index_comes_last` says that MP4 is not fragmented, so that its chapters can be cut to what was written.
  void before_header(AVFormatContext& output, bool index_comes_last);
  void after_header(AVFormatContext& output) const;
  void note(const Packet& packet);
  void before_trailer(AVFormatContext& output);

 private:
  void fit_tags_to_iso_media(AVFormatContext& output);
  void add_chapters(AVFormatContext& output, double end);

  std::string name_;
  std::vector<Chapter> chapters_;
  double end_ = 0;
  bool has_free_keys_ = false;
};

/// FFmpeg turns an MP4's first subtitles on if none are. This undoes that, in a file that has its trailer.
void turn_off_unasked_subtitles(const AVFormatContext& output, Editable& file);

}  // namespace cuvio::detail
