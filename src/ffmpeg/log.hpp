#pragma once

namespace cuvio::detail {

/// As a codec's `log_level_offset`, it keeps all messages from capture_ffmpeg_log() too.
inline constexpr int silent_log_offset = 128;

/// While it lives, what capture_ffmpeg_log() catches on this thread is a warning to the user, and no detail.
class FfmpegWarningsShown {
 public:
  FfmpegWarningsShown() noexcept;
  ~FfmpegWarningsShown();
  FfmpegWarningsShown(const FfmpegWarningsShown&) = delete;
  FfmpegWarningsShown& operator=(const FfmpegWarningsShown&) = delete;
};

}  // namespace cuvio::detail
