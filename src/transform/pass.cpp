#include "transform/pass.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "frame/layout_traits.hpp"
#include "kernels/tiling.hpp"
#include "kernels/tone_map.hpp"

namespace cuvio::detail {
namespace {

using namespace kernels;

/// How a plane's samples lie among the luma pixels along one axis.
struct Spacing {
  int shift = 0;
  double offset = 0;
};

struct Grid {
  Spacing x;
  Spacing y;
};

Grid grid_of(PixelFormat format, ChromaSiting siting, bool is_chroma) {
  if (!is_chroma) return {};
  const LayoutTraits& layout = traits(format.layout);
  const ChromaOffset offset = offset_of(siting);
  return {{layout.chroma_shift_x, offset.x * layout.chroma_shift_x},
          {layout.chroma_shift_y, offset.y * layout.chroma_shift_y}};
}

/// Luma pixels along one axis.
struct Extent {
  int start;
  int size;
};

/// `copies` says that the outputs are the source's samples, one for one.
Axis axis_between(Filter filter, Extent window, Spacing source, Extent picture, Spacing target, bool flips,
                  bool copies) {
  const int first = window.start >> source.shift;
  const int last = (window.start + window.size - 1) >> source.shift;
  const double direction = flips ? -1 : 1;
  if (copies) {
    return make_axis(Kernel::nearest, (flips ? last : first) - direction * (picture.start >> target.shift),
                     direction, first, last);
  }
  const double scale = direction * window.size / picture.size;
  const double edge = flips ? window.start + window.size : window.start;
  const double in_luma = edge + (target.offset + 0.5 - picture.start) * scale - 0.5;
  constexpr std::array kernels{Kernel::nearest, Kernel::triangle, Kernel::catmull_rom, Kernel::lanczos,
                               Kernel::box};
  return make_axis(kernels[static_cast<int>(filter)], (in_luma - source.offset) / (1 << source.shift),
                   scale * (1 << target.shift) / (1 << source.shift), first, last);
}

double peak_nits(const Plan& plan) {
  const HdrMetadata& hdr = plan.source.appearance.hdr;
  double peak = hlg_peak_nits;  // Also the usual grade of PQ video that does not say.
  if (plan.from.transfer == ColorTransfer::pq) {
    if (hdr.mastering_display && hdr.mastering_display->max_nits >= 100)
      peak = hdr.mastering_display->max_nits;
    if (hdr.content_light && hdr.content_light->max_nits >= 100) peak = hdr.content_light->max_nits;
  }
  return std::clamp<double>(peak, sdr_white_nits, 10000);
}

/// Brings the source's values from their stated range to the usual one.
Affine from_value_range(const Plan& plan) {
  const double span = plan.value_range[1] - plan.value_range[0];
  Affine map;
  for (int index = 0; index < 4; ++index) {
    map.rows[index][index] = 1 / span;
    map.rows[index][4] = -plan.value_range[0] / span;
  }
  return map;
}

ToneMapping tone_mapping_for(const Plan& plan) {
  ToneMapping tone{};
  tone.curve = plan.from.transfer == ColorTransfer::pq ? Curve::pq : Curve::hlg;
  const Affine to_rgb = to_rgba(plan.source.format, plan.from) * from_value_range(plan);
  const Affine to_bt709 = to_bt709_primaries(plan.from.primaries);
  for (int row = 0; row < 3; ++row) {
    std::copy_n(to_rgb.rows[row].begin(), 3, tone.to_rgb[row]);
    tone.to_rgb[row][3] = static_cast<float>(to_rgb.rows[row][4]);
    std::copy_n(to_bt709.rows[row].begin(), 3, tone.to_bt709[row]);
  }
  tone.source_peak = pq_of_nits(static_cast<float>(peak_nits(plan)));
  tone.target_peak = pq_of_nits(sdr_white_nits) / tone.source_peak;
  tone.knee_nits = nits_of_pq(knee_of(tone) * tone.source_peak);
  return tone;
}

/// Builds the job for the target's components on one grid.
class PassBuilder {
 public:
  PassBuilder(const Plan& plan, bool for_chroma)
      : plan_(plan),
        for_chroma_(for_chroma),
        grid_(grid_of(plan.target.format, plan.to.siting, for_chroma)) {}

