#pragma once

// The bridge to an application's own FFmpeg code, which must use the libraries that cuvio was built with.
// Pixels and packets cross it by reference, and either side may be released first.

extern "C" {
#include <libavcodec/codec_par.h>
#include <libavcodec/packet.h>
#include <libavutil/frame.h>
#include <libavutil/hwcontext.h>
}

#include <memory>

#include "cuvio/frame.hpp"
#include "cuvio/packet.hpp"
#include "cuvio/track.hpp"

namespace cuvio::ffmpeg {

template <class T, void (*Free)(T**)>
struct Deleter {
  void operator()(T* object) const noexcept { Free(&object); }
};

/// Owns a libav object whose free function takes the pointer's address.
template <class T, void (*Free)(T**)>
using Ptr = std::unique_ptr<T, Deleter<T, Free>>;

using BufferPtr = Ptr<AVBufferRef, av_buffer_unref>;
using FramePtr = Ptr<AVFrame, av_frame_free>;
using PacketPtr = Ptr<AVPacket, av_packet_free>;
using ParametersPtr = Ptr<AVCodecParameters, avcodec_parameters_free>;

/// A CUDA AVHWDeviceContext on `context`, whatever that context's flags, with a stream of its own.
/// It keeps the context alive. Throws ErrorCode::unsupported if FFmpeg was built without CUDA.
CUVIO_API BufferPtr make_device(const Context& context);

/// The context of any CUDA AVHWDeviceContext. It keeps the device alive where the device owns the context.
CUVIO_API Context context_of(const AVBufferRef& device);

/// The stream on which FFmpeg queues its work for a CUDA AVHWDeviceContext.
CUVIO_API CUstream stream_of(const AVBufferRef& device);

/// Who reads the frames of a FrameExporter.
enum class Consumer {
  /// CUDA filters that make new frames, and av_hwframe_transfer_data(). They take any frame whose planes
  /// start at multiples of 512 bytes and have pitches in multiples of 32, as all of cuvio's do.
  filters,

  /// The *_nvenc encoders, also behind filters that may pass a frame on. They assume FFmpeg's own layout
  /// and remember addresses, so the frames context keeps the memory that they have seen from being freed.
  /// Wrapped memory and yuv420p, which FFmpeg lays out with V first, reach them as a copy.
  encoder,
};

/// Hands frames of one size and format to FFmpeg as AV_PIX_FMT_CUDA frames. Safe from any thread.
class CUVIO_API FrameExporter {
 public:
  /// `device` is any CUDA AVHWDeviceContext. Throws ErrorCode::unsupported if this FFmpeg has no CUDA
  /// frames that could hold the format.
  FrameExporter(const AVBufferRef& device, PixelFormat format, int width, int height, Consumer consumer);

  /// The AVHWFramesContext, for AVCodecContext::hw_frames_ctx or a buffer source: av_buffer_ref() it.
  AVBufferRef* frames_context() const noexcept { return frames_.get(); }

  /// A read-only AVFrame over the frame's pixels, with its properties. The device's stream is made to wait
  /// for the pixels, and once the AVFrame is freed, later accesses and reuse wait for that stream.
  /// A host frame, or one that the consumer cannot read where it lies, is copied on that stream.
  FramePtr to_av(const Frame& frame) const;

 private:
  BufferPtr frames_;
};

/// A read-only AVFrame in host memory, with the frame's properties. It shares a host frame's pixels, after
/// sleeping until they are complete; a device frame is downloaded.
CUVIO_API FramePtr to_av(const Frame& frame);

/// A frame over the pixels of a CUDA or host AVFrame, cropped as that says. Accesses wait for the work
/// queued so far on the AVFrame's device's stream. Write to it only if av_frame_is_writable() was true.
/// Host pixels in a format that cuvio lacks, or stored bottom-up, are converted as a Decoder would.
/// `time_base` is that of the timestamps; the default takes AVFrame::time_base, which is often unset.
CUVIO_API Frame from_av(const AVFrame& frame, Rational time_base = {});

/// Both share the bytes, and side data travels along. The default `time_base` is AVPacket::time_base.
CUVIO_API PacketPtr to_av(const Packet& packet);
CUVIO_API Packet from_av(const AVPacket& packet, Rational time_base = {});

/// Before FFmpeg 6.1, AVCodecParameters has no room for orientation, HDR metadata and the frame rate.
CUVIO_API ParametersPtr to_av(const Track& track);
CUVIO_API Track from_av(const AVCodecParameters& parameters, Rational time_base);

}  // namespace cuvio::ffmpeg
