#pragma once

#include "cuvio/demuxer.hpp"

struct AVFormatContext;

namespace cuvio::detail {

struct DemuxerAccess {
  /// Throws what read() would after Demuxer::interrupt().
  static void require_not_interrupted(const Demuxer& demuxer);

  /// Whether a loss of the input leaves a gap in its times, and does not end it.
  static bool reconnects(const Demuxer& demuxer) noexcept;

  /// Of a demuxer that has just been opened.
  static const AVFormatContext& container(const Demuxer& demuxer);
};

}  // namespace cuvio::detail
