extern "C" {
#include <libavutil/audio_fifo.h>
#include <libswresample/swresample.h>
}

#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"
#include "encode/libavcodec_calls.hpp"
#include "encode/track_converter.hpp"
#include "ffmpeg/packets.hpp"

namespace cuvio::detail {
namespace {

constexpr int bits_per_second_per_channel = 80'000;
constexpr int max_channels = 8;
constexpr int aac_rates[] = {8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000};

void free_fifo(AVAudioFifo** fifo) { av_audio_fifo_free(*fifo); }

/// The layout that both AAC and Opus code with so many channels.
AVChannelLayout usual_layout(int channels) {
  constexpr std::uint64_t masks[max_channels] = {
      AV_CH_LAYOUT_MONO,         AV_CH_LAYOUT_STEREO,       AV_CH_LAYOUT_SURROUND, AV_CH_LAYOUT_5POINT0_BACK,
      AV_CH_LAYOUT_5POINT0_BACK, AV_CH_LAYOUT_5POINT1_BACK, AV_CH_LAYOUT_7POINT1,  AV_CH_LAYOUT_7POINT1};
  AVChannelLayout layout{};
  av_channel_layout_from_mask(&layout, masks[std::min(channels, max_channels) - 1]);
  return layout;
}

/// Decodes, resamples and encodes. Samples follow each other without a gap, unless the source's timestamps
/// stray from their count.
class AudioConverter final : public TrackConverter {
 public:
  AudioConverter(const Track& source, bool opus) : TrackConverter(source, opus ? "libopus" : "aac") {
    const int rate = decoder().sample_rate;
    if (rate <= 0 || decoder().ch_layout.nb_channels <= 0) {
      fail(ErrorCode::invalid_data, "its sample rate or its channels are unknown");
    }
    const bool keep_rate =
        !opus && std::find(std::begin(aac_rates), std::end(aac_rates), rate) != std::end(aac_rates);
    AVCodecContext& output = encoder();
    output.sample_rate = keep_rate ? rate : 48000;
    output.sample_fmt = opus ? AV_SAMPLE_FMT_FLT : AV_SAMPLE_FMT_FLTP;
    output.ch_layout = usual_layout(decoder().ch_layout.nb_channels);
    output.time_base = {1, output.sample_rate};
    output.bit_rate = std::int64_t{std::min(bits_per_second_per_channel, 3 * output.sample_rate)} *
                      output.ch_layout.nb_channels;
    open_encoder();
    fifo_.reset(
        allocated(av_audio_fifo_alloc(output.sample_fmt, output.ch_layout.nb_channels, output.frame_size)));
  }

  void send(const Packet& packet, PacketQueue& packets) override {
    if (!packet.data().empty()) decode(PacketPayload::to_av(packet).get(), packets);
  }

  void flush(PacketQueue& packets) override {
    decode(nullptr, packets);
    if (swr_is_initialized(resampler_.get()) != 0) resample(nullptr);
    encode_queued(1, packets);
    encode_frame(encoder(), nullptr, track().time_base, packets);
  }

 private:
  void decode(const AVPacket* packet, PacketQueue& packets) {
    if (avcodec_send_packet(&decoder(), packet) < 0) return;
    const AvFrame frame = make_av_frame();
    while (avcodec_receive_frame(&decoder(), frame.get()) >= 0) {
      if (frame->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC) {
        av_channel_layout_default(&frame->ch_layout, frame->ch_layout.nb_channels);
      }
      if (follow(rescale(frame->best_effort_timestamp, from_av(decoder().pkt_timebase), track().time_base),
                 packets)) {
        resample(frame.get());
      }
      encode_queued(encoder().frame_size, packets);
    }
  }

  /// Keeps the count of samples near `pts`: a gap is filled with silence, or leapt if it is long.
  /// Returns false for a frame that would play late because the source overlaps itself.
  bool follow(std::int64_t pts, PacketQueue& packets) {
    if (next_pts_ == no_timestamp) next_pts_ = pts == no_timestamp ? 0 : pts;
    if (pts == no_timestamp) return true;
    const int rate = encoder().sample_rate;
    const int tolerance = rate / 25;
    const std::int64_t gap = pts - next_pts_ - av_audio_fifo_size(fifo_.get());
    if (gap > tolerance) {
      const int filled = static_cast<int>(std::min<std::int64_t>(gap, 10LL * rate));
      const AvFrame silence = make_samples(filled);
      av_samples_set_silence(silence->extended_data, 0, filled, silence->ch_layout.nb_channels,
                             encoder().sample_fmt);
      queue(*silence);
      encode_queued(encoder().frame_size, packets);
      next_pts_ += gap - filled;
    }
    // A long way back is a new clock, not an overlap.
    return gap >= -tolerance || gap < -rate;
  }

  /// With a count of 0 it has no buffers yet.
  AvFrame make_samples(int count) const {
    AvFrame frame = make_av_frame();
    frame->format = encoder().sample_fmt;
    frame->sample_rate = encoder().sample_rate;
    frame->ch_layout = encoder().ch_layout;
    frame->nb_samples = count;
    if (count > 0) check_av(av_frame_get_buffer(frame.get(), 0), "allocate audio samples");
    return frame;
  }

  void resample(const AVFrame* source) {
    const AvFrame converted = make_samples(0);
    int status = swr_convert_frame(resampler_.get(), converted.get(), source);
    if (status == AVERROR_INPUT_CHANGED) {
      swr_close(resampler_.get());
      status = swr_convert_frame(resampler_.get(), converted.get(), source);
    }
    check_av(status, "resample the audio");
    queue(*converted);
  }

  void queue(const AVFrame& samples) {
    check_av(
        av_audio_fifo_write(fifo_.get(), reinterpret_cast<void**>(samples.extended_data), samples.nb_samples),
        "queue audio samples");
  }

  void encode_queued(int at_least, PacketQueue& packets) {
    while (av_audio_fifo_size(fifo_.get()) >= at_least) {
      const AvFrame frame = make_samples(std::min(av_audio_fifo_size(fifo_.get()), encoder().frame_size));
      av_audio_fifo_read(fifo_.get(), reinterpret_cast<void**>(frame->extended_data), frame->nb_samples);
      frame->pts = next_pts_;
      next_pts_ += frame->nb_samples;
      encode_frame(encoder(), frame.get(), track().time_base, packets);
    }
  }

  AvPtr<SwrContext, swr_free> resampler_{allocated(swr_alloc())};
  AvPtr<AVAudioFifo, free_fifo> fifo_;
  std::int64_t next_pts_ = no_timestamp;  // Of the first queued sample.
};

}  // namespace

std::unique_ptr<TrackConverter> open_audio_converter(const Track& source, const std::string& codec) {
  return std::make_unique<AudioConverter>(source, codec == "opus");
}

}  // namespace cuvio::detail
