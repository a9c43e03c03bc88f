#include "transform/plan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/fail.hpp"
#include "cuvio/limits.hpp"
#include "frame/frame_buffer.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio {
namespace detail {
namespace {

enum class Family { yuv, gray, rgb };

Family family_of(PixelFormat format) {
  if (traits(format.layout).is_rgb) return Family::rgb;
  return format.layout == Layout::gray ? Family::gray : Family::yuv;
}

bool is_subsampled(PixelFormat format) { return traits(format.layout).chroma_shift_x > 0; }

template <class Tag>
void take_if_specified(Tag& tag, Tag wanted) {
  if (wanted != Tag::unspecified) tag = wanted;
}

Color overridden(Color color, const Color& wanted) {
  take_if_specified(color.matrix, wanted.matrix);
  take_if_specified(color.primaries, wanted.primaries);
  take_if_specified(color.transfer, wanted.transfer);
  take_if_specified(color.range, wanted.range);
  take_if_specified(color.siting, wanted.siting);
  return color;
}

bool normalizes(const TransformOptions& options) {
  return options.mean != std::array<float, 3>{0, 0, 0} || options.deviation != std::array<float, 3>{1, 1, 1};
}

bool wants_tone_map(const Plan& plan, ToneMap mode) {
  if (mode == ToneMap::off || !is_hdr(plan.from.transfer)) return false;
  const PixelFormat source = plan.source.format;
  const PixelFormat target = plan.target.format;
  return mode == ToneMap::on || (family_of(source) == Family::yuv && family_of(target) == Family::rgb) ||
         (source.sample != Sample::u8 && target.sample == Sample::u8);
}

/// The siting of chroma samples that are moved with the picture. No tag says "right": centre is the nearest.
ChromaSiting turned(ChromaSiting siting, const Geometry& geometry) {
  if (geometry.turn == Turn{}) return siting;
  // With an odd side the first chroma sample after a flip covers one luma pixel less.
  const auto flipped = [](double offset, int side) { return side % 2 == 0 ? 1 - offset : 0; };
  ChromaOffset offset = offset_of(siting);
  if (geometry.turn.flip_x) offset.x = flipped(offset.x, geometry.window.width);
  if (geometry.turn.flip_y) offset.y = flipped(offset.y, geometry.window.height);
  if (geometry.turn.transpose) std::swap(offset.x, offset.y);
  using enum ChromaSiting;
  if (offset.y == 0) return offset.x == 0 ? top_left : top;
  if (offset.y == 1) return offset.x == 0 ? bottom_left : bottom;
  return offset.x == 0 ? left : center;
}

bool chroma_grids_match(const Plan& plan) {
  const LayoutTraits& source = traits(plan.source.format.layout);
  const LayoutTraits& target = traits(plan.target.format.layout);
  const Geometry& geometry = plan.geometry;
  return is_subsampled(plan.source.format) && !geometry.resizes() &&
         source.chroma_shift_x == target.chroma_shift_x && source.chroma_shift_y == target.chroma_shift_y &&
         (!geometry.turn.transpose || source.chroma_shift_x == source.chroma_shift_y) &&
         geometry.window.x % 2 == 0 && geometry.window.y % (1 << source.chroma_shift_y) == 0;
}

void choose_siting(Plan& plan, ChromaSiting wanted) {
  plan.to.siting = is_subsampled(plan.source.format) ? plan.from.siting : ChromaSiting::left;
  if (chroma_grids_match(plan)) {
    plan.to.siting = turned(plan.from.siting, plan.geometry);
    plan.moves_chroma = wanted == ChromaSiting::unspecified || wanted == plan.to.siting;
  }
  take_if_specified(plan.to.siting, wanted);
}

void choose_color(Plan& plan, const TransformOptions& options) {
  const Family source = family_of(plan.source.format);
  const Family target = family_of(plan.target.format);
  Color& to = plan.to = plan.from;
  if (plan.tone_maps) {
    to.matrix = ColorMatrix::bt709;
    to.primaries = ColorPrimaries::bt709;
    to.transfer = ColorTransfer::bt709;
  }
  if (target == Family::rgb) {
    to.matrix = ColorMatrix::rgb;
  } else if (options.matrix != ColorMatrix::unspecified) {
    to.matrix = options.matrix;
  } else if (to.matrix == ColorMatrix::rgb && (source != target || is_subsampled(plan.target.format))) {
    PictureDescription untagged = plan.target;
    untagged.appearance.color = {.primaries = to.primaries, .transfer = to.transfer};
    to.matrix = guess_color(untagged).matrix;
  }
  if (source != target && target != Family::yuv) to.range = ColorRange::full;
  if (source == Family::rgb && target == Family::yuv) to.range = ColorRange::limited;
  take_if_specified(to.range, options.range);
  choose_siting(plan, options.siting);
}

/// A tag that the source lacks is left out as long as the guess for the output is right too.
Color tags_for(const Plan& plan, const Color& source_tags, const TransformOptions& options) {
  Color tags = plan.to;
  const bool same_family = family_of(plan.source.format) == family_of(plan.target.format);
  if (!is_subsampled(plan.target.format)) {
    tags.siting = is_subsampled(plan.source.format) ? ChromaSiting::unspecified : source_tags.siting;
  }
  if (!same_family || plan.tone_maps) return tags;

  PictureDescription untagged = plan.target;
  untagged.appearance.color = {.primaries = tags.primaries, .transfer = tags.transfer};
  const Color guess = guess_color(untagged);
  const auto leave_out = [](auto& tag, auto guessed, auto of_source, auto wanted) {
    constexpr auto unspecified = decltype(wanted)::unspecified;
    if (tag == guessed && of_source == unspecified && wanted == unspecified) tag = unspecified;
  };
  leave_out(tags.matrix, guess.matrix, source_tags.matrix, options.matrix);
  leave_out(tags.range, guess.range, source_tags.range, options.range);
  leave_out(tags.siting, guess.siting, source_tags.siting, options.siting);
  return tags;
}

/// Whether each part of the picture stays in its place. A row or column that alignment costs does not count.
bool keeps_views(const Plan& plan, const TransformOptions& options) {
  const Margins& margins = plan.source.appearance.margins;
  const Rect& window = plan.geometry.window;
  const int lost = std::max(plan.source.width - margins.left - margins.right - window.width,
                            plan.source.height - margins.top - margins.bottom - window.height);
  return lost < std::max(options.align, 4) && plan.geometry.turn == Turn{} && !plan.geometry.has_bars();
}

void require(bool condition, const char* message) {
  if (!condition) throw Error(ErrorCode::invalid_argument, message);
}

}  // namespace

bool is_float(Sample sample) {
  return sample == Sample::f16 || sample == Sample::f32 || sample == Sample::bf16;
}
bool is_hdr(ColorTransfer transfer) {
  return transfer == ColorTransfer::pq || transfer == ColorTransfer::hlg;
}

ChromaOffset offset_of(ChromaSiting siting) {
  using enum ChromaSiting;
  const double x = siting == center || siting == top || siting == bottom ? 0.5 : 0;
  if (siting == top_left || siting == top) return {x, 0};
  return {x, siting == bottom_left || siting == bottom ? 1 : 0.5};
}

bool Plan::keeps_color() const {
  const auto is_601 = [](ColorMatrix matrix) {
    return matrix == ColorMatrix::bt601 || matrix == ColorMatrix::bt470bg;
  };
  const bool same_matrix = from.matrix == to.matrix || (is_601(from.matrix) && is_601(to.matrix));
  return family_of(source.format) == family_of(target.format) && same_matrix && from.range == to.range &&
         !tone_maps && !adds_to_values;
}

bool Plan::only_moves() const {
  const Sample in = source.format.sample;
  const Sample out = target.format.sample;
  return keeps_color() && !geometry.resizes() && bit_depth(in) == bit_depth(out) &&
         (in == out || (!is_float(in) && !is_float(out))) &&
         (moves_chroma || (!is_subsampled(source.format) && !is_subsampled(target.format)));
}

bool Plan::changes_nothing() const {
  return only_moves() && source.format == target.format && geometry.turn == Turn{} && !geometry.has_bars() &&
         source.width == target.width && source.height == target.height;
}

void validate(const TransformOptions& options) {
  if (options.width != 0 || options.height != 0) {
    validate(
        FrameShape{{}, options.width == 0 ? 1 : options.width, options.height == 0 ? 1 : options.height});
  }
  require(options.align >= 1 && options.align <= 1024, "align must be from 1 to 1024");
  require(options.pixel_aspect.known(), "the pixel aspect must be positive");
  require(options.turn.rotation % 90 == 0, "a rotation must be a multiple of 90 degrees");
  if (const auto& crop = options.crop) {
    const auto is_place = [](int offset) { return offset >= 0 || offset == Rect::centered; };
    require(is_place(crop->x) && is_place(crop->y) && crop->width > 0 && crop->height > 0,
            "a crop needs a positive size, and a position that is not negative");
  }
  const auto is_fraction = [](float value) { return value >= 0 && value <= 1; };
  require(std::ranges::all_of(options.background, is_fraction),
          "the background's values must be from 0 to 1");
  require(std::ranges::all_of(options.mean, [](float value) { return std::isfinite(value); }) &&
              std::ranges::all_of(options.deviation, [](float value) { return std::isnormal(value); }),
          "the mean and deviation must be finite, and the deviation not 0");
  require(!normalizes(options) || (options.format && is_float(options.format->sample)),
          "a mean or deviation needs a floating-point format, such as rgb_planar:f16");
  const float span = options.value_range[1] - options.value_range[0];
  require(span > 0 && std::isnormal(span), "a range of values must be finite, with the lower end first");
  if (options.overlay) {
    require(static_cast<bool>(options.overlay->picture), "the overlay has no picture");
    require(is_fraction(options.overlay->opacity), "the overlay's opacity must be from 0 to 1");
  }
}

Plan make_plan(const PictureDescription& source, const TransformOptions& options) {
  validate(FrameShape{source.format, source.width, source.height});
  Plan plan;
  plan.source = source;
  const PixelFormat format = options.format.value_or(source.format);
  plan.geometry = plan_geometry(source, format.layout, options);
  plan.target = {format, plan.geometry.width, plan.geometry.height, source.appearance};
  validate(FrameShape{format, plan.target.width, plan.target.height});
  const auto pixels = [](const PictureDescription& picture) {
    return std::int64_t{picture.width} * picture.height;
  };
  if (pixels(plan.target) > std::max(limits::max_pixels, pixels(source))) {
    fail(ErrorCode::invalid_argument, "a size of {}x{} is beyond the limit of {} pixels", plan.target.width,
         plan.target.height, limits::max_pixels);
  }
  plan.filter =
      plan.geometry.resizes() || options.filter == Filter::nearest ? options.filter : Filter::bilinear;

  PictureDescription tagged = source;
  tagged.appearance.color = overridden(source.appearance.color, options.source_color);
  plan.from = guess_color(tagged);
  plan.tone_maps = wants_tone_map(plan, options.tone_map);
  plan.dithers = options.dither && !is_float(format.sample) && !is_float(source.format.sample) &&
                 bit_depth(format.sample) < bit_depth(source.format.sample);
  plan.clamps = !is_float(format.sample) || !is_float(source.format.sample);
  if (is_float(source.format.sample)) plan.value_range = options.value_range;
  plan.adds_to_values =
      options.overlay || normalizes(options) || plan.value_range != std::array<float, 2>{0, 1};
  choose_color(plan, options);

  Appearance& appearance = plan.target.appearance;
  appearance.color = tags_for(plan, tagged.appearance.color, options);
  if (source.appearance.pixel_aspect.known() || plan.geometry.resizes()) {
    appearance.pixel_aspect = plan.geometry.pixel_aspect;
  }
  appearance.field_order = field_order_after(plan.geometry, appearance.field_order);
  if (options.upright) appearance.orientation = {};
  if (!keeps_margins(options)) appearance.margins = {};
  if (plan.tone_maps) appearance.hdr = {};
  if (!keeps_views(plan, options)) {
    appearance.stereo.reset();
    appearance.sphere.reset();
  }
  return plan;
}

std::optional<TransformOptions> joined(const PictureDescription& source, const TransformOptions& first,
                                       const TransformOptions& second) {
  const Plan before = make_plan(source, first);
  const Plan after = make_plan(before.target, second);
  // What was asked of the first, such as grey or fewer bits, would be undone. An overlay is tone mapped too.
  const bool between_matters =
      (first.format && !after.only_moves()) || (before.adds_to_values && after.tone_maps);
  if (between_matters || after.adds_to_values || after.geometry.has_bars() || after.geometry.resizes())
    return std::nullopt;

  TransformOptions both = first;
  both.format = after.target.format;
  both.tone_map = second.tone_map;
  take_if_specified(both.matrix, second.matrix);
  take_if_specified(both.range, second.range);
  return make_plan(source, both).target == after.target && after.geometry.turn == Turn{} ? std::optional(both)
                                                                                         : std::nullopt;
}

}  // namespace detail

