#pragma once

#include <functional>
#include <memory>
#include <string>

#include "bitstream/stream_headers.hpp"
#include "cuvio/decoder.hpp"

namespace cuvio::detail {

/// Takes a session's frames, in display order.
using FrameSink = std::function<void(Frame)>;

/// What a Decoder's sessions are made from. The decoder keeps all of it alive, and `headers` up to date.
struct SessionSetup {
  const Track& track;
  const DecoderOptions& options;
  const StreamHeaders& headers;
  const FramePool& pool;
  FrameSink sink;
};

/// One way to decode. Frames carry their packet's timing and what the bitstream says of their appearance.
class DecodeSession {
 public:
  virtual ~DecodeSession() = default;

  virtual void send(const Packet& packet) = 0;
  virtual void flush() = 0;

  virtual std::string name() const = 0;
  virtual int engines() const = 0;
};

/// Throws ErrorCode::unsupported or ErrorCode::unavailable where NVDEC cannot do the job: here, or in
/// send() or flush(), once it has handed out every frame of the packets before that one.
std::unique_ptr<DecodeSession> open_nvdec(SessionSetup setup);

std::unique_ptr<DecodeSession> open_software(SessionSetup setup);

/// What a frame inherits from its packet.
struct PacketLabel {
  FrameProperties properties;
  bool discard = false;

  static PacketLabel of(const Packet& packet, const StreamHeaders& headers) {
    PacketLabel label{{.pts = packet.pts,
                       .duration = packet.duration,
                       .time_base = packet.time_base,
                       .appearance = {.hdr = headers.hdr()},
                       .key_frame = packet.key_frame,
                       .damaged = packet.damaged},
                      packet.discard};
    headers.read_messages(packet, label.properties);
    return label;
  }

  /// HDR metadata comes from the headers on both back ends, since NVDEC's parser does not report it.
  FrameProperties with(Appearance decoded) const {
    FrameProperties result = properties;
    decoded.hdr = properties.appearance.hdr;
    result.appearance = decoded;
    return result;
  }
};

}  // namespace cuvio::detail
