#pragma once

#include <deque>
#include <memory>

#include "bitstream/picture_scanner.hpp"
#include "bitstream/stream_headers.hpp"

namespace cuvio::detail {

/// Interlaced H.264 may have a packet for each field, and a frame inherits only from the first. This keeps
/// the captions and user data of the second for it.
class SecondFields {
 public:
  explicit SecondFields(const Track& track);

  /// Takes each packet before it is decoded.
  void observe(const Packet& packet, const StreamHeaders& headers);

  void add_to(FrameProperties& frame);

 private:
  std::unique_ptr<PictureScanner> scanner_;
  std::int64_t last_pts_ = no_timestamp;
  std::deque<FrameProperties> waiting_;  // With the timestamps of their frames.
};

}  // namespace cuvio::detail
