#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cuvio::detail {

/// An output whose bytes can be read back and written anew.
class Editable {
 public:
  Editable() = default;
  virtual ~Editable() = default;
  Editable(const Editable&) = delete;
  Editable& operator=(const Editable&) = delete;

  virtual std::int64_t size() const = 0;

  /// Fewer bytes only at the end.
  virtual std::string read(std::int64_t offset, std::size_t count) const = 0;
  virtual void write(std::int64_t offset, std::string_view bytes) = 0;
};

}  // namespace cuvio::detail
