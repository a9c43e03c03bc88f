#pragma once

#include "cuvio/demuxer.hpp"

struct AVFormatContext;

namespace cuvio::detail {

struct DemuxerAccess {
  /// Throws what read() would after Demuxer::interrupt().
  static void require_not_interrupted(const Demuxer& demuxer);

  /// Of a demuxer that has just been opened.
  static const AVFormatContext& container(const Demuxer& demuxer);
};

}  // namespace cuvio::detail
