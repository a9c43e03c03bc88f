#pragma once

#include <cstddef>
#include <cstdint>

#include "cuvio/context.hpp"

namespace cuvio::detail {

/// Owns a block of memory, aligned to at least 512 bytes. The owner sees to it that the GPU has finished
/// with the block before it goes.
class Allocation {
 public:
  enum class Kind { device, pinned, pageable };

  Allocation(Context context, Kind kind, std::size_t bytes);
  ~Allocation();

  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  std::uint8_t* data() const noexcept { return data_; }
  std::size_t size() const noexcept { return size_; }

 private:
  Context context_;
  Kind kind_;
  std::size_t size_;
  std::uint8_t* data_ = nullptr;
};

}  // namespace cuvio::detail
