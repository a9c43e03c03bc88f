#pragma once

#include "common/monitor.hpp"
#include "nvenc/nvenc_double.hpp"
#include "support/process.hpp"

namespace cuvio::doubles {

struct FfmpegRun {
  test::Outcome outcome{};
  Lines complaints{};  ///< The violations and leaks that the doubles reported.
  Census calls{};
  nvenc::Fields fields{};  ///< Of its last NVENC session.

  /// Whether this ffmpeg lacks the codec that was asked for, or speaks another NVENC API than the double.
  bool unsuited() const;
};

/// Runs the ffmpeg on PATH, quietly, over all three doubles.
FfmpegRun ffmpeg_on_doubles(const test::Arguments& arguments);

}  // namespace cuvio::doubles
