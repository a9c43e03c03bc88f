#pragma once

#include <cstdint>
#include <span>

namespace cuvio::detail {

using ByteSpan = std::span<const std::uint8_t>;

/// Reads bits, the most significant first. Past the end it reads zeros and says so.
class BitReader {
 public:
  explicit BitReader(ByteSpan bytes) : bytes_(bytes) {}

  bool flag() {
    const std::size_t at = position_++;
    return at / 8 < bytes_.size() && (bytes_[at / 8] >> (7 - at % 8) & 1) != 0;
  }

  /// Up to 32 bits.
  std::uint32_t bits(int count) {
    std::uint32_t value = 0;
    while (count-- > 0) value = value << 1 | (flag() ? 1 : 0);
    return value;
  }

  /// An unsigned Exp-Golomb number.
  std::uint32_t golomb() {
    int zeros = 0;
    while (zeros < 31 && !flag()) ++zeros;
    return (1U << zeros) - 1 + bits(zeros);
  }

  void skip(std::size_t count) { position_ += count; }
  bool overran() const { return position_ > bytes_.size() * 8; }

 private:
  ByteSpan bytes_;
  std::size_t position_ = 0;
};

}  // namespace cuvio::detail
