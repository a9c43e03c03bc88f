#pragma once

#include <optional>

#include "cuvio/encoder.hpp"
#include "encode/timing.hpp"

namespace cuvio::detail {

/// Sends frames to an encoder with a key frame at the start of each period.
class KeyFrameCadence {
 public:
  /// With `fills_gaps`, the frame before a gap is repeated at the start of each period within it.
  KeyFrameCadence(const Track& track, double period_seconds, bool fills_gaps);

  void send(Frame frame, bool key_frame, Encoder& encoder);

 private:
  void fill_gap_before(const Frame& next, Encoder& encoder);

  Timing timing_;
  double period_seconds_;
  bool fills_gaps_;
  std::optional<std::int64_t> period_;
  Frame last_;
};

}  // namespace cuvio::detail
