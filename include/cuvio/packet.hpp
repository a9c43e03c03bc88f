#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "cuvio/export.hpp"
#include "cuvio/time.hpp"

struct AVPacket;

namespace cuvio {

namespace detail {
struct PacketPayload;
}

/// A piece of compressed data: for video, one picture. Copies share the bytes, which never change.
class CUVIO_API Packet {
 public:
  Packet() = default;

  /// Copies the bytes.
  explicit Packet(std::span<const std::uint8_t> bytes);

  std::span<const std::uint8_t> data() const noexcept;

  int track = 0;                    ///< The Track::index that it belongs to.
  std::int64_t pts = no_timestamp;  ///< When to show it, in units of `time_base`.
  std::int64_t dts = no_timestamp;  ///< When to decode it.
  std::int64_t duration = 0;        ///< 0 if unknown.
  Rational time_base = {};
  std::int64_t position = -1;  ///< Its byte offset in the input, or -1.
  bool key_frame = false;
  bool discard = false;  ///< To be decoded for the sake of later packets, and not shown.
  bool damaged = false;
  bool follows_loss = false;  ///< The container is damaged before it, and packets of its track are missing.

 private:
  friend struct detail::PacketPayload;
  std::shared_ptr<const AVPacket> payload_;
  bool follows_hole_ = false;
};

}  // namespace cuvio