  Pass build(const TransformOptions& options, const Plane& overlay) {
    if (overlay.data != nullptr) add_overlay(*options.overlay, overlay);
    place_picture();
    choose_outputs(options);
    add_inputs();
    if (plan_.tone_maps) job_.tone = tone_mapping_for(plan_);
    if (overlay.data != nullptr) add_overlay_colors();
    return pass_;
  }

 private:
  void add_overlay(const Overlay& overlay, const Plane& pixels) {
    const auto from_edge = [](int offset, int side, int own_side) {
      return offset >= 0 ? std::min(offset, side + 1) : std::max(offset + 1, -side) + side - own_side;
    };
    job_.overlay = {pixels.data,
                    pitch_of(pixels),
                    from_edge(overlay.x, plan_.target.width, pixels.width),
                    from_edge(overlay.y, plan_.target.height, pixels.height),
                    pixels.width,
                    pixels.height,
                    grid_.x.shift,
                    grid_.y.shift,
                    overlay.opacity};
  }

  /// From here on, x and y are along the source's axes.
  void place_picture() {
    const Geometry& geometry = plan_.geometry;
    picture_ = geometry.picture;
    int width = geometry.width;
    int height = geometry.height;
    if (geometry.turn.transpose) {
      picture_ = {picture_.y, picture_.x, picture_.height, picture_.width};
      std::swap(width, height);
      std::swap(grid_.x, grid_.y);
    }
    job_.transposed = geometry.turn.transpose ? 1 : 0;
    job_.width = divide_up(width, 1 << grid_.x.shift);
    job_.height = divide_up(height, 1 << grid_.y.shift);
    job_.left = picture_.x >> grid_.x.shift;
    job_.top = picture_.y >> grid_.y.shift;
    job_.right = divide_up(picture_.x + picture_.width, 1 << grid_.x.shift);
    job_.bottom = divide_up(picture_.y + picture_.height, 1 << grid_.y.shift);
  }

  void choose_outputs(const TransformOptions& options) {
    const PixelFormat format = plan_.target.format;
    job_.output_word = word_of(format.sample);
    job_.output_shift = sample_shift(format.sample);
    job_.dithers = plan_.dithers ? 1 : 0;
    job_.highest =
        plan_.clamps ? static_cast<float>(full_scale(format.sample)) : std::numeric_limits<float>::infinity();
    job_.lowest = plan_.clamps ? 0 : -job_.highest;

    std::array<double, 4> background{};
    if (plan_.geometry.has_bars()) background = background_values(format, plan_.to, options.background);
    const LayoutTraits& layout = traits(format.layout);
    for (int component = 0; component < layout.components; ++component) {
      if (for_chroma_ != (component > 0 && layout.chroma_shift_x > 0)) continue;
      pass_.target_components[job_.output_count] = component;
      OutputComponent& output = job_.outputs[job_.output_count++];
      output.constant = static_cast<float>(matrix_.rows[component][4]);
      output.background = static_cast<float>(background[component]);
      output.scale = component < 3 ? 1 / options.deviation[component] : 1;
      output.bias = component < 3 ? -options.mean[component] * output.scale : 0;
    }
  }

  /// Only the source's components that count towards an output are read.
  void add_inputs() {
    job_.input_word = word_of(plan_.source.format.sample);
    const LayoutTraits& layout = traits(plan_.source.format.layout);
    for (int component = 0; component < 4; ++component) {
      bool counts = plan_.tone_maps && component < 3;
      for (int index = 0; index < job_.output_count; ++index) {
        const double factor = matrix_.rows[pass_.target_components[index]][component];
        job_.outputs[index].factors[job_.input_count] = static_cast<float>(factor);
        counts = counts || factor != 0;
      }
      if (!counts) continue;
      // Grey has no chroma: to be tone-mapped, it is read three times.
      const ComponentPlace place = layout.places[component];
      job_.inputs[job_.input_count++] = {add_plane(place.plane), place.offset};
    }
  }

