extern "C" {
#include <libavutil/audio_fifo.h>
#include <libavutil/opt.h>
}

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "encode/libavcodec/calls.hpp"
#include "ffmpeg/packets.hpp"
#include "tracks/resampler.hpp"
#include "tracks/track_converter.hpp"

namespace cuvio::detail {
namespace {

constexpr int bits_per_second_per_channel = 80'000;
constexpr int max_bits_per_second_per_channel = 256'000;
constexpr int least_rate_for_quick_search = 64'000;  // For each channel, by FFmpeg's manual.
constexpr int max_channels = 8;
constexpr int max_source_channels = 64;
constexpr int max_source_rate = 3'072'000;
constexpr int aac_rates[] = {8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000};

void free_fifo(AVAudioFifo** fifo) { av_audio_fifo_free(*fifo); }

/// The layout that AAC, Opus and FLAC all code, and that has room for these channels.
AVChannelLayout usual_layout(const AVChannelLayout& source) {
  constexpr std::uint64_t masks[max_channels] = {
      AV_CH_LAYOUT_MONO,         AV_CH_LAYOUT_STEREO,       AV_CH_LAYOUT_SURROUND, AV_CH_LAYOUT_5POINT0_BACK,
      AV_CH_LAYOUT_5POINT0_BACK, AV_CH_LAYOUT_5POINT1_BACK, AV_CH_LAYOUT_7POINT1,  AV_CH_LAYOUT_7POINT1};
  const bool has_bass = av_channel_layout_subset(&source, AV_CH_LOW_FREQUENCY) != 0 && source.nb_channels > 2;
  AVChannelLayout layout{};
  av_channel_layout_from_mask(&layout,
                              masks[std::clamp(source.nb_channels, has_bass ? 6 : 1, max_channels) - 1]);
  return layout;
}

bool is_sane(int rate, const AVChannelLayout& layout) {
  return rate >= 1000 && rate <= max_source_rate && layout.nb_channels > 0 &&
         layout.nb_channels <= max_source_channels;
}

/// Decodes, resamples and encodes. Samples follow each other without a gap, unless the source's timestamps
/// stray from their count.
class AudioConverter final : public Recoder {
 public:
  AudioConverter(const Track& source, const std::string& codec, std::int64_t bitrate, AudioSearch search)
      : AudioConverter(source, codec == "opus"  ? "libopus"
                               : codec == "mp3" ? "libmp3lame"
                                                : codec.c_str()) {
    AVCodecContext& output = encoder();
    output.ch_layout = usual_layout(decoder().ch_layout);
    if (codec == "mp3" && output.ch_layout.nb_channels > 2) av_channel_layout_default(&output.ch_layout, 2);
    const bool is_pcm = codec.starts_with("pcm_");
    is_pcm || codec == "flac"
        ? describe_lossless(is_pcm ? codec != "pcm_s16le" : av_get_bytes_per_sample(decoder().sample_fmt) > 2)
        : describe_lossy(codec == "opus", bitrate);
    if (search == AudioSearch::quick && codec == "aac" &&
        output.bit_rate >= least_rate_for_quick_search * output.ch_layout.nb_channels) {
      av_opt_set(output.priv_data, "aac_coder", "fast", 0);
    }
    start();
  }

  /// To interleaved floats.
  AudioConverter(const Track& source, std::optional<int> sample_rate, std::optional<int> channels)
      : AudioConverter(source, "pcm_f32le") {
    AVCodecContext& output = encoder();
    output.sample_fmt = AV_SAMPLE_FMT_FLT;
    output.sample_rate = sample_rate.value_or(decoder().sample_rate);
    const AVChannelLayout& own = decoder().ch_layout;
    av_channel_layout_default(&output.ch_layout, channels.value_or(own.nb_channels));
    if (output.ch_layout.nb_channels == own.nb_channels && own.order == AV_CHANNEL_ORDER_NATIVE)
      output.ch_layout = own;
    start();
  }

