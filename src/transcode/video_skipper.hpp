#pragma once

#include <deque>
#include <optional>

#include "base/timeline.hpp"
#include "bitstream/stream_headers.hpp"
#include "index/picture_stream.hpp"

namespace cuvio::detail {

/// Drops a video's packets, by their headers alone, up to the last place from which the frame at some time
/// decodes exactly.
class VideoSkipper {
 public:
  VideoSkipper(const Track& track, double seconds);

  /// Takes the headers of a packet that lies somewhere before those that are pushed.
  void learn_from(const Packet& earlier);

  void push(const Packet& packet);

  /// Whether it needs no more packets.
  bool has_arrived() const noexcept { return arrived_; }

  /// What is left of the packets. A fresh decoder takes them, and then the rest of the stream.
  std::deque<Packet> take();

  /// Whether those begin at such a place, rather than merely with the first packet.
  bool found_entry() const noexcept { return entry_headers_.has_value(); }

 private:
  void examine_pictures();
  void examine(const CodedPicture& coded);
  void drop_before(std::size_t number);

  Rational time_base_;
  double seconds_;
  PictureStream pictures_;
  StreamHeaders headers_;
  std::optional<StreamHeaders> entry_headers_;
  std::deque<Packet> held_;
  std::size_t held_bytes_ = 0;
  std::size_t dropped_ = 0;
  bool arrived_ = false;

  // A raw stream's frames get their times by being counted.
  Timeline clock_;
  bool is_timed_ = false;
  std::int64_t counted_pts_ = no_timestamp;  // Of the entry.
  bool in_entrys_group_ = false;
};

}  // namespace cuvio::detail
