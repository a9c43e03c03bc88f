#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cuvio/backend.hpp"
#include "cuvio/frame.hpp"
#include "cuvio/frame_pool.hpp"
#include "cuvio/packet.hpp"
#include "cuvio/track.hpp"

namespace cuvio {

struct DecoderOptions {
  std::optional<Context> context = {};  ///< Context::automatic() if unset.
  Backend backend = Backend::automatic;

  /// Hands each frame out as soon as the stream allows. By default a few are kept in flight, for speed.
  bool low_latency = false;

  int threads = 0;  ///< For libavcodec; 0 means one per core.

  /// Where its frames come from, if not from a pool of its own. The pool's context is then the decoder's.
  std::optional<FramePool> pool = {};

  /// Delivers YUV video that has an alpha channel, such as WebM's or ProRes 4444, as RGBA. That takes
  /// software, so Backend::hardware leaves the alpha out.
  bool keep_alpha = false;
};

/// Turns one video track's packets into frames, in display order, on one NVDEC engine or with libavcodec.
///
/// Both deliver the same formats on the context: nv12, p010 or p012 for 4:2:0, and their like for 4:2:2
/// (Layout::nv16), 4:4:4, grey and RGB. A frame has its packet's timestamp, which may be no_timestamp.
/// A damaged packet is not an error: it gives a frame marked as damaged, or none. One thread at a time.
class CUVIO_API Decoder {
 public:
  explicit Decoder(const Track& track, const DecoderOptions& options = {});
  ~Decoder();
  Decoder(Decoder&& other) noexcept;
  Decoder& operator=(Decoder&& other) noexcept;

  /// Takes the next packet in decoding order. Finished frames queue up until they are received.
  void send(const Packet& packet);

  /// Ends the run of packets: every frame held back becomes receivable. The next packet, if any, starts
  /// afresh and should be a key frame, so this is also the way to seek.
  void flush();

  /// The next finished frame, if there is one. It never waits.
  std::optional<Frame> receive();

  const Context& context() const noexcept;

  /// It turns to software, with a notice in the log, if NVDEC refuses the stream later on.
  BackendInfo backend() const;

  /// How many such decoders the hardware runs side by side: the number of NVDEC engines, or 1 in software.
  int engines() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// What a GPU's NVDEC can do with one codec.
struct DecoderCapability {
  std::string codec = {};  ///< As in Track::codec.
  int min_width = 0;
  int min_height = 0;
  int max_width = 0;
  int max_height = 0;
  std::vector<PixelFormat> formats = {};  ///< One for each chroma subsampling and bit depth.
};

struct DecoderCapabilities {
  int engines = 0;  ///< 0 if NVDEC cannot be used.
  std::vector<DecoderCapability> codecs = {};
  std::string unavailable_reason = {};  ///< Why there are no codecs.
};

/// The first call for a context takes half a second, as the driver is asked about each codec and format.
CUVIO_API DecoderCapabilities decoder_capabilities(const Context& context);

/// DecoderCapabilities::engines alone, which takes one question.
CUVIO_API int decoder_engines(const Context& context);

}  // namespace cuvio
