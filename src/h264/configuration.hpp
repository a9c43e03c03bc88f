#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include "bitstream/units.hpp"
#include "cuvio/track.hpp"
#include "h264/jobs.hpp"

namespace cuvio::detail::h264 {

inline constexpr int smallest_side = 16;
inline constexpr int largest_side = 4096;
inline constexpr int largest_short_side = 2304;

/// In bits and bits per second; 0 means none.
struct Rates {
  double average = 0;
  double max = 0;
  double buffer = 0;

  friend bool operator==(const Rates&, const Rates&) = default;
};

/// A finished picture beside its source, both in the context's memory and laid out as `common` says.
struct Inspection {
  std::int64_t number;
  const Common& common;
  const std::uint8_t* source;
  const std::uint8_t* picture;
};

struct Configuration {
  VideoDescription video;  ///< With a known frame rate and pixel aspect.
  Parameters parameters = {};
  int gop = 250;
  bool scene_cuts = true;
  bool low_latency = false;  ///< send() waits for its packet.

  std::optional<int> qp = {};
  double quality = 23;  ///< Counts where there is neither a QP nor an average rate.
  Rates rates = {};
  bool constant_rate = false;

  bool repeat_headers = false;
  std::vector<SeiMessage> key_frame_messages = {};
  std::stop_token stop = {};

  /// Sees each picture as a decoder will have it, before its packet comes out.
  std::function<void(const Inspection&)> inspect = {};
};

}  // namespace cuvio::detail::h264
