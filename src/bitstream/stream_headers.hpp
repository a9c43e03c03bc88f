#pragma once

#include <map>
#include <utility>

#include "bitstream/units.hpp"
#include "cuvio/frame.hpp"
#include "cuvio/packet.hpp"
#include "cuvio/track.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// What a decoder has to have seen before it can start in the middle of a stream: the latest parameter sets
/// or sequence header, and the latest HDR metadata. A copy is a snapshot.
class StreamHeaders {
 public:
  explicit StreamHeaders(const Track& track);

  /// Takes in the packet's new extradata, which applies to all of it. Returns whether there is any.
  bool observe_extradata(const Packet& packet);

  /// Takes in the headers among the packet's bytes. Returns whether any differs from what was known.
  bool observe(const Packet& packet);

  /// The packet with the known headers in front, in the stream's own framing.
  Packet in_front_of(const Packet& packet) const;

  /// The packet as NVDEC's parser takes it, with start codes. The result may point into `scratch`.
  ByteSpan with_start_codes(const Packet& packet, ByteVector& scratch) const;

  /// Adds the packet's captions and user data to the frame's.
  void read_messages(const Packet& packet, FrameProperties& frame) const;

  /// From the bitstream alone.
  const HdrMetadata& hdr() const noexcept { return hdr_; }

 private:
  /// A kind, in the order in which kinds have to be sent, and an id within it.
  using Key = std::pair<int, int>;

  void read_extradata(ByteSpan extradata);
  void read_data(ByteSpan data);
  void read_nal_unit(ByteSpan unit);
  void read_obus(ByteSpan data);
  void read_sequence_header(ByteSpan data);
  void keep(Key key, ByteSpan unit);

  bool has_nal_units() const { return codec_ == AV_CODEC_ID_H264 || codec_ == AV_CODEC_ID_HEVC; }
  NalCodec nal_codec() const { return codec_ == AV_CODEC_ID_H264 ? NalCodec::h264 : NalCodec::hevc; }

  AVCodecID codec_;
  Framing framing_;
  std::map<Key, ByteVector> units_;
  HdrMetadata hdr_;
  bool changed_ = false;
};

}  // namespace cuvio::detail
