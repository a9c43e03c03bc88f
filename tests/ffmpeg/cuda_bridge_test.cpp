#include "ffmpeg/cuda_bridge.hpp"

#include <algorithm>

#include "cuvio/frame_pool.hpp"
#include "ffmpeg/bridge.hpp"
#include "frame/frame_buffer.hpp"

namespace cuvio::test {
namespace {

using namespace cuvio::ffmpeg;
using detail::check_av;

FrameExporter exporter_for(const Frame& frame, const AVBufferRef& device, Consumer consumer) {
  return {device, frame.format(), frame.width(), frame.height(), consumer};
}

Frame noise_in(const Context& context, PixelFormat format, int width, int height) {
  std::size_t bytes = 0;
  for (int index = 0; index < plane_count(format); ++index) {
    const PlaneShape shape = plane_shape(format, width, height, index);
    bytes += shape.row_bytes * shape.height;
  }
  return frame_from(context, format, width, height, random_bytes(bytes, 1));
}

/// The pixels, as FFmpeg itself reads them on its stream.
Bytes downloaded_by_ffmpeg(const AVFrame& frame) {
  const FramePtr host = detail::make_av_frame();
  check_av(av_hwframe_transfer_data(host.get(), &frame, 0), "download");
  return bytes_of(from_av(*host));
}

/// A frame of FFmpeg's own pool, whose upload is queued and may not have happened yet.
FramePtr uploaded_by_ffmpeg(const Frame& host, const AVBufferRef& device) {
  const FrameExporter pool = exporter_for(host, device, Consumer::filters);
  FramePtr frame = detail::make_av_frame();
  check_av(av_hwframe_get_buffer(pool.frames_context(), frame.get(), 0), "allocate");
  keep_busy(context_of(device), stream_of(device), a_while);
  check_av(av_hwframe_transfer_data(frame.get(), to_av(host).get(), 0), "upload");
  return frame;
}

BufferPtr device_made_by_ffmpeg(const char* primary) {
  detail::AvDictionary options;
  options.set("primary_ctx", primary);
  AVBufferRef* device = nullptr;
  av_hwdevice_ctx_create(&device, AV_HWDEVICE_TYPE_CUDA, nullptr, options.get(), 0);
  return BufferPtr(device);
}

std::uint8_t* address_of(const Frame& frame, int plane = 0) {
  return detail::FrameBuffer::of(frame)->planes()[plane].data;
}

TEST_P(CudaBridge, ADeviceIsMadeWhereFfmpegRefusesThePrimaryContextsFlags) {
  gpu().set_scheduling(Scheduling::yield);
  EXPECT_EQ(device_made_by_ffmpeg("1"), nullptr);
  const BufferPtr device = make_device(gpu());
  EXPECT_EQ(context_of(*device), gpu());
  const Frame host = noise(Context::cpu(), 1);
  EXPECT_EQ(downloaded_by_ffmpeg(*uploaded_by_ffmpeg(host, *device)), bytes_of(host));
  EXPECT_EQ(gpu().scheduling(), Scheduling::yield);
  gpu().set_scheduling(Scheduling::automatic);
}

TEST_P(CudaBridge, FfmpegsDeviceOnThePrimaryContextIsRecognised) {
  gpu().set_scheduling(Scheduling::block);
  const BufferPtr device = device_made_by_ffmpeg("1");
  gpu().set_scheduling(Scheduling::automatic);
  ASSERT_NE(device, nullptr);
  EXPECT_EQ(context_of(*device), gpu());
}

TEST_P(CudaBridge, AContextThatFfmpegCreatedLivesAsLongAsItsFrames) {
  BufferPtr device = device_made_by_ffmpeg("0");
  ASSERT_NE(device, nullptr);
  const Frame own = noise(context_of(*device), 1);
  EXPECT_FALSE(own.context().is_primary());
  const FrameExporter exporter = exporter_for(own, *make_device(gpu()), Consumer::filters);
  EXPECT_TRUE(throws(ErrorCode::wrong_context, "another context", [&] { exporter.to_av(own); }));
  EXPECT_EQ(from_av(*uploaded_by_ffmpeg(own.to_host(), *device)).context(), own.context());
  device.reset();
  EXPECT_EQ(bytes_of(own), bytes_of(noise(Context::cpu(), 1)));
}

TEST_P(CudaBridge, AFrameCrossesAndReturnsWithItsPointersAndProperties) {
  const BufferPtr device = make_device(gpu());
  for (const PixelFormat format :
       {formats::nv12, formats::p010, formats::yuv420p, formats::yuv444p, formats::bgra, formats::rgba}) {
    SCOPED_TRACE(to_string(format));
    Frame frame = noise_in(gpu(), format, 66, 50);
    frame.set_properties(unusual_properties());
    const FramePtr exported = exporter_for(frame, *device, Consumer::filters).to_av(frame);
    EXPECT_FALSE(av_frame_is_writable(exported.get()));
    const Frame returned = from_av(*exported);
    for (int plane = 0; plane < plane_count(format); ++plane) {
      EXPECT_EQ(exported->data[plane], address_of(frame, plane));
      EXPECT_EQ(address_of(returned, plane), address_of(frame, plane));
    }
    EXPECT_EQ(returned.format(), format);
    EXPECT_EQ(static_cast<const FrameProperties&>(returned), unusual_properties());
    EXPECT_EQ(bytes_of(returned), bytes_of(frame));
  }
}

TEST_P(CudaBridge, FfmpegsStreamWaitsForAnExportedFrameThatOutlivesAllElse) {
  const Frame wanted = noise(gpu(), 1);
  FramePtr exported;
  {
    Frame frame = FramePool(gpu()).acquire(wanted.format(), wanted.width(), wanted.height());
    const FrameExporter exporter = exporter_for(frame, *make_device(gpu()), Consumer::filters);
    copy_late(wanted, frame, Stream(gpu()));
    exported = exporter.to_av(frame);
  }
  EXPECT_EQ(downloaded_by_ffmpeg(*exported), bytes_of(wanted));
}

TEST_P(CudaBridge, AWriteWaitsForWhatFfmpegQueuedBeforeItLetGo) {
  const BufferPtr device = make_device(gpu());
  Frame frame = noise(gpu(), 1);
  const Frame later = noise(gpu(), 2);
  const FrameExporter exporter = exporter_for(frame, *device, Consumer::filters);
  const FramePtr read = detail::make_av_frame();
  check_av(av_hwframe_get_buffer(exporter.frames_context(), read.get(), 0), "allocate");
  keep_busy(gpu(), stream_of(*device), a_while);
  check_av(av_hwframe_transfer_data(read.get(), exporter.to_av(frame).get(), 0), "copy");
  copy(later, frame, Stream(gpu()));
  EXPECT_EQ(bytes_of(frame), bytes_of(later));
  EXPECT_EQ(downloaded_by_ffmpeg(*read), bytes_of(noise(Context::cpu(), 1)));
}

TEST_P(CudaBridge, AnImportedFrameWaitsForFfmpegAndOutlivesIt) {
  const Frame wanted = noise(gpu(), 1);
  Frame pinned = blank_like(wanted, gpu(), Memory::host);
  transfer(wanted, pinned);
  BufferPtr device = make_device(gpu());
  FramePtr theirs = uploaded_by_ffmpeg(pinned, *device);
  const Frame ours = from_av(*theirs, {1, 25});
  EXPECT_EQ(address_of(ours), theirs->data[0]);
  EXPECT_EQ(ours.time_base, (Rational{1, 25}));
  theirs.reset();
  device.reset();
  EXPECT_EQ(bytes_of(ours), bytes_of(wanted));
}

TEST_P(CudaBridge, AnImportedFrameIsCropped) {
  const Frame frame = noise(gpu(), 1);
  const FramePtr exported = exporter_for(frame, *make_device(gpu()), Consumer::filters).to_av(frame);
  exported->crop_left = 4;
  exported->crop_top = 2;
  exported->crop_bottom = 8;
  const Frame cropped = from_av(*exported);
  EXPECT_EQ(std::pair(cropped.width(), cropped.height()), std::pair(62, 40));
  EXPECT_EQ(address_of(cropped, 0), exported->data[0] + 2 * exported->linesize[0] + 4);
  EXPECT_EQ(address_of(cropped, 1), exported->data[1] + exported->linesize[1] + 4);

  // Textures cannot start there, so it goes back as a copy.
  const FramePtr again = exporter_for(cropped, *make_device(gpu()), Consumer::filters).to_av(cropped);
  EXPECT_NE(again->data[0], address_of(cropped));
  EXPECT_EQ(downloaded_by_ffmpeg(*again), bytes_of(cropped));
}

TEST_P(CudaBridge, AnEncoderFindsEveryPlaneFromTheFirst) {
  const BufferPtr device = make_device(gpu());
  for (const int height : {50, 51}) {
    for (const PixelFormat format : {formats::nv12, formats::p010, formats::yuv444p, formats::yuv420p}) {
      SCOPED_TRACE(to_string(format));
      const Frame frame = noise_in(gpu(), format, 66, height);
      const FramePtr exported = exporter_for(frame, *device, Consumer::encoder).to_av(frame);
      const bool v_first = format == formats::yuv420p;
      const int rows = detail::frames_context_of(*exported->hw_frames_ctx).height;
      EXPECT_EQ(exported->data[v_first ? 2 : 1], exported->data[0] + rows * exported->linesize[0]);
      EXPECT_EQ(exported->data[0] == address_of(frame), !v_first);
      EXPECT_EQ(bytes_of(from_av(*exported)), bytes_of(frame));
    }
  }
}

TEST_P(CudaBridge, MemoryThatAnEncoderHasSeenStaysAllocatedWithinALimit) {
  std::optional exporter = exporter_for(noise(gpu(), 1), *make_device(gpu()), Consumer::encoder);
  std::vector<std::weak_ptr<void>> shared;
  for (int count = 0; count < 70; ++count) {
    const Frame frame(gpu(), formats::nv12, 66, 50);
    if (exporter->to_av(frame)->data[0] != address_of(frame)) continue;
    shared.emplace_back(detail::FrameBuffer::of(frame)->owner());
  }
  const auto alive = [&] { return std::ranges::count(shared, false, &std::weak_ptr<void>::expired); };
  EXPECT_EQ(shared.size(), 64);
  EXPECT_EQ(alive(), 64);
  exporter.reset();
  EXPECT_EQ(alive(), 0);
}

TEST_P(CudaBridge, AnEncoderDoesNotDelayTheReleaseOfWrappedMemory) {
  const Frame memory = noise_in(gpu(), formats::bgra, 64, 16);
  const FrameExporter exporter = exporter_for(memory, *make_device(gpu()), Consumer::encoder);
  bool released = false;
  const FramePtr exported = exporter.to_av(Frame::wrap(gpu(), {.format = formats::bgra,
                                                               .width = 64,
                                                               .height = 16,
                                                               .planes = {memory.access().plane(0).data},
                                                               .release = [&] { released = true; }}));
  EXPECT_TRUE(released);
  EXPECT_EQ(bytes_of(from_av(*exported)), bytes_of(memory));
}

TEST_P(CudaBridge, HostFramesAreUploadedAndDeviceFramesDownloaded) {
  const Frame host = noise(Context::cpu(), 1);
  const FramePtr exported = exporter_for(host, *make_device(gpu()), Consumer::filters).to_av(host);
  EXPECT_EQ(downloaded_by_ffmpeg(*exported), bytes_of(host));
  const FramePtr downloaded = to_av(noise(gpu(), 1));
  EXPECT_EQ(downloaded->format, AV_PIX_FMT_NV12);
  EXPECT_EQ(bytes_of(from_av(*downloaded)), bytes_of(host));
}

TEST_P(CudaBridge, MisuseIsNamed) {
  const BufferPtr device = make_device(gpu());
  const FrameExporter exporter(*device, formats::nv12, 64, 64, Consumer::filters);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "66x50 nv12 frame as 64x64",
                     [&] { exporter.to_av(noise(gpu(), 1)); }));
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, "device_ref", [&] { context_of(*exporter.frames_context()); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "no CUDA frames for rgb_planar:f16", [&] {
    return FrameExporter(*device, {Layout::rgb_planar, Sample::f16}, 64, 64, Consumer::filters);
  }));
}

}  // namespace
}  // namespace cuvio::test
