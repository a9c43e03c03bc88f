// Runs FFmpeg's own decoder and a filter on cuvio's context, and encodes their frames where they lie:
//   sample_ffmpeg_filters in.mp4 out.mp4 scale_cuda 640:360
// With no GPU the frames are in host memory, and the filter has to be a software one, such as `scale`.

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
}

#include <cuvio/cuvio.hpp>
#include <cuvio/ffmpeg.hpp>
#include <iostream>

namespace av = cuvio::ffmpeg;

void check(int status, const std::string& action) {
  if (status < 0) throw std::runtime_error("FFmpeg cannot " + action);
}

/// One filter between a source of frames like `first` and a sink.
struct Graph {
  Graph(const AVFrame& first, cuvio::Rational time_base, const char* filter, const char* options) {
    AVBufferSrcParameters* const input = av_buffersrc_parameters_alloc();
    input->format = first.format;
    input->width = first.width;
    input->height = first.height;
    input->sample_aspect_ratio = first.sample_aspect_ratio;
    input->time_base = {time_base.num, time_base.den};
    input->hw_frames_ctx = first.hw_frames_ctx;
    av_buffersrc_parameters_set(source, input);
    av_free(input);
    check(avfilter_init_str(source, nullptr), "start the source");
    sink = append(append(source, filter, options), "buffersink", nullptr);
    check(avfilter_graph_config(graph.get(), nullptr), "configure the filter");
  }

  AVFilterContext* append(AVFilterContext* last, const char* name, const char* options) const {
    AVFilterContext* next = nullptr;
    check(avfilter_graph_create_filter(&next, avfilter_get_by_name(name), nullptr, options, nullptr,
                                       graph.get()),
          std::string("make the filter ") + name);
    check(avfilter_link(last, 0, next, 0), "link the filter");
    return next;
  }

  /// A null frame ends the input.
  void push(AVFrame* frame, cuvio::VideoWriter& out) const {
    check(av_buffersrc_add_frame(source, frame), "filter a frame");
    const AVRational time_base = av_buffersink_get_time_base(sink);
    const av::FramePtr result(av_frame_alloc());
    for (; av_buffersink_get_frame(sink, result.get()) >= 0; av_frame_unref(result.get())) {
      out.write(av::from_av(*result, {time_base.num, time_base.den}));
    }
  }

  av::Ptr<AVFilterGraph, avfilter_graph_free> graph{avfilter_graph_alloc()};
  AVFilterContext* source = avfilter_graph_alloc_filter(graph.get(), avfilter_get_by_name("buffer"), nullptr);
  AVFilterContext* sink = nullptr;
};

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::cerr << "usage: sample_ffmpeg_filters IN OUT FILTER OPTIONS\n";
    return 2;
  }
  const cuvio::Context context = cuvio::Context::automatic();
  cuvio::Demuxer in(argv[1]);
  const cuvio::Track& track = in.best_video_track();
  in.select_tracks({track.index});
  cuvio::VideoWriter out(argv[2], {.context = context});

  const av::ParametersPtr parameters = av::to_av(track);
  const av::Ptr<AVCodecContext, avcodec_free_context> decoder(
      avcodec_alloc_context3(avcodec_find_decoder(parameters->codec_id)));
  check(avcodec_parameters_to_context(decoder.get(), parameters.get()), "describe the video");
  if (context.is_gpu()) decoder->hw_device_ctx = av::make_device(context).release();
  check(avcodec_open2(decoder.get(), nullptr, nullptr), "open the decoder");

  std::optional<Graph> graph;
  const av::FramePtr frame(av_frame_alloc());
  const auto decode = [&](const AVPacket* packet) {
    check(avcodec_send_packet(decoder.get(), packet), "decode a packet");
    while (avcodec_receive_frame(decoder.get(), frame.get()) >= 0) {
      if (!graph) graph.emplace(*frame, track.time_base, argv[3], argv[4]);
      graph->push(frame.get(), out);
    }
  };
  while (const auto packet = in.read()) decode(av::to_av(*packet).get());
  decode(nullptr);
  if (graph) graph->push(nullptr, out);
  out.finish();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
