#include "tracks/resampler.hpp"

extern "C" {
#include <libavutil/opt.h>
}

namespace cuvio::detail {

AvFrame make_samples(const AVCodecContext& encoder, int count) {
  AvFrame frame = make_av_frame();
  frame->format = encoder.sample_fmt;
  frame->sample_rate = encoder.sample_rate;
  check_av(av_channel_layout_copy(&frame->ch_layout, &encoder.ch_layout), "describe audio samples");
  frame->nb_samples = count;
  if (count > 0) check_av(av_frame_get_buffer(frame.get(), 0), "allocate audio samples");
  return frame;
}

AvFrame make_silence(const AVCodecContext& encoder, int count) {
  AvFrame silence = make_samples(encoder, count);
  av_samples_set_silence(silence->extended_data, 0, count, encoder.ch_layout.nb_channels, encoder.sample_fmt);
  return silence;
}

std::vector<AvFrame> Resampler::convert(AVFrame* source) {
  std::vector<AvFrame> frames;
  const auto run = [&](const AVFrame* samples) {
    AvFrame converted = make_samples(encoder_, 0);
    const int status = swr_convert_frame(context_.get(), converted.get(), samples);
    if (status >= 0) frames.push_back(std::move(converted));
    return status;
  };
  if (source != nullptr && source->ch_layout.order != AV_CHANNEL_ORDER_NATIVE) {
    const int channels = source->ch_layout.nb_channels;
    av_channel_layout_uninit(&source->ch_layout);
    av_channel_layout_default(&source->ch_layout, channels);
    if (channels == encoder_.ch_layout.nb_channels) source->ch_layout = encoder_.ch_layout;
  }
  if (context_ && source != nullptr) {
    const int status = run(source);
    if (status != AVERROR_INPUT_CHANGED) {
      check_av(status, "resample the audio");
      return frames;
    }
  }
  if (context_) check_av(run(nullptr), "resample the audio");
  context_.reset();
  if (source == nullptr) return frames;
  configure(*source);
  check_av(run(source), "resample the audio");
  return frames;
}

void Resampler::configure(const AVFrame& source) {
  const AvFrame target = make_samples(encoder_, 0);
  const auto start = [&] {
    context_.reset(allocated(swr_alloc()));
    check_av(swr_config_frame(context_.get(), target.get(), &source), "set up the resampler");
    av_opt_set_double(context_.get(), "rematrix_maxval", 1, 0);  // A downmix must not clip.
  };
  start();
  const int inputs = source.ch_layout.nb_channels;
  const int outputs = target->ch_layout.nb_channels;
  if (inputs <= outputs || inputs <= 8) {
    if (swr_init(context_.get()) >= 0) return;
  }
  // Channels that stand for no known speakers are dealt out in turn.
  start();
  const int rounds = (inputs + outputs - 1) / outputs;
  std::vector<double> matrix(static_cast<std::size_t>(inputs) * outputs);
  for (int input = 0; input < inputs; ++input) matrix[input % outputs * inputs + input] = 1.0 / rounds;
  check_av(swr_set_matrix(context_.get(), matrix.data(), inputs), "mix the audio's channels");
  check_av(swr_init(context_.get()), "set up the resampler");
}

std::int64_t Resampler::delay() const {
  return context_ ? swr_get_delay(context_.get(), encoder_.sample_rate) : 0;
}

}  // namespace cuvio::detail