  int add_plane(int source_plane) {
    for (int index = 0; index < job_.plane_count; ++index) {
      if (pass_.source_planes[index] == source_plane) return index;
    }
    const LayoutTraits& layout = traits(plan_.source.format.layout);
    const bool is_chroma = source_plane > 0 && layout.chroma_shift_x > 0;
    if (job_.sampling_count == 0 || is_chroma != last_was_chroma_) add_sampling(is_chroma);
    last_was_chroma_ = is_chroma;
    pass_.source_planes[job_.plane_count] = source_plane;
    job_.planes[job_.plane_count].channels = layout.channels[source_plane];
    job_.planes[job_.plane_count].sampling = job_.sampling_count - 1;
    return job_.plane_count++;
  }

  void add_sampling(bool is_chroma) {
    const Grid source = grid_of(plan_.source.format, plan_.from.siting, is_chroma);
    const Rect& window = plan_.geometry.window;
    const Turn turn = plan_.geometry.turn;
    const bool copies = is_chroma && for_chroma_ && plan_.moves_chroma;
    Sampling& sampling = job_.samplings[job_.sampling_count++];
    sampling.x = axis_between(plan_.filter, {window.x, window.width}, source.x, {picture_.x, picture_.width},
                              grid_.x, turn.flip_x, copies);
    sampling.y = axis_between(plan_.filter, {window.y, window.height}, source.y,
                              {picture_.y, picture_.height}, grid_.y, turn.flip_y, copies);
  }

  void add_overlay_colors() {
    // In HDR video a logo's white is BT.2408's reference white, not the brightest that the signal holds.
    const double white = plan_.to.transfer == ColorTransfer::pq    ? 0.58
                         : plan_.to.transfer == ColorTransfer::hlg ? 0.75
                                                                   : 1;
    const Affine colors = from_rgba(plan_.target.format, plan_.to);
    for (int index = 0; index < job_.output_count; ++index) {
      const auto& row = colors.rows[pass_.target_components[index]];
      float* const factors = job_.outputs[index].overlay;
      for (int c = 0; c < 3; ++c) factors[c] = static_cast<float>(row[c] * white / 255);
      factors[3] = static_cast<float>(row[3] + row[4]);
    }
  }

  const Plan& plan_;
  bool for_chroma_;
  Grid grid_;
  Rect picture_;
  Affine matrix_ = last_step(plan_);
  Pass pass_;
  ResampleJob& job_ = pass_.job;
  bool last_was_chroma_ = false;
};

}  // namespace

Word word_of(Sample sample) {
  if (sample == Sample::bf16) return Word::bf16;
  if (is_float(sample)) return sample == Sample::f16 ? Word::f16 : Word::f32;
  return sample == Sample::u8 ? Word::u8 : Word::u16;
}

int pitch_of(const Plane& plane) {
  if (!std::in_range<int>(plane.pitch))
    fail(ErrorCode::unsupported, "a pitch of {} bytes is over 2 GiB", plane.pitch);
  return static_cast<int>(plane.pitch);
}

Affine last_step(const Plan& plan) {
  if (!plan.tone_maps)
    return conversion(plan.source.format, plan.from, plan.target.format, plan.to) * from_value_range(plan);
  Affine scale_alpha;
  scale_alpha.rows[3] = (to_rgba(plan.source.format, plan.from) * from_value_range(plan)).rows[3];
  return from_rgba(plan.target.format, plan.to) * scale_alpha;
}

Pass make_pass(const Plan& plan, const TransformOptions& options, const Plane& overlay, bool for_chroma) {
  return PassBuilder(plan, for_chroma).build(options, overlay);
}

}  // namespace cuvio::detail
