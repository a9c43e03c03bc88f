#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace cuvio::detail {

/// A pipe, a device or standard output ("-"), whose bytes cannot be taken back.
class OutputPipe {
 public:
  /// Soon after a stop, a write that waits for the reader throws ErrorCode::cancelled.
  OutputPipe(const std::string& path, std::stop_token stop);

  /// A reader that has gone is an error, and no signal.
  void write(std::string_view bytes);

  void close() noexcept { file_ = {}; }

 private:
  void wait_for_room();

  Descriptor file_;
  std::stop_token stop_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
};

}  // namespace cuvio::detail
