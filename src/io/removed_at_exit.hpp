#pragma once

#include <filesystem>

namespace cuvio::detail {

/// Removes a temporary file or folder if the process exits while this lives. A thread that is still writing
/// then, such as one of Python's daemon threads, never runs its destructors.
class RemovedAtExit {
 public:
  explicit RemovedAtExit(std::filesystem::path path);
  ~RemovedAtExit();
  RemovedAtExit(const RemovedAtExit&) = delete;
  RemovedAtExit& operator=(const RemovedAtExit&) = delete;

 private:
  std::filesystem::path path_;
};

}  // namespace cuvio::detail
