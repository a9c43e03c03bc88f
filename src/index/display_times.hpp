#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "bitstream/picture_scanner.hpp"

namespace cuvio::detail {

/// Works out when to show the pictures of H.264 and HEVC in AVI and ASF, which store decoding times only,
/// and those of MPEG-4 with packed B-frames.
/// As in a player, the nth picture in display order appears when the decoder has been given picture n and
/// those that it holds back.
class DisplayTimes {
 public:
  explicit DisplayTimes(const Track& track);

  /// Takes the pictures in decoding order.
  void push(const Packet& packet, const Picture& picture);
  void finish();

  /// The oldest picture's pts, once that and those of so many more are known. If the stream has its own, they
  /// are at once.
  std::optional<std::int64_t> pop(std::size_t more);

 private:
  struct Held {
    std::int64_t pts;
    std::int64_t order;
    bool waits;
  };

  void time_earliest();

  std::optional<bool> needed_;
  int delay_ = 0;
  int waiting_ = 0;
  std::deque<Held> held_;
  std::deque<std::int64_t> times_;
};

}  // namespace cuvio::detail