PictureDescription description_of(const Frame& frame) {
  return {frame.format(), frame.width(), frame.height(), frame.appearance};
}

Color guess_color(const PictureDescription& picture) {
  using detail::Family;
  Color color = picture.appearance.color;
  const Family family = detail::family_of(picture.format);
  // Three full planes tagged as RGB hold G, B and R. On anything smaller that tag is a mistake.
  const bool holds_gbr = color.matrix == ColorMatrix::rgb && picture.format.layout == Layout::yuv444;
  if (family == Family::rgb) {
    color.matrix = ColorMatrix::rgb;
  } else if (color.matrix == ColorMatrix::unspecified || (color.matrix == ColorMatrix::rgb && !holds_gbr)) {
    const auto [short_side, long_side] = std::minmax(picture.width, picture.height);
    color.matrix = long_side >= 1280 || short_side > 576 ? ColorMatrix::bt709 : ColorMatrix::bt601;
    if (color.primaries == ColorPrimaries::bt2020 || detail::is_hdr(color.transfer)) {
      color.matrix = ColorMatrix::bt2020;
    }
  }
  if (color.range == ColorRange::unspecified) {
    color.range = family == Family::yuv && !holds_gbr ? ColorRange::limited : ColorRange::full;
  }
  if (color.siting == ChromaSiting::unspecified) color.siting = ChromaSiting::left;
  return color;
}

}  // namespace cuvio
