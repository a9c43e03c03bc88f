#pragma once

#include <map>
#include <optional>

#include "bitstream/frame_messages.hpp"
#include "cuvio/track.hpp"

namespace cuvio::detail {

/// Puts each frame's captions and user data into its packet, whichever back end has coded that.
class MessageWriter {
 public:
  explicit MessageWriter(const Track& track);

  /// Takes them off the frame, so that no back end writes them too. Frames are numbered in display order.
  /// Warns once if the codec has no place for their captions.
  void take_from(std::int64_t number, FrameProperties& frame);

  void add_to(std::int64_t number, Packet& packet);

 private:
  std::string codec_name_;
  std::optional<NalCodec> codec_;
  Framing framing_;
  std::map<std::int64_t, ByteVector> waiting_;
  bool has_warned_ = false;
};

/// Throws ErrorCode::invalid_argument unless the frame's captions are whole triples.
void validate_captions(const FrameProperties& frame);

}  // namespace cuvio::detail
