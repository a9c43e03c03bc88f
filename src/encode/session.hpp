#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "encode/settings.hpp"

namespace cuvio::detail {

using PacketQueue = std::deque<Packet>;

/// One back end of Encoder, which calls it from one thread at a time.
///
/// It appends its packets in decoding order, with their bytes, `key_frame`, and as `pts` the number of the
/// frame that each shows, counted from 0 in the order of send(). Encoder gives them their times.
///
/// Any thread may cancel it through EncodeSettings::stop. A call that waits should then throw
/// ErrorCode::cancelled as soon as it can. After that it is only polled and destroyed.
class EncodeSession {
 public:
  EncodeSession() = default;
  virtual ~EncodeSession() = default;
  EncodeSession(const EncodeSession&) = delete;
  EncodeSession& operator=(const EncodeSession&) = delete;

  virtual const Track& track() const noexcept = 0;
  virtual BackendInfo backend() const = 0;
  virtual PixelFormat input_format() const noexcept = 0;

  /// Whether it reads host memory. If not, it gets frames on the context's device only.
  virtual bool takes_host_frames() const noexcept = 0;

  /// By how many frames decoding runs ahead of display: packet n shows frame n minus this, or a later one.
  /// It is asked once the first packet is out, and holds for the whole video.
  virtual int reorder_delay() const noexcept = 0;

  /// How many sessions like this one the hardware works on at the same time.
  virtual int engines() const noexcept { return 1; }

  /// The frame has the input format, and a timestamp later than the last in the settings' time base.
  /// Its `key_frame` asks for one. This may wait for room, and at low latency it waits for the packet.
  virtual void send(const Frame& frame, PacketQueue& packets) = 0;

  /// Hands out the packets that have been finished since the last call of any member. It never waits.
  virtual void poll(PacketQueue& /*packets*/) {}

  /// Ends the video, and waits for some of the packets held back. True while there may be more.
  virtual bool flush_some(PacketQueue& packets) = 0;

  /// From the next frame on. Throws ErrorCode::unsupported, with nothing changed, if it cannot.
  virtual void set_rates(const Rates& rates, PacketQueue& packets) = 0;
};

using SessionOpener = std::function<std::unique_ptr<EncodeSession>(const EncodeSettings&)>;

/// Throws, with the reason, if the context's NVENC cannot do the job.
std::unique_ptr<EncodeSession> open_nvenc(const EncodeSettings& settings, Codec codec);

/// The library's own H.264 encoder. Throws, with the reason, for what it cannot code.
std::unique_ptr<EncodeSession> open_cuda(const EncodeSettings& settings, Codec codec);

/// The first of libavcodec's software encoders for the codec that can do the job.
std::unique_ptr<EncodeSession> open_libavcodec(const EncodeSettings& settings, Codec codec);

/// libavcodec's encoder of that name.
std::unique_ptr<EncodeSession> open_named(const EncodeSettings& settings, const std::string& encoder);

}  // namespace cuvio::detail
