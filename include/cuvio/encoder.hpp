#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cuvio/backend.hpp"
#include "cuvio/frame.hpp"
#include "cuvio/packet.hpp"
#include "cuvio/track.hpp"

namespace cuvio {

/// NVENC has the first three. libavcodec's other encoders are chosen by name.
enum class Codec { h264, hevc, av1, vp9 };

/// FFmpeg's name for it, as in Track::codec.
CUVIO_API std::string to_string(Codec codec);

/// Takes the usual names in either case: "H264", "h.265", "avc". The error for another lists the known ones.
CUVIO_API Codec parse_codec(const std::string& name);

enum class Tuning {
  quality,
  low_latency,        ///< One packet out for each frame in: no B-frames and no lookahead.
  ultra_low_latency,  ///< The same, with NVENC's rate control held tighter from frame to frame.
};

/// How bits and time are spent. The fields mean about the same on every back end; unset ones are left to
/// the preset. Set at most one of `quality`, `qp`, `bitrate` and `lossless`: with none, `quality` is 23.
struct Compression {
  /// From "p1", the fastest, to "p7", the best; or one of x264's names, such as "veryfast". Empty means "p4".
  std::string preset = {};
  Tuning tuning = Tuning::quality;

  std::optional<double> quality = {};  ///< Constant quality on x264's CRF scale: 1, the best, to 51.
  std::optional<int> qp = {};          ///< A constant quantiser on H.264's scale: 0 to 51.
  std::int64_t bitrate = 0;            ///< The average, in bits per second.
  bool lossless = false;

  bool constant_bitrate = false;  ///< Holds `bitrate` throughout (CBR), not on average (VBR).
  std::int64_t max_bitrate = 0;   ///< A cap on `quality` or on a variable `bitrate`.
  std::int64_t buffer_bits = 0;   ///< Over which the rate is held. 0 means 2 s, or 1 frame for low latency.

  std::optional<int> gop = {};  ///< The most frames from one key frame to the next.
  bool scene_cuts = true;       ///< Without, key frames come only by `gop` and on request.
  std::optional<int> b_frames = {};
  std::optional<int> lookahead = {};  ///< In frames.
  std::optional<bool> adaptive_quantization = {};

  /// For a libavcodec encoder, as on ffmpeg's command line: {"x264-params", "ref=1"}. They win over the other
  /// fields, and make Backend::automatic choose software. An unknown one is an error.
  std::map<std::string, std::string> libavcodec_options = {};

  /// Codes this many closed GOPs side by side, each in a session of its own; 0 means one for each NVENC
  /// engine. The driver's limit on sessions and the memory for the frames that wait may allow fewer. It turns
  /// `scene_cuts` off, and does not go with low latency or a constant bitrate.
  std::optional<int> parallel_gops = {};

  /// Whether NVENC splits each frame of HEVC or AV1 among its engines. If unset, the driver decides.
  /// Other back ends ignore it.
  std::optional<bool> split_frame = {};
};

struct EncoderOptions {
  std::optional<Context> context = {};  ///< Context::automatic() if unset.
  std::optional<Codec> codec = {};      ///< If unset, that of `encoder`, else H.264.
  Backend backend = Backend::automatic;

  /// A back end: "nvenc", "cuda" or "software". "auto" takes the first of those that can do the job, and
  /// "gpu" the first of the two on the GPU. Or one of libavcodec's encoders: "libx264", "ffv1". Its CUDA
  /// encoders, such as "h264_nvenc", get the frames where they lie. If it is empty, `backend` chooses.
  std::string encoder = {};

  Compression compression = {};

  /// Of the packets. If unset it is one frame, which is too coarse for a variable frame rate.
  Rational time_base = {};

  /// Puts the codec's headers before each key frame, for raw streams and MPEG-TS: see
  /// Muxer::wants_extradata().
  bool repeat_headers = false;

  /// A stop, requested from any thread, cancels the encoder: send() and flush() throw ErrorCode::cancelled,
  /// and the packets that were finished can still be received. A call that is inside libavcodec or NVENC
  /// at that moment first finishes its frame.
  std::stop_token stop = {};

  /// Codes the alpha of RGBA frames also where the codec is YUV, if `encoder` names one that can:
  /// "libvpx-vp9", "prores_ks".
  bool keep_alpha = false;
};

/// Turns frames into one video track's packets, with NVENC, with the library's own H.264 encoder in CUDA
/// kernels, or with libavcodec. One thread at a time.
class CUVIO_API Encoder {
 public:
  /// The video's format gives the chroma subsampling and the bit depth to code; RGB is coded as 4:2:0.
  /// An unknown frame rate counts as 25.
  /// Throws ErrorCode::unsupported, naming the option and the limit, if no allowed back end can do it.
  explicit Encoder(const VideoDescription& video, const EncoderOptions& options = {});
  ~Encoder();
  Encoder(Encoder&& other) noexcept;
  Encoder& operator=(Encoder&& other) noexcept;

  /// Takes the next frame in display order. It must have the encoder's size; its pixel format is converted
  /// if need be. One with no timestamp follows the last, and so does one whose timestamp is not later.
  ///
  /// The encoder may keep the frame and read it where it lies: do not write to its pixels again. A pool
  /// sees to that, and Frame::wrap()'s `release` tells when the application's memory is free.
  void send(const Frame& frame);

  /// Ends the video: every packet held back becomes receivable. No frame may follow.
  void flush();

  /// One step of flush(), which waits for some packets only. Call it until it returns false.
  bool flush_some();

  /// Makes the packets of all frames so far receivable, and lets the video go on. If the back end held frames
  /// back, it starts afresh with a key frame; at low latency it holds none.
  void drain();

  /// The next finished packet in decoding order, if there is one. It never waits. A back end that works in
  /// the background may finish packets between calls; this throws if that work has failed.
  std::optional<Packet> receive();

  /// Makes the next frame that is sent a key frame, at which decoding can start.
  void request_key_frame();

  /// Changes Compression::bitrate from the next frame on; the cap and the buffer keep their proportion to it.
  /// Throws ErrorCode::unsupported if the encoder cannot: NVENC, "cuda" and libx264 can.
  void set_bitrate(std::int64_t bits_per_second);

  /// What a Muxer or a Decoder needs to know of the packets.
  const Track& track() const noexcept;

  /// The pixel format that send() takes with no conversion.
  PixelFormat input_format() const noexcept;

  const Context& context() const noexcept;
  BackendInfo backend() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// What an encoder on a GPU can do with one codec.
struct EncoderCapability {
  Codec codec = Codec::h264;
  int min_width = 0;
  int min_height = 0;
  int max_width = 0;
  int max_height = 0;
  int max_b_frames = 0;
  bool ten_bit = false;
  bool yuv444 = false;
  bool lossless = false;
  bool lookahead = false;
  bool bitrate_change = false;
  bool yuv422 = false;
};

struct EncoderCapabilities {
  int engines = 0;  ///< 0 if NVENC cannot be used.
  std::vector<EncoderCapability> codecs = {};
  std::string unavailable_reason = {};  ///< Why there are no codecs.
};

/// Asks the context's NVENC, through a session that is open for a moment.
CUVIO_API EncoderCapabilities encoder_capabilities(const Context& context);

/// The same for the encoder "cuda", whose kernels it loads. That has no engines, and takes its largest size
/// upright too.
CUVIO_API EncoderCapabilities cuda_encoder_capabilities(const Context& context);

}  // namespace cuvio
