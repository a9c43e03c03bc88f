#pragma once

#include <filesystem>
#include <string>

namespace cuvio::detail {

/// Throws if the two paths, either of which may be "-", lead to one file. This error names the output.
void require_distinct(const std::string& input, const std::string& output);

/// Where a muxer's bytes go: a temporary file that takes the output's name in commit(), or else a device or
/// a pipe itself. Its errors do not name the output.
class OutputFile {
 public:
  OutputFile(const std::string& path, bool overwrite);
  /// Removes the temporary file unless it was committed.
  ~OutputFile();

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// For avio_open(). No character of the path has a meaning in it.
  const std::string& url() const noexcept { return url_; }

  /// True for devices and pipes, whose bytes cannot be taken back.
  bool direct() const noexcept { return target_.empty(); }

  void commit();

 private:
  std::string url_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  bool overwrite_;
};

}  // namespace cuvio::detail
