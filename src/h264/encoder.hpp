#pragma once

#include <deque>

#include "cuvio/packet.hpp"
#include "h264/group_coder.hpp"
#include "h264/lookahead.hpp"
#include "h264/rate_control.hpp"

namespace cuvio::detail::h264 {

/// The H.264 encoder. It has no thread: its calls launch kernels, and wait only when it is full.
///
/// Its context must be current in each call. Packets come in decoding order, with a frame's number as `pts`.
class Encoder {
 public:
  using Packets = std::deque<Packet>;

  Encoder(const Context& context, Configuration configuration);

  ByteVector headers() const { return parameter_sets(configuration_); }
  int reorder_delay() const { return h264::reorder_delay(configuration_.parameters); }

  /// Takes an NV12 frame that is shown `seconds` after the one before. Its `key_frame` asks for one.
  void send(const Frame& frame, double seconds, Packets& packets);

  /// Takes the packets that are finished.
  void poll(Packets& packets);

  /// Ends the video, and waits for one group. True while there are more.
  bool flush_some(Packets& packets);

  void set_rates(const Rates& rates) { rates_ = rates; }

 private:
  struct Flight {
    References before;
    GroupCoder coder;
  };

  void launch_ready(bool end, Packets& packets);
  void land_oldest(Packets& packets);
  bool make_room();

  Configuration configuration_;
  Common common_;
  Rates rates_;
  std::size_t most_flights_;
  BufferPool pool_;
  // These own memory that kernels use, so the queues go first: they wait for their work.
  std::optional<Lookahead> lookahead_;
  References references_;
  std::vector<Buffer> scratch_;
  std::deque<Group> waiting_;  // To be coded again.
  std::deque<Flight> flights_;
  RateControl rate_control_;
  std::size_t launched_ = 0;
  Queue analysis_;
  Queue anchors_;
  std::deque<Queue> sides_;  // One for each group in flight.
};

}  // namespace cuvio::detail::h264
