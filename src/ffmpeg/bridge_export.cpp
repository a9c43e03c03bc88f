// Frames on their way to FFmpeg.

#include <algorithm>
#include <mutex>
#include <set>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "ffmpeg/appearance.hpp"
#include "ffmpeg/bridge.hpp"
#include "ffmpeg/pixel_formats.hpp"
#include "ffmpeg/user_data.hpp"
#include "frame/copy.hpp"
#include "frame/frame_buffer.hpp"

namespace cuvio {

std::vector<AVPixelFormat> detail::av_views_of(PixelFormat format) {
  std::vector<AVPixelFormat> views{to_av(format)};
  const bool high_bits = format.sample == Sample::u10_msb || format.sample == Sample::u12_msb;
  if (high_bits) views.push_back(to_av({format.layout, Sample::u16}));
  if (format == formats::rgba) views.push_back(AV_PIX_FMT_RGB0);
  if (format == formats::bgra) views.push_back(AV_PIX_FMT_BGR0);
  std::erase(views, AV_PIX_FMT_NONE);
  return views;
}

namespace ffmpeg {
namespace {

using detail::allocated;
using detail::check_av;
using detail::fail;
using detail::FrameBuffer;

/// What an exported AVFrame holds. The access closes first, while the device still has its stream.
struct Loan {
  BufferPtr frames;
  FrameAccess pixels;
};

/// An AVFrame over the loan's pixels.
FramePtr lend(const Frame& frame, std::unique_ptr<Loan> loan) {
  FramePtr lent = detail::make_av_frame();
  for (int index = 0; index < plane_count(frame.format()); ++index) {
    const Plane plane = loan->pixels.plane(index);
    const int place = detail::av_plane(frame.format(), index);
    lent->data[place] = plane.data;
    lent->linesize[place] = static_cast<int>(plane.pitch);
  }
  if (loan->frames) lent->hw_frames_ctx = detail::share(*loan->frames).release();
  lent->width = frame.width();
  lent->height = frame.height();

  // Read-only, so that a filter that works in place takes a copy: other Frames may share the pixels.
  const Plane first = loan->pixels.plane(0);
  const auto give_back = [](void* held, std::uint8_t*) { delete static_cast<Loan*>(held); };
  lent->buf[0] = allocated(av_buffer_create(first.data, first.pitch * first.height, give_back, loan.get(),
                                            AV_BUFFER_FLAG_READONLY));
  static_cast<void>(loan.release());
  return lent;
}

/// The exporter's state. It lives in the frames context, which an encoder holds until it has closed.
class Exports {
 public:
  Exports(Context context, const detail::FrameShape& shape, Consumer consumer)
      : context_(std::move(context)), shape_(shape), consumer_(consumer) {}

  const Context& context() const noexcept { return context_; }
  const detail::FrameShape& shape() const noexcept { return shape_; }

  /// Whether the consumer may read the buffer where it lies. `rows` is the frames context's height.
  bool admit(const FrameBuffer& buffer, int rows) {
    if (buffer.memory() != Memory::device || !fits_textures(buffer)) return false;
    if (consumer_ == Consumer::filters) return true;
    return !buffer.is_wrapped() && has_nvenc_layout(buffer, rows) && keep(buffer.owner());
  }

 private:
  static bool fits_textures(const FrameBuffer& buffer) {
    return std::all_of(buffer.planes().begin(), buffer.planes().end(), [](const Plane& plane) {
      return reinterpret_cast<std::uintptr_t>(plane.data) % 512 == 0 && plane.pitch % 32 == 0;
    });
  }

  /// libavcodec gives NVENC the first plane and the frames context's height, and no more.
  bool has_nvenc_layout(const FrameBuffer& buffer, int rows) const {
    const Plane& first = buffer.planes()[0];
    for (int index = 1; index < plane_count(shape_.format); ++index) {
      const Plane& plane = buffer.planes()[index];
      const std::size_t offset = first.pitch * rows * detail::av_plane(shape_.format, index);
      if (plane.pitch != first.pitch || plane.data != first.data + offset) return false;
    }
    return true;
  }

  /// The limit covers any pool, whose allocations hold many frames each, and bounds what is kept of frames
  /// that were allocated one by one.
  bool keep(const std::shared_ptr<void>& allocation) {
    constexpr std::size_t most_allocations = 64;
    const std::lock_guard lock(mutex_);
    if (kept_.size() < most_allocations) kept_.insert(allocation);
    return kept_.contains(allocation);
  }

