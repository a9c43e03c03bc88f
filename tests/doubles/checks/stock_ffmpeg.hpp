#pragma once

#include <filesystem>
#include <string>

#include "common/monitor.hpp"

namespace cuvio::doubles {

struct FfmpegRun {
  bool succeeded = false;
  std::string output{};  ///< Standard output.
  std::string errors{};  ///< Standard error.
  Lines complaints{};    ///< The violations and leaks that the doubles reported.
  Census calls{};
  std::filesystem::path nvenc_dump{};  ///< For `nvenc::read_dump`.
};

/// Runs the stock ffmpeg program on all three doubles, in a temporary folder of its own.
class StockFfmpeg {
 public:
  StockFfmpeg();
  ~StockFfmpeg();
  StockFfmpeg(const StockFfmpeg&) = delete;
  StockFfmpeg& operator=(const StockFfmpeg&) = delete;

  static bool installed();
  /// Whether a run failed because ffmpeg has no such NVENC encoder, or speaks another API than the double.
  static bool lacks_this_nvenc(const FfmpegRun& run);

  /// `arguments` is shell text.
  FfmpegRun run(const std::string& arguments) const;
  const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
};

}  // namespace cuvio::doubles
