#pragma once

#include <cstddef>
#include <cstdint>

/// What the library takes at most. An input beyond a limit is refused with ErrorCode::unsupported, in a
/// message that names the limit. Later releases may raise them.
namespace cuvio::limits {

inline constexpr int max_side = 32768;                             ///< A picture's width or height.
inline constexpr std::int64_t max_pixels = std::int64_t{1} << 27;  ///< Of a decoded picture: 16384x8192.
inline constexpr int max_tracks = 1000;                            ///< Of one input, attachments included.
inline constexpr std::size_t max_packet_bytes = std::size_t{256} << 20;

/// The packets that are kept while an input is opened, to find its tracks' formats.
inline constexpr std::size_t max_probe_bytes = std::size_t{32} << 20;

/// The packets in any one queue: before the decoders, before an output's first frame, or to be interleaved.
inline constexpr std::size_t max_queued_bytes = std::size_t{256} << 20;

/// The packets that wait for the peer of a network output.
inline constexpr std::size_t max_unsent_bytes = std::size_t{64} << 20;

}  // namespace cuvio::limits
