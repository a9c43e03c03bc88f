#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ffmpeg/av.hpp"
#include "io/callback_output.hpp"
#include "io/draft.hpp"
#include "io/pipe.hpp"

namespace cuvio::detail {

/// Throws if an input and the output lead to one file. Any of them may be "-". This error names the output.
void require_distinct(const std::vector<std::string>& inputs, const std::string& output);

/// False for "-", devices and pipes.
bool names_a_file(const std::string& path);

/// Where an output's bytes go: a Draft that takes the output's name in commit(), an OutputPipe, or the
/// application's callbacks. Its errors do not name the output.
class OutputFile {
 public:
  OutputFile(const std::string& path, bool overwrite, Durability durability = Durability::always,
             const std::stop_token& stop = {});

  explicit OutputFile(OutputCallbacks callbacks);

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// True for devices, pipes and callbacks that cannot seek.
  bool direct() const noexcept { return pipe_ || (callbacks_ && !callbacks_->can_seek()); }

  /// For libavformat. Pass the status of each call that uses it to check().
  AVIOContext* io() const noexcept { return io_.get(); }

  /// As check_av(), but throws the cause if a write has failed.
  void check(int status, std::string_view action) const;

  void write(std::span<const std::uint8_t> bytes);
  void write(std::string_view text);

  /// All that has been written, for a last edit, which may put another draft in its place. Null but for a
  /// file.
  std::unique_ptr<Draft>& draft();

  /// The same for any output that can be read back; else null.
  Editable* editable();

  /// Passes on the bytes that are buffered.
  void flush();

  void commit();

 private:
  void open_io();
  int take(std::string_view bytes) noexcept;
  std::int64_t seek(std::int64_t offset, int whence) noexcept;

  bool overwrite_ = false;
  std::unique_ptr<Draft> draft_;
  std::optional<OutputPipe> pipe_;
  std::optional<CallbackOutput> callbacks_;
  AvIo io_;
  std::int64_t position_ = 0;
  std::int64_t size_ = 0;
  std::exception_ptr failure_;
};

}  // namespace cuvio::detail
