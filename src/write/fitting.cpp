#include "write/fitting.hpp"

#include <algorithm>
#include <tuple>

#include "base/arithmetic.hpp"
#include "encode/settings.hpp"
#include "ffmpeg/av.hpp"
#include "frame/layout_traits.hpp"
#include "transform/plan.hpp"

namespace cuvio::detail {
namespace {

/// What plays everywhere. The frames' own format is preferred where it codes the same, to save a pass.
PixelFormat common_format(PixelFormat source, Codec codec) {
  if (source == formats::yuv420p || source == formats::rgba || source == formats::bgra) return source;
  if (bit_depth(source.sample) == 8 || codec == Codec::h264) return formats::nv12;
  return source == formats::yuv420p10 ? source : formats::p010;
}

bool same_shape(const PictureDescription& a, const PictureDescription& b) {
  const auto shape = [](const PictureDescription& picture) {
    const Appearance& look = picture.appearance;
    return std::tuple(picture.width, picture.height, look.pixel_aspect, look.orientation, look.margins);
  };
  return shape(a) == shape(b);
}

/// The size at which an encoder takes the picture. Such options lose at most a few rows and a column.
TransformOptions sized_for(const PictureDescription& shown, PixelFormat format, std::optional<Codec> codec,
                           bool for_players) {
  const bool subsampled =
      lacks_chroma_planes(format) ? for_players : traits(format.layout).chroma_shift_x > 0;
  TransformOptions options{.format = format, .align = subsampled ? 2 : 1};
  // Of a tiny picture one row is too much to lose, and x265 takes no side under 16.
  const auto would_suffer = [&](int side) { return side < 32 && side % options.align != 0; };
  const int factor = codec == Codec::hevc ? divide_up(16, std::min(shown.width, shown.height)) : 1;
  if (factor > 1 || would_suffer(shown.width) || would_suffer(shown.height)) {
    options.width = round_up(shown.width * factor, options.align);
    options.height = round_up(shown.height * factor, options.align);
    return options;
  }
  // H.264 codes fields only if each has whole chroma rows.
  const bool halves_rows =
      subsampled && (lacks_chroma_planes(format) || traits(format.layout).chroma_shift_y > 0);
  if (codec == Codec::h264 && halves_rows && shown.appearance.field_order != FieldOrder::progressive &&
      shown.height > 4) {
    options.crop = Rect{0, 0, shown.width, shown.height / 4 * 4};
  }
  return options;
}

}  // namespace

Rational frame_rate_of(const Frame& frame, Rational asked_for) {
  if (asked_for.known() || frame.duration <= 0 || !frame.time_base.known()) return asked_for;
  Rational rate;
  av_reduce(&rate.num, &rate.den, frame.time_base.den, frame.duration * frame.time_base.num, 1 << 16);
  return rate;
}

FrameFitter::FrameFitter(const Context& context, const Frame& first,
                         const std::optional<TransformOptions>& first_step, const WriterOptions& options,
                         const std::string& codec, bool upright)
    : context_(context),
      stream_(context),
      upright_(upright),
      value_range_(options.value_range),
      step_options_(first_step),
      first_source_(description_of(first)),
      first_(first_step ? make_plan(first_source_, *first_step).target : first_source_) {
  const Orientation orientation = first_.appearance.orientation;
  first_.appearance = as_fitted(first_.appearance);
  const std::optional<Codec> known = codec_named(codec);
  const bool lossless = options.compression.lossless;
  const bool for_players = known && !lossless;
  const bool keeps_format = !for_players || (options.keep_alpha && has_alpha(first_.format));
  const PixelFormat format =
      options.format.value_or(keeps_format ? first_.format : common_format(first_.format, *known));
  first_options_ = lossless ? TransformOptions{.format = format}
                            : sized_for(make_plan(first_, {}).target, format, known, for_players);

  const PictureDescription coded = make_plan(first_, first_options_).target;
  video_ = {.width = coded.width,
            .height = coded.height,
            .format = format,
            .frame_rate = frame_rate_of(first, options.frame_rate),
            .appearance = coded.appearance};
  if (!upright) video_.appearance.orientation = orientation;
}

Appearance FrameFitter::as_fitted(Appearance appearance) const {
  if (!upright_) appearance.orientation = {};
  return appearance;
}

Frame FrameFitter::fit(const Frame& frame, const Encoder& encoder) {
  if (step_options_ && !first_step_) {
    first_step_.emplace(context_, *step_options_);
    if (const auto both = joined(first_source_, *step_options_, options_for(encoder, true)))
      joined_.emplace(context_, *both);
  }
  if (joined_ && frame.format() == first_source_.format && same_shape(description_of(frame), first_source_))
    return joined_->apply(frame, stream_);

  Frame source = first_step_ ? first_step_->apply(frame, stream_) : frame;
  source.appearance = as_fitted(source.appearance);
  const bool has_first_shape = same_shape(description_of(source), first_);
  std::optional<Transform>& transform = has_first_shape ? as_first_ : between_bars_;
  if (!transform) transform.emplace(context_, options_for(encoder, has_first_shape));
  return transform->apply(source, stream_);
}

TransformOptions FrameFitter::options_for(const Encoder& encoder, bool has_first_shape) const {
  const Appearance& coded = encoder.track().video.appearance;
  TransformOptions options = has_first_shape ? first_options_
                                             : TransformOptions{.width = video_.width,
                                                                .height = video_.height,
                                                                .fit = Fit::letterbox,
                                                                .pixel_aspect = coded.pixel_aspect};
  options.format = encoder.input_format();
  options.value_range = value_range_;
  options.tone_map = is_hdr(coded.color.transfer) ? ToneMap::off : ToneMap::on;
  if (!lacks_chroma_planes(encoder.input_format())) {
    // What a player assumes of untagged video follows from the first size, and holds for all frames.
    const Color color = guess_color({encoder.input_format(), video_.width, video_.height, coded});
    options.matrix = color.matrix;
    options.range = color.range;
  }
  return options;
}

}  // namespace cuvio::detail
