#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "cuvio/stream.hpp"
#include "driver/cuda.hpp"
#include "ffmpeg/bridge.hpp"

extern "C" {
#include <libavutil/hwcontext_cuda.h>
}

namespace cuvio::ffmpeg {
namespace {

using detail::fail;

AVHWDeviceContext& device_of(const AVBufferRef& buffer) {
  auto& device = *reinterpret_cast<AVHWDeviceContext*>(buffer.data);
  if (device.av_class == nullptr || std::string_view(device.av_class->class_name) != "AVHWDeviceContext") {
    fail(ErrorCode::invalid_argument,
         "the buffer is not an AVHWDeviceContext; of a frames context, pass its device_ref");
  }
  if (device.type != AV_HWDEVICE_TYPE_CUDA) {
    fail(ErrorCode::unsupported,
         "the FFmpeg device is of type {}, not cuda; map or transfer its frames first",
         av_hwdevice_get_type_name(device.type));
  }
  return device;
}

AVCUDADeviceContext& cuda_part(const AVHWDeviceContext& device) {
  return *static_cast<AVCUDADeviceContext*>(device.hwctx);
}

// FFmpeg calls it after the device's last frame has gone, and also if the device never started.
void free_stream(AVHWDeviceContext* device) { delete static_cast<Stream*>(device->user_opaque); }

}  // namespace

BufferPtr make_device(const Context& context) {
  if (!context.is_gpu()) {
    fail(ErrorCode::unavailable, "FFmpeg's CUDA device needs a GPU: {}", detail::why_no_gpu(context));
  }
  BufferPtr buffer(av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA));
  if (!buffer) {
    fail(ErrorCode::unsupported, "this FFmpeg was built without CUDA; use one configured with ffnvcodec");
  }
  AVHWDeviceContext& device = device_of(*buffer);
  auto* const stream = new Stream(context);
  device.user_opaque = stream;
  device.free = free_stream;
  cuda_part(device).cuda_ctx = context.handle();
  cuda_part(device).stream = *stream;
  detail::check_av(av_hwdevice_ctx_init(buffer.get()), "start FFmpeg's CUDA device");
  return buffer;
}

Context context_of(const AVBufferRef& device) {
  const AVHWDeviceContext& described = device_of(device);
  if (described.free == free_stream) return static_cast<const Stream*>(described.user_opaque)->context();
  return Context::adopt(cuda_part(described).cuda_ctx, detail::share(device));
}

CUstream stream_of(const AVBufferRef& device) { return cuda_part(device_of(device)).stream; }

}  // namespace cuvio::ffmpeg
