#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "cuvio/input.hpp"

namespace cuvio::detail {

/// An opened Input.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// Returns 0 at the end.
  virtual std::size_t read(std::span<std::uint8_t> buffer) = 0;

  virtual bool seekable() const = 0;
  virtual void seek(std::int64_t offset) = 0;
  virtual std::optional<std::int64_t> size() const = 0;

  /// Makes a read() that waits, and every later one, throw. Safe from any thread.
  virtual void interrupt() noexcept {}

  /// The file's path, against which a playlist's entries are resolved. Empty if it is no file.
  virtual std::string path() const { return {}; }
};

struct InputAccess {
  static std::unique_ptr<ByteSource> open(const Input& input) { return input.open_(); }
  static const std::string& url(const Input& input) { return input.url_; }  ///< Empty if it is none.
  static const UrlOptions& url_options(const Input& input) { return input.url_options_; }
};

}  // namespace cuvio::detail