  void send(const Packet& packet, PacketQueue& packets) override {
    if (packet.data().empty()) return;
    decoder().pkt_timebase = to_av(packet.time_base);
    decode(PacketPayload::to_av(packet).get(), packets);
  }

  void flush(PacketQueue& packets) override {
    decode(nullptr, packets);
    resample(nullptr);
    encode_queued(1, packets);
    encode_frame(encoder(), nullptr, track().time_base, packets);
    // Not every version of the encoder says how much of its last frame is padding.
    if (track().codec != "aac" || packets.empty() || packets.back().duration >= frame_size_) return;
    packets.back() =
        PacketPayload::with_discard_padding(packets.back(), frame_size_ - packets.back().duration);
  }

 private:
  AudioConverter(const Track& source, const char* encoder_name)
      : Recoder(source, encoder_name),
        source_rate_(decoder().sample_rate),
        source_channels_(source.channels()),
        source_start_(source.start_seconds.value_or(INFINITY)),
        resampler_(encoder()) {
    if (!is_sane(decoder().sample_rate, decoder().ch_layout)) {
      fail(ErrorCode::invalid_data, "its sample rate or its channels are unknown");
    }
  }

  /// Once the encoder has been described.
  void start() {
    AVCodecContext& output = encoder();
    output.time_base = {1, output.sample_rate};
    open_encoder();
    if (output.frame_size > 0) frame_size_ = output.frame_size;
    fifo_.reset(allocated(av_audio_fifo_alloc(output.sample_fmt, output.ch_layout.nb_channels, frame_size_)));
    if (std::abs(source_start_) < 1e9) first_pts_ = std::llround(source_start_ * output.sample_rate);
  }

  void describe_lossy(bool opus, std::int64_t bitrate) {
    AVCodecContext& output = encoder();
    const bool keeps_rate =
        !opus && std::ranges::find(aac_rates, decoder().sample_rate) != std::end(aac_rates);
    output.sample_rate = keeps_rate ? decoder().sample_rate : 48000;
    output.sample_fmt = opus ? AV_SAMPLE_FMT_FLT : AV_SAMPLE_FMT_FLTP;
    const std::int64_t channels = output.ch_layout.nb_channels;
    output.bit_rate = bitrate > 0 ? std::min(bitrate, max_bits_per_second_per_channel * channels)
                                  : std::min(bits_per_second_per_channel, 3 * output.sample_rate) * channels;
  }

  void describe_lossless(bool is_deep) {
    constexpr int max_flac_rate = 384'000;
    const AVChannelLayout& layout = decoder().ch_layout;
    if (layout.nb_channels <= max_channels)
      av_channel_layout_default(&encoder().ch_layout, layout.nb_channels);
    if (layout.nb_channels <= max_channels && layout.order == AV_CHANNEL_ORDER_NATIVE)
      encoder().ch_layout = layout;
    encoder().sample_rate = std::min(decoder().sample_rate, max_flac_rate);
    encoder().sample_fmt = is_deep ? AV_SAMPLE_FMT_S32 : AV_SAMPLE_FMT_S16;
    encoder().bits_per_raw_sample = is_deep ? 24 : 16;
  }

  void decode(const AVPacket* packet, PacketQueue& packets) {
    if (avcodec_send_packet(&decoder(), packet) < 0) return note_damage();
    const AvFrame frame = make_av_frame();
    while (avcodec_receive_frame(&decoder(), frame.get()) >= 0) {
      if (!is_sane(frame->sample_rate, frame->ch_layout)) continue;
      if (frame->ch_layout.nb_channels != source_channels_) note_later_channels(name_of(frame->ch_layout));
      // Within a PES packet the demuxer works times out, by the sample rate that the track began with.
      const bool is_misjudged = packet != nullptr && packet->pos < 0 && frame->sample_rate != source_rate_;
      const std::int64_t pts = is_misjudged ? no_timestamp : frame->best_effort_timestamp;
      follow(rescale(pts, from_av(decoder().pkt_timebase), track().time_base), packets);
      resample(frame.get());
      encode_queued(frame_size_, packets);
    }
  }

