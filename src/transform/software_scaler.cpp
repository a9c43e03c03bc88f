#include "transform/software_scaler.hpp"

extern "C" {
#include <libavutil/opt.h>
}

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.hpp"
#include "ffmpeg/pixel_formats.hpp"
#include "frame/layout_traits.hpp"
#include "frame/repack.hpp"
#include "transform/color_matrix.hpp"

namespace cuvio::detail {
namespace {

/// What libswscale writes. For packed RGB it would be slower, and take chroma from the wrong rows.
PixelFormat scaled_format(PixelFormat target) {
  if (traits(target.layout).is_rgb) {
    target.layout = traits(target.layout).components == 3 ? Layout::rgb_planar : Layout::rgba_planar;
  }
  return in_planes(target);
}

/// A rectangle, in luma pixels, of a picture in host memory.
struct Part {
  Planes planes;
  PixelFormat format;
  Rect rect;

  int components() const { return traits(format.layout).components; }

  ComponentView component(int index) const {
    const LayoutTraits& layout = traits(format.layout);
    const int shift_x = index == 0 ? 0 : layout.chroma_shift_x;
    const int shift_y = index == 0 ? 0 : layout.chroma_shift_y;
    ComponentView view = component_of(planes[layout.places[index].plane], format, index);
    view.data += (rect.y >> shift_y) * view.pitch + (rect.x >> shift_x) * view.step * view.bytes;
    view.width = divide_up(rect.width, 1 << shift_x);
    view.height = divide_up(rect.height, 1 << shift_y);
    return view;
  }
};

Part whole(const Frame& frame) {
  return {FrameBuffer::of(frame)->planes(), frame.format(), {0, 0, frame.width(), frame.height()}};
}

ComponentView turned(ComponentView view, Turn turn) {
  if (turn.flip_x) {
    view.data += (view.width - 1) * view.step * view.bytes;
    view.step = -view.step;
  }
  if (turn.flip_y) {
    view.data += (view.height - 1) * view.pitch;
    view.pitch = -view.pitch;
  }
  if (turn.transpose) {
    std::swap(view.width, view.height);
    view.step = static_cast<int>(std::exchange(view.pitch, view.step * view.bytes) / view.bytes);
  }
  return view;
}

void move_samples(const Part& source, Turn turn, const Part& target) {
  for (int index = 0; index < target.components(); ++index) {
    repack(turned(source.component(index), turn), target.component(index));
  }
}

void fill(const Part& target, const std::array<double, 4>& values) {
  for (int index = 0; index < target.components(); ++index) {
    const ComponentView view = target.component(index);
    auto word = static_cast<std::uint16_t>(values[index]);
    auto byte = static_cast<std::uint8_t>(word);
    repack({.data = view.bytes == 1 ? &byte : reinterpret_cast<std::uint8_t*>(&word),
            .step = 0,
            .bytes = view.bytes},
           view);
  }
}

bool only_moves_components(const Plan& plan) {
  return plan.only_moves() &&
         traits(plan.source.format.layout).components >= traits(plan.target.format.layout).components;
}

/// libswscale stretches chroma planes over each other, which is right only if they end with the luma.
bool has_whole_chroma(PixelFormat format, const Rect& rect) {
  const LayoutTraits& layout = traits(format.layout);
  return (rect.x | rect.width) % (1 << layout.chroma_shift_x) == 0 &&
         (rect.y | rect.height) % (1 << layout.chroma_shift_y) == 0;
}

bool converts_exactly(const Plan& plan) {
  const PixelFormat source = plan.source.format;
  const PixelFormat target = plan.target.format;
  if (plan.keeps_color()) {
    // It changes depth by shifting, as limited range does, and always dithers when it drops bits.
    const int added_bits = bit_depth(target.sample) - bit_depth(source.sample);
    return added_bits == 0 || (plan.from.range == ColorRange::limited && source.layout != Layout::gray &&
                               !traits(source.layout).is_rgb && (added_bits > 0 || plan.dithers));
  }
  const bool from_rgb = traits(source.layout).is_rgb;
  const Color& rgb = from_rgb ? plan.from : plan.to;
  const Color& yuv = from_rgb ? plan.to : plan.from;
  const bool usual_matrix = yuv.matrix == ColorMatrix::bt601 || yuv.matrix == ColorMatrix::bt470bg ||
                            yuv.matrix == ColorMatrix::bt709 || yuv.matrix == ColorMatrix::bt2020;
  return from_rgb != traits(target.layout).is_rgb && source.sample == Sample::u8 &&
         target.sample == Sample::u8 && source.layout != Layout::gray && target.layout != Layout::gray &&
         rgb.range == ColorRange::full && usual_matrix;
}

void set_option(SwsContext* scaler, const char* name, std::int64_t value) {
  check_av(av_opt_set_int(scaler, name, value, 0), "set up libswscale");
}

void set_siting(SwsContext* scaler, const std::string& side, PixelFormat format, ChromaOffset offset) {
  const LayoutTraits& layout = traits(format.layout);
  if (layout.chroma_shift_x > 0)
    set_option(scaler, (side + "_h_chr_pos").c_str(), std::lround(256 * offset.x));
  if (layout.chroma_shift_y > 0)
    set_option(scaler, (side + "_v_chr_pos").c_str(), std::lround(256 * offset.y));
}

ChromaOffset before_turn(ChromaOffset offset, Turn turn) {
  if (turn.transpose) std::swap(offset.x, offset.y);
  return {turn.flip_x ? 1 - offset.x : offset.x, turn.flip_y ? 1 - offset.y : offset.y};
}

AvScaler make_scaler(const Plan& plan) {
  constexpr std::array<int, 5> filters{SWS_POINT, SWS_BILINEAR, SWS_BICUBIC, SWS_LANCZOS, SWS_AREA};
  const Geometry& geometry = plan.geometry;
  AvScaler owner(allocated(sws_alloc_context()));
  SwsContext* const scaler = owner.get();
  set_option(scaler, "srcw", geometry.window.width);
  set_option(scaler, "srch", geometry.window.height);
  set_option(scaler, "src_format", to_av(in_planes(plan.source.format)));
  set_option(scaler, "dstw", geometry.unturned_width());
  set_option(scaler, "dsth", geometry.unturned_height());
  set_option(scaler, "dst_format", to_av(scaled_format(plan.target.format)));
  const int exact_color = plan.keeps_color() ? 0 : SWS_ACCURATE_RND;
  set_option(scaler, "sws_flags",
             filters[static_cast<int>(plan.filter)] | exact_color | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP);
  if (plan.filter == Filter::bicubic) {
    check_av(av_opt_set_double(scaler, "param1", 0.5, 0), "set up libswscale");  // Catmull-Rom
  }
  const ChromaOffset source_offset = offset_of(plan.from.siting);
  set_siting(scaler, "src", plan.source.format, source_offset);
  set_siting(scaler, "dst", plan.target.format,
             plan.moves_chroma ? source_offset : before_turn(offset_of(plan.to.siting), geometry.turn));
  const int from_full = plan.from.range == ColorRange::full ? 1 : 0;
  const int to_full = plan.to.range == ColorRange::full ? 1 : 0;
  set_option(scaler, "src_range", from_full);
  set_option(scaler, "dst_range", to_full);
  check_av(sws_init_context(scaler, nullptr, nullptr), "set up libswscale");
  if (!plan.keeps_color()) {
    const ColorMatrix matrix = plan.from.matrix == ColorMatrix::rgb ? plan.to.matrix : plan.from.matrix;
    const int* const table = sws_getCoefficients(static_cast<int>(matrix));
    check_av(sws_setColorspaceDetails(scaler, table, from_full, table, to_full, 0, 1 << 16, 1 << 16),
             "set libswscale's colours");
  }
  return owner;
}

struct AvPlanes {
  std::array<std::uint8_t*, max_planes> data{};
  std::array<int, max_planes> pitches{};
};

AvPlanes av_planes(const Frame& frame) {
  AvPlanes planes;
  const FrameAccess pixels = frame.access();
  for (int index = 0; index < plane_count(frame.format()); ++index) {
    planes.data[av_plane(frame.format(), index)] = pixels.plane(index).data;
    planes.pitches[av_plane(frame.format(), index)] = static_cast<int>(pixels.plane(index).pitch);
  }
  return planes;
}

}  // namespace

bool SoftwareScaler::can_do(const Plan& plan) {
  const PixelFormat source = plan.source.format;
  const PixelFormat target = plan.target.format;
  if (is_float(source.sample) || is_float(target.sample) || plan.tone_maps || plan.adds_to_values)
    return false;
  if (only_moves_components(plan)) return true;

  const Geometry& geometry = plan.geometry;
  const LayoutTraits& layout = traits(target.layout);
  if (geometry.turn.transpose && layout.chroma_shift_x != layout.chroma_shift_y) return false;
  // Its filters have a limited length, and it misplaces the few pixels of a tiny picture.
  const auto suits = [](int from, int to) { return std::min(from, to) >= 16 && from <= 16 * to; };
  return plan.filter != Filter::nearest && suits(geometry.window.width, geometry.unturned_width()) &&
         suits(geometry.window.height, geometry.unturned_height()) &&
         has_whole_chroma(source, geometry.window) && has_whole_chroma(target, geometry.picture) &&
         converts_exactly(plan) && sws_isSupportedInput(to_av(in_planes(source))) != 0 &&
         sws_isSupportedOutput(to_av(scaled_format(target))) != 0;
}

SoftwareScaler::SoftwareScaler(const Plan& plan, const std::array<float, 3>& background, FramePool scratch)
    : plan_(plan), background_(background), scratch_(std::move(scratch)) {}

void SoftwareScaler::run(const Planes& source, const Planes& target) const {
  const Geometry& geometry = plan_.geometry;
  const Part from{source, plan_.source.format, geometry.window};
  const Part to{target, plan_.target.format, geometry.picture};
  if (geometry.has_bars()) {
    fill({target, to.format, {0, 0, geometry.width, geometry.height}},
         background_values(to.format, plan_.to, background_));
  }
  if (only_moves_components(plan_)) return move_samples(from, geometry.turn, to);

  // libswscale reads and writes past the ends of rows, so it sees only frames that have room for that.
  const Frame window = scratch_.acquire(in_planes(from.format), from.rect.width, from.rect.height);
  move_samples(from, {}, whole(window));
  const Frame scaled = scale(window);
  move_samples(whole(scaled), geometry.turn, to);
}

Frame SoftwareScaler::scale(const Frame& window) const {
  AvScaler scaler;
  if (const std::lock_guard lock(mutex_); !idle_scalers_.empty()) {
    scaler = std::move(idle_scalers_.back());
    idle_scalers_.pop_back();
  }
  if (!scaler) scaler = make_scaler(plan_);

  Frame scaled = scratch_.acquire(scaled_format(plan_.target.format), plan_.geometry.unturned_width(),
                                  plan_.geometry.unturned_height());
  const AvPlanes from = av_planes(window);
  const AvPlanes to = av_planes(scaled);
  check_av(sws_scale(scaler.get(), from.data.data(), from.pitches.data(), 0, window.height(), to.data.data(),
                     to.pitches.data()),
           "convert a picture");
  const std::lock_guard lock(mutex_);
  idle_scalers_.push_back(std::move(scaler));
  return scaled;
}

}  // namespace cuvio::detail
