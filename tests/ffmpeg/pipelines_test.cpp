// FFmpeg's own CUDA decoder and filters, joined to the library's stages.

#include <fmt/format.h>

#include "cuvio/cuvio.hpp"
#include "ffmpeg/bridge.hpp"
#include "ffmpeg/cuda_bridge.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

extern "C" {
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
}

namespace cuvio::test {
namespace {

using namespace cuvio::ffmpeg;
using detail::check_av;
using Frames = std::vector<Frame>;

/// One filter between a buffer source and a sink.
class Graph {
 public:
  Graph(const FrameExporter& exporter, const Frame& first, const char* filter, const char* options) {
    source_ = avfilter_graph_alloc_filter(graph_.get(), avfilter_get_by_name("buffer"), nullptr);
    const std::unique_ptr<AVBufferSrcParameters, decltype(&av_free)> input(av_buffersrc_parameters_alloc(),
                                                                           av_free);
    input->format = AV_PIX_FMT_CUDA;
    input->hw_frames_ctx = exporter.frames_context();
    input->width = first.width();
    input->height = first.height();
    input->time_base = detail::to_av(first.time_base);
    check_av(av_buffersrc_parameters_set(source_, input.get()), "describe the source");
    check_av(avfilter_init_str(source_, nullptr), "start the source");
    sink_ = append(append(source_, filter, options), "buffersink", nullptr);
    check_av(avfilter_graph_config(graph_.get(), nullptr), "configure the graph");
  }

  /// A null frame ends the input.
  void send(AVFrame* frame, Frames& results) {
    check_av(av_buffersrc_add_frame(source_, frame), "feed the graph");
    const FramePtr result = detail::make_av_frame();
    for (; av_buffersink_get_frame(sink_, result.get()) >= 0; av_frame_unref(result.get())) {
      results.push_back(from_av(*result, detail::from_av(av_buffersink_get_time_base(sink_))));
      EXPECT_EQ(results.back().access().plane(0).data, result->data[0]);
    }
  }

 private:
  AVFilterContext* append(AVFilterContext* last, const char* filter, const char* options) {
    AVFilterContext* next = nullptr;
    check_av(avfilter_graph_create_filter(&next, avfilter_get_by_name(filter), nullptr, options, nullptr,
                                          graph_.get()),
             "make a filter");
    check_av(avfilter_link(last, 0, next, 0), "link a filter");
    return next;
  }

  Ptr<AVFilterGraph, avfilter_graph_free> graph_{avfilter_graph_alloc()};
  AVFilterContext* source_ = nullptr;
  AVFilterContext* sink_ = nullptr;
};

class GpuPipelines : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!context().is_gpu()) return;
    test::ffmpeg({"-f", "lavfi", "-i", "testsrc2=320x180:d=1", "-vf", "setfield=tff", "-flags", "+ildct",
                  "-c:v", "libx264", "-pix_fmt", "yuv420p", "-colorspace", "bt709", clip_});
  }

  Frames decoded_by_cuvio() const {
    Frames frames;
    for (const Frame& frame : VideoReader(clip_, {.context = context(), .backend = Backend::hardware})) {
      frames.push_back(frame);
    }
    return frames;
  }

  /// As `-hwaccel cuda` does it. The decoder and its device are gone by the time the frames are read.
  Frames decoded_by_ffmpeg() const {
    Demuxer demuxer(clip_);
    const Track& track = demuxer.best_video_track();
    const auto decoder = detail::make_codec_context(avcodec_find_decoder(AV_CODEC_ID_H264));
    check_av(avcodec_parameters_to_context(decoder.get(), to_av(track).get()), "describe the video");
    decoder->hw_device_ctx = make_device(context()).release();
    decoder->extra_hw_frames = 16;  // Before FFmpeg 6.0 a frame that is kept holds one of NVDEC's surfaces.
    check_av(avcodec_open2(decoder.get(), nullptr, nullptr), "open the decoder");

    const Transform halve(context(), {.width = 160});
    const Stream stream(context());
    const FramePtr theirs = detail::make_av_frame();
    Frames frames;
    for (bool more = true; more;) {
      const std::optional<Packet> packet = demuxer.read();
      more = packet.has_value();
      check_av(avcodec_send_packet(decoder.get(), more ? to_av(*packet).get() : nullptr), "decode");
      while (avcodec_receive_frame(decoder.get(), theirs.get()) >= 0) {
        EXPECT_EQ(theirs->format, AV_PIX_FMT_CUDA);
        EXPECT_EQ(owner_of(theirs->data[0]), context().handle());
        const Frame ours = from_av(*theirs, track.time_base);
        EXPECT_EQ(ours.access(stream).plane(1).data, theirs->data[1]);
        frames.push_back(halve.apply(ours, stream));
      }
    }
    return frames;
  }

  /// Compares the filter on the library's frames with the same filter in the ffmpeg program.
  void expect_as_in_ffmpeg(const char* filter, const char* options) const {
    const Frames decoded = decoded_by_cuvio();
    const Frame& first = decoded.at(0);
    Frames results;
    {
      const FrameExporter exporter(*make_device(context()), first.format(), first.width(), first.height(),
                                   Consumer::filters);
      Graph graph(exporter, first, filter, options);
      for (const Frame& frame : decoded) {
        const FramePtr exported = exporter.to_av(frame);
        EXPECT_EQ(exported->data[0], frame.access().plane(0).data);
        graph.send(exported.get(), results);
      }
      graph.send(nullptr, results);
    }
    ASSERT_EQ(results.size(), decoded.size());
    std::string pixels;
    for (std::size_t index = 0; index < results.size(); ++index) {
      EXPECT_EQ(results[index].context(), context());
      EXPECT_DOUBLE_EQ(results[index].seconds(), decoded[index].seconds());
      EXPECT_EQ(results[index].appearance.color.matrix, ColorMatrix::bt709);
      const Bytes bytes = bytes_of(results[index]);
      pixels.append(bytes.begin(), bytes.end());
    }
    const std::string chain =
        fmt::format("format=nv12,hwupload_cuda,{}={},hwdownload,format=nv12", filter, options);
    EXPECT_TRUE(pixels == test::ffmpeg({"-i", clip_, "-vf", chain, "-f", "rawvideo", "-"}));
  }

 private:
  ScratchFolder folder_;
  std::string clip_ = folder_ / "clip.mp4";
};

TEST_F(GpuPipelines, FfmpegsDecoderFeedsOurKernels) {
  const Frames found = decoded_by_ffmpeg();
  const Frames decoded = decoded_by_cuvio();
  const Transform halve(context(), {.width = 160});
  ASSERT_EQ(found.size(), 25);
  for (std::size_t index = 0; index < found.size(); ++index) {
    const Frame wanted = halve.apply(decoded.at(index), Stream(context()));
    EXPECT_EQ(found[index].seconds(), wanted.seconds());
    EXPECT_EQ(found[index].appearance.color, wanted.appearance.color);
    EXPECT_TRUE(bytes_of(found[index]) == bytes_of(wanted)) << "frame " << index;
  }
}

TEST_F(GpuPipelines, OurDecoderFeedsScaleCuda) { expect_as_in_ffmpeg("scale_cuda", "200:100"); }
TEST_F(GpuPipelines, OurDecoderFeedsYadifCuda) { expect_as_in_ffmpeg("yadif_cuda", "deint=interlaced"); }

}  // namespace
}  // namespace cuvio::test
