#pragma once

#include <future>
#include <optional>

#include "command.hpp"
#include "cuvio/video_reader.hpp"

namespace cuvio::cli {

/// "0", "cuda:1", or "cpu", which is -1.
int parse_device(const std::string& text);

/// The options of every command that reads video.
struct ReadingFlags {
  ReaderOptions reader;
  std::optional<int> device;  ///< -1 for the CPU.

  void add_to(Command& command);
};

/// Starts the driver, which takes a quarter of a second, while the caller opens its files.
class ContextStart {
 public:
  explicit ContextStart(const ReadingFlags& flags);

  /// Waits for it, and says so if there is no GPU.
  Context get();

 private:
  std::future<Context> context_;
};

}  // namespace cuvio::cli
