#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "cuvio/time.hpp"

namespace cuvio::detail {

/// Spreads closed captions over frames of another rate. CEA-708 has 600 pairs a second at any frame rate, and
/// 60 of those are for CEA-608's two fields in turn.
class CaptionQueue {
 public:
  explicit CaptionQueue(Rational rate) : rate_(rate.value()) {}

  /// Takes FrameProperties::captions of the next source frame.
  void add(std::span<const std::uint8_t> captions);

  bool has_captions() const noexcept { return has_captions_; }

  /// The next frame's share, with padding. The last frame gets all that is left.
  std::vector<std::uint8_t> take(bool is_last);

 private:
  using Triple = std::array<std::uint8_t, 3>;
  using Triples = std::deque<Triple>;

  double rate_;
  bool has_captions_ = false;
  std::array<Triples, 2> fields_;
  Triples digital_;
  std::int64_t frames_ = 0;
  std::int64_t field_slots_ = 0;
};

}  // namespace cuvio::detail
