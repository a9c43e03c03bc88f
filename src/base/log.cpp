#include "base/log.hpp"

#include <mutex>

namespace cuvio {
namespace {

struct Sink {
  std::recursive_mutex mutex;  // A callback may call into the library, which may log.
  LogCallback callback;
};

// Never destroyed: objects in the application's statics may log while it exits.
Sink& sink() {
  static auto* const instance = new Sink;
  return *instance;
}

}  // namespace

void set_log_callback(LogCallback callback) {
  const std::lock_guard lock(sink().mutex);
  sink().callback = std::move(callback);
}

void detail::write_log(LogLevel level, std::string_view message) noexcept {
  try {
    const std::lock_guard lock(sink().mutex);
    if (const LogCallback callback = sink().callback) callback(level, message);
  } catch (...) {  // NOLINT(bugprone-empty-catch): logging happens in destructors and C callbacks.
  }
}

}  // namespace cuvio
