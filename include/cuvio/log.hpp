#pragma once

#include <functional>
#include <string_view>

#include "cuvio/export.hpp"

namespace cuvio {

enum class LogLevel {
  debug,
  notice,   ///< A choice that the library made, such as falling back to software.
  warning,  ///< Something was damaged or left out.
};

/// Called from any thread, one call at a time. The message has no line break.
using LogCallback = std::function<void(LogLevel, std::string_view message)>;

/// Sets the process's log callback. With none, which is the default, messages are dropped.
CUVIO_API void set_log_callback(LogCallback callback);

/// Sends FFmpeg's own messages to the log callback, at the debug level, in place of standard error.
/// FFmpeg has one log for the whole process, so the library takes it over only when asked.
CUVIO_API void capture_ffmpeg_log();

}  // namespace cuvio
