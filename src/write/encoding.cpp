#include "write/encoding.hpp"

#include "base/fail.hpp"
#include "base/log.hpp"
#include "encode/back_ends.hpp"
#include "ffmpeg/av.hpp"
#include "mux/file.hpp"
#include "mux/formats.hpp"
#include "transform/plan.hpp"
#include "write/alpha.hpp"
#include "write/options.hpp"

namespace cuvio::detail {
namespace {

EncoderOptions encoder_options(const WriterOptions& options, const Muxer& muxer) {
  EncoderOptions chosen{.context = options.context,
                        .codec = options.codec,
                        .backend = options.backend,
                        .encoder = options.encoder,
                        .compression = options.compression,
                        .repeat_headers = !muxer.wants_extradata(),
                        .keep_alpha = options.keep_alpha};
  validate(chosen);
  if (is_audio_file(muxer.name(), muxer_options(options)))
    fail(ErrorCode::unsupported, "it is named like an audio file, which holds no video; use mp4 or mkv");
  if (!chosen.codec && !only_codec_of(chosen.encoder) && backend_asked_for(chosen) != Backend::hardware) {
    if (const std::string_view own = container_traits(muxer.container()).encoder; !own.empty())
      chosen.encoder = own;
  }
  if (options.keep_alpha) {
    chosen.encoder = alpha_encoder(options, muxer.container());
    if (chosen.encoder.empty()) {
      fail(ErrorCode::unsupported,
           "it cannot keep alpha with these options; use VP9 in webm, or the encoder prores_ks, ffv1 or png");
    }
  }
  const bool has_choice = !only_codec_of(chosen.encoder);
  std::string held;
  for (const Codec codec : {Codec::h264, Codec::hevc, Codec::vp9, Codec::av1}) {
    if (!muxer.holds({.codec = to_string(codec)})) continue;
    if (!chosen.codec && has_choice) chosen.codec = codec;
    held += (held.empty() ? "" : " or ") + to_string(codec);
  }
  const std::string codec = codec_asked_for(chosen);
  if (!muxer.holds({.codec = codec})) {
    fail(ErrorCode::unsupported,
         "the {} container cannot hold {} video; choose {}another container, such as mkv", muxer.container(),
         codec, held.empty() ? "" : held + ", or ");
  }
  return chosen;
}

bool loses_field_order(const Encoder& encoder, const std::string& container) {
  const Track& track = encoder.track();
  return track.video.appearance.field_order != FieldOrder::progressive && codec_named(track.codec) &&
         encoder.backend().name != "libx264" && !container_traits(container).holds_field_order;
}

}  // namespace

WriterEncoding::WriterEncoding(const WriterOptions& options, std::optional<TransformOptions> first_step,
                               const Muxer& muxer)
    : options_(options),
      first_step_(std::move(first_step)),
      encoder_options_(encoder_options(options, muxer)),
      name_(muxer.name()),
      container_(muxer.container()),
      segmenting_(Container::of(muxer).segmenting()),
      watch_(name_, options.value_range) {
  validate(TransformOptions{.value_range = options.value_range});
  encoder_options_.stop = stop_.get_token();
}

Encoder& WriterEncoding::send(const Frame& frame, bool key_frame) {
  if (!encoder_) open(frame);
  watch_.look_at(frame, encoder_->context());
  if (cadence_) {
    cadence_->send(fitter_->fit(frame, *encoder_), key_frame, *encoder_);
  } else {
    if (key_frame) encoder_->request_key_frame();
    encoder_->send(fitter_->fit(frame, *encoder_));
  }
  return *encoder_;
}

void WriterEncoding::set_bitrate(std::int64_t bits_per_second) {
  if (encoder_) return encoder_->set_bitrate(bits_per_second);
  Compression& compression = encoder_options_.compression;
  const Rates rates =
      Rates{compression.bitrate, compression.max_bitrate, compression.buffer_bits}.with_average(
          bits_per_second);
  compression.bitrate = rates.average;
  compression.max_bitrate = rates.max;
  compression.buffer_bits = rates.buffer;
}

void WriterEncoding::prefer_speed() {
  encoder_options_.compression = {.preset = "ultrafast", .lossless = options_.compression.lossless};
  // Low latency passes over SVT-AV1, which takes a second to open.
  if (!names_libavcodec_encoder(encoder_options_.encoder) &&
      avcodec_find_encoder_by_name("libaom-av1") != nullptr) {
    encoder_options_.compression.tuning = Tuning::low_latency;
  }
}

void WriterEncoding::close() noexcept {
  cadence_.reset();
  encoder_.reset();
  fitter_.reset();
}

void WriterEncoding::open(const Frame& first) {
  const Context context = encoder_options_.context.value_or(first.context());
  const bool tags_orientation = container_traits(container_).holds_orientation;
  fitter_.emplace(context, first, first_step_, options_, codec_asked_for(encoder_options_),
                  !tags_orientation);
  encoder_options_.context = context;
  if (first.pts != no_timestamp) encoder_options_.time_base = first.time_base;
  encoder_.emplace(fitter_->video(), encoder_options_);
  const double period = segmenting_.segment_seconds > 0 ? segmenting_.segment_seconds
                        : options_.compression.gop      ? 0
                                                        : segmenting_.join_seconds;
  if (period > 0) cadence_.emplace(encoder_->track(), period, segmenting_.needs_each_segment);
  if (loses_field_order(*encoder_, container_)) {
    log(LogLevel::warning,
        "{}: players will not see that {}'s video is interlaced; deinterlace it, or use mkv", name_,
        encoder_->backend().name);
  }
}

}  // namespace cuvio::detail