  /// Keeps the count of samples near `pts`: a gap is filled with silence, or leapt if it is long, and what
  /// overlaps is dropped.
  void follow(std::int64_t pts, PacketQueue& packets) {
    const bool is_known = pts > -max_samples && pts < max_samples;
    if (next_pts_ == no_timestamp) next_pts_ = is_known ? pts : std::max<std::int64_t>(first_pts_, 0);
    if (!is_known) return;
    const int rate = encoder().sample_rate;
    const int tolerance = rate / 64;
    const std::int64_t gap =
        pts - next_pts_ - av_audio_fifo_size(fifo_.get()) - resampler_.delay() + surplus_;
    if (gap > tolerance) {
      const int filled = static_cast<int>(std::min<std::int64_t>(gap, 10LL * rate));
      queue(*make_silence(encoder(), filled));
      encode_queued(frame_size_, packets);
      next_pts_ += gap - filled;
    } else if (gap < -tolerance && gap >= -2LL * rate) {  // A long way back is a new clock.
      surplus_ -= gap;
    }
  }

  void resample(AVFrame* source) {
    for (const AvFrame& converted : resampler_.convert(source)) queue(*converted);
  }

  void queue(const AVFrame& samples) {
    const int dropped = static_cast<int>(std::min<std::int64_t>(surplus_, samples.nb_samples));
    surplus_ -= dropped;
    if (dropped == samples.nb_samples) return;
    const AvFrame rest = make_samples(encoder(), samples.nb_samples - dropped);
    av_samples_copy(rest->extended_data, samples.extended_data, 0, dropped, rest->nb_samples,
                    rest->ch_layout.nb_channels, encoder().sample_fmt);
    check_av(
        av_audio_fifo_write(fifo_.get(), reinterpret_cast<void**>(rest->extended_data), rest->nb_samples),
        "queue audio samples");
  }

  void encode_queued(int at_least, PacketQueue& packets) {
    if (next_pts_ != no_timestamp && next_pts_ < first_pts_) {
      const auto early = std::min<std::int64_t>(first_pts_ - next_pts_, av_audio_fifo_size(fifo_.get()));
      av_audio_fifo_drain(fifo_.get(), static_cast<int>(early));
      next_pts_ += early;
    }
    while (av_audio_fifo_size(fifo_.get()) >= at_least) {
      const AvFrame frame = make_samples(encoder(), std::min(av_audio_fifo_size(fifo_.get()), frame_size_));
      av_audio_fifo_read(fifo_.get(), reinterpret_cast<void**>(frame->extended_data), frame->nb_samples);
      frame->pts = next_pts_;
      next_pts_ += frame->nb_samples;
      encode_frame(encoder(), frame.get(), track().time_base, packets);
    }
  }

  int source_rate_;
  int source_channels_;
  double source_start_;
  int frame_size_ = 1024;  // PCM takes any.
  Resampler resampler_;
  AvPtr<AVAudioFifo, free_fifo> fifo_;
  std::int64_t first_pts_ = -max_samples;
  std::int64_t next_pts_ = no_timestamp;  // Of the first queued sample.
  std::int64_t surplus_ = 0;              // Samples that are yet to be dropped.
};

}  // namespace

std::unique_ptr<TrackConverter> open_audio_converter(const Track& source, const std::string& codec,
                                                     std::int64_t bitrate, AudioSearch search) {
  return std::make_unique<AudioConverter>(source, codec, bitrate, search);
}

std::unique_ptr<TrackConverter> open_audio_decoder(const Track& source, std::optional<int> sample_rate,
                                                   std::optional<int> channels) {
  return std::make_unique<AudioConverter>(source, sample_rate, channels);
}

}  // namespace cuvio::detail
