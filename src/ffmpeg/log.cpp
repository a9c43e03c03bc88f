#include "ffmpeg/log.hpp"

#include <array>
#include <cstdarg>

#include "base/log.hpp"
#include "base/url.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio {
namespace {

thread_local bool shows_warnings = false;

/// The level before the offset that quietens a codec or a muxer was added to it.
int original_level(void* source, int level) {
  const AVClass* const kind = source != nullptr ? *static_cast<const AVClass**>(source) : nullptr;
  if (kind == nullptr || kind->log_level_offset_offset == 0) return level;
  const int offset =
      *reinterpret_cast<const int*>(static_cast<const char*>(source) + kind->log_level_offset_offset);
  return offset == detail::silent_log_offset ? level : level - offset;
}

/// H.264's decoder says this of a sound stream, when it starts at an open group of pictures.
bool is_false_alarm(std::string_view format) { return format.starts_with("mmco: unref short failure"); }

void forward(void* source, int level, const char* format, va_list arguments) {
  if (original_level(source, level) > AV_LOG_WARNING || is_false_alarm(format)) return;
  std::array<char, 1024> line{};
  int print_prefix = shows_warnings ? 0 : 1;
  av_log_format_line2(source, level, format, arguments, line.data(), line.size(), &print_prefix);
  std::string_view text(line.data());
  while (text.ends_with('\n')) text.remove_suffix(1);
  try {
    if (!text.empty())
      detail::write_log(shows_warnings ? LogLevel::warning : LogLevel::debug, detail::with_urls_masked(text));
  } catch (const std::bad_alloc&) {
    return;  // FFmpeg's C code is the caller, and the line is only a detail.
  }
}

}  // namespace

detail::FfmpegWarningsShown::FfmpegWarningsShown() noexcept { shows_warnings = true; }
detail::FfmpegWarningsShown::~FfmpegWarningsShown() { shows_warnings = false; }

void capture_ffmpeg_log() { av_log_set_callback(forward); }

}  // namespace cuvio
