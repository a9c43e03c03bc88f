#pragma once

#include <bit>
#include <cstdint>

#include "bitstream/units.hpp"

namespace cuvio::detail::h264 {

/// Writes the fields of a header, highest bit first.
class BitWriter {
 public:
  void flag(bool set) {
    if (free_ == 0) bytes_.push_back(0);
    free_ = (free_ + 7) % 8;
    bytes_.back() |= static_cast<std::uint8_t>((set ? 1 : 0) << free_);
  }

  /// The lowest `count` bits of the value.
  void bits(int count, std::int64_t value) {
    while (count-- > 0) flag((value >> count & 1) != 0);
  }

  void unsigned_code(std::int64_t value) {
    bits(2 * static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value + 1))) - 1, value + 1);
  }

  void signed_code(int value) { unsigned_code(value > 0 ? 2 * value - 1 : -2 * value); }

  /// Fills the last byte with ones, as the data of a CABAC slice needs.
  ByteVector aligned() && {
    while (free_ > 0) flag(true);
    return std::move(bytes_);
  }

  ByteVector with_stop_bit() && {
    flag(true);
    return std::move(bytes_);
  }

 private:
  ByteVector bytes_;
  int free_ = 0;  // Bits in the last byte.
};

}  // namespace cuvio::detail::h264
