#pragma once

#include "cuvio/muxer.hpp"
#include "cuvio/video_writer.hpp"

namespace cuvio::detail {

inline MuxerOptions muxer_options(const WriterOptions& writer) {
  return {.container = writer.container,
          .overwrite = writer.overwrite,
          .fragmented = writer.fragmented,
          .segment_seconds = writer.segment_seconds,
          .tags = writer.tags,
          .chapters = writer.chapters.value_or(std::vector<Chapter>()),
          .numbered_files = writer.numbered_files,
          .segment_window = writer.segment_window};
}

}  // namespace cuvio::detail
