#pragma once

#include "cuvio/output.hpp"
#include "io/editable.hpp"

namespace cuvio::detail {

struct OutputAccess {
  static bool is_path(const Output& output) noexcept { return !output.open_ && output.url_.empty(); }

  /// Empty for every other kind of output.
  static const std::string& url(const Output& output) noexcept { return output.url_; }
  static const SendOptions& send_options(const Output& output) noexcept { return output.send_options_; }
  static SendOptions& send_options(Output& output) noexcept { return output.send_options_; }

  /// The callbacks for one use, of an output that is no path and no URL.
  static OutputCallbacks open(const Output& output) { return output.open_(); }
};

/// The application's callbacks, by offsets. They are asked to seek only where the bytes do not follow on.
class CallbackOutput final : public Editable {
 public:
  explicit CallbackOutput(OutputCallbacks callbacks) : callbacks_(std::move(callbacks)) {}

  bool can_seek() const noexcept { return static_cast<bool>(callbacks_.seek); }
  bool can_read() const noexcept { return can_seek() && callbacks_.read; }

  std::int64_t size() const override { return size_; }
  std::string read(std::int64_t offset, std::size_t count) const override;
  void write(std::int64_t offset, std::string_view bytes) override;

  /// So that the application may write on after the video.
  void move_to_end() const { move_to(size_); }

 private:
  void move_to(std::int64_t offset) const;

  OutputCallbacks callbacks_;
  mutable std::int64_t position_ = 0;
  std::int64_t size_ = 0;
};

}  // namespace cuvio::detail