  Context context_;
  detail::FrameShape shape_;
  Consumer consumer_;
  std::mutex mutex_;
  std::set<std::shared_ptr<void>> kept_;
};

AVPixelFormat cuda_view_of(PixelFormat format, AVBufferRef& device) {
  const Ptr<AVHWFramesConstraints, av_hwframe_constraints_free> constraints(
      allocated(av_hwdevice_get_hwframe_constraints(&device, nullptr)));
  for (const AVPixelFormat view : detail::av_views_of(format)) {
    for (const AVPixelFormat* valid = constraints->valid_sw_formats; *valid != AV_PIX_FMT_NONE; ++valid) {
      if (*valid == view) return view;
    }
  }
  fail(ErrorCode::unsupported, "this FFmpeg has no CUDA frames for {}; convert to nv12, p010 or bgra first",
       to_string(format));
}

/// A copy of the frame in the frames context's own pool, queued on `stream`.
FramePtr copy_to_pool(const Frame& frame, AVBufferRef& frames, const Context& context, CUstream stream) {
  FramePtr pooled = detail::make_av_frame();
  {
    const ContextGuard alive(context);  // FFmpeg would call a lost context, and report a lack of memory.
    check_av(av_hwframe_get_buffer(&frames, pooled.get(), 0), "allocate a CUDA frame for FFmpeg");
  }
  pooled->width = frame.width();
  pooled->height = frame.height();

  detail::Planes planes = FrameBuffer::of(frame)->planes();
  for (int index = 0; index < plane_count(frame.format()); ++index) {
    const int place = detail::av_plane(frame.format(), index);
    planes[index].data = pooled->data[place];
    planes[index].pitch = pooled->linesize[place];
  }
  detail::copy_to_device(frame, context, planes, stream);
  return pooled;
}

}  // namespace

FrameExporter::FrameExporter(const AVBufferRef& device, PixelFormat format, int width, int height,
                             Consumer consumer) {
  const detail::FrameShape shape{format, width, height};
  detail::validate(shape);
  auto exports = std::make_unique<Exports>(context_of(device), shape, consumer);
  const BufferPtr shared_device = detail::share(device);
  frames_.reset(allocated(av_hwframe_ctx_alloc(shared_device.get())));

  AVHWFramesContext& frames = detail::frames_context_of(*frames_);
  frames.user_opaque = exports.release();
  frames.free = [](AVHWFramesContext* freed) { delete static_cast<Exports*>(freed->user_opaque); };
  frames.format = AV_PIX_FMT_CUDA;
  frames.sw_format = cuda_view_of(format, *shared_device);
  // Even, as the rows of cuvio's own frames are.
  frames.width = detail::round_up(width, 2);
  frames.height = detail::round_up(height, 2);
  check_av(av_hwframe_ctx_init(frames_.get()), "start FFmpeg's CUDA frames context");
}

FramePtr FrameExporter::to_av(const Frame& frame) const {
  if (!frames_) fail(ErrorCode::invalid_argument, "the exporter has been moved from");
  const AVHWFramesContext& frames = detail::frames_context_of(*frames_);
  Exports& exports = *static_cast<Exports*>(frames.user_opaque);
  const detail::FrameShape& shape = exports.shape();
  if (detail::FrameShape{frame.format(), frame.width(), frame.height()} != shape) {
    fail(ErrorCode::invalid_argument, "cannot export a {}x{} {} frame as {}x{} {}; make another exporter",
         frame.width(), frame.height(), to_string(frame.format()), shape.width, shape.height,
         to_string(shape.format));
  }
  if (frame.context().is_gpu()) detail::require_same_context(frame.context(), exports.context(), "the frame");

  CUstream stream = stream_of(*frames.device_ref);
  FramePtr exported =
      exports.admit(*FrameBuffer::of(frame), frames.height)
          ? lend(frame, std::make_unique<Loan>(Loan{detail::share(*frames_), frame.access(stream)}))
          : copy_to_pool(frame, *frames_, exports.context(), stream);
  exported->format = AV_PIX_FMT_CUDA;
  detail::describe(*exported, frame);
  detail::copy_messages(frame, *exported);
  return exported;
}

FramePtr to_av(const Frame& frame) {
  const std::vector<AVPixelFormat> views = detail::av_views_of(frame.format());
  if (views.empty()) {
    fail(ErrorCode::unsupported, "FFmpeg has no format like {}; convert the frame first",
         to_string(frame.format()));
  }
  FramePtr exported = lend(frame, std::make_unique<Loan>(Loan{nullptr, frame.to_host().access()}));
  exported->format = views.front();
  detail::describe(*exported, frame);
  detail::copy_messages(frame, *exported);
  return exported;
}

}  // namespace ffmpeg
}  // namespace cuvio
