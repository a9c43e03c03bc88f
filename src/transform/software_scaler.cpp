#include "transform/software_scaler.hpp"

extern "C" {
#include <libavutil/opt.h>
}

#include <cmath>
#include <utility>

#include "base/arithmetic.hpp"
#include "ffmpeg/pixel_formats.hpp"
#include "frame/layout_traits.hpp"
#include "frame/repack.hpp"
#include "transform/color_matrix.hpp"

namespace cuvio::detail {
namespace {

/// The format with the same samples in which libswscale sees a picture.
PixelFormat scaler_format(PixelFormat format) {
  if (format.layout == Layout::nv12) format.layout = Layout::yuv420;
  if (format.layout == Layout::nv16) format.layout = Layout::yuv422;
  if (format.sample == Sample::u10_msb) format.sample = Sample::u10;
  if (format.sample == Sample::u12_msb) format.sample = Sample::u12;
  return format;
}

/// The samples of one component that lie in `rect`, which is in luma pixels.
ComponentView part_of(const FrameAccess& pixels, PixelFormat format, int component, const Rect& rect) {
  const LayoutTraits& layout = traits(format.layout);
  const int shift_x = component == 0 ? 0 : layout.chroma_shift_x;
  const int shift_y = component == 0 ? 0 : layout.chroma_shift_y;
  ComponentView view = component_of(pixels, format, component);
  view.data += (rect.y >> shift_y) * view.pitch + (rect.x >> shift_x) * view.step * view.bytes;
  view.width = divide_up(rect.width, 1 << shift_x);
  view.height = divide_up(rect.height, 1 << shift_y);
  return view;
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

void move_samples(const Frame& source, const Rect& window, Turn turn, const Frame& target,
                  const Rect& place) {
  const FrameAccess from = source.access();
  const FrameAccess to = target.access();
  for (int index = 0; index < traits(target.format().layout).components; ++index) {
    repack(turned(part_of(from, source.format(), index, window), turn),
           part_of(to, target.format(), index, place));
  }
}

void fill(const Frame& target, const std::array<double, 4>& values) {
  const FrameAccess pixels = target.access();
  for (int index = 0; index < traits(target.format().layout).components; ++index) {
    const ComponentView view = component_of(pixels, target.format(), index);
    auto word =
        static_cast<std::uint16_t>(std::lround(std::min(values[index], full_scale(target.format().sample))));
    auto byte = static_cast<std::uint8_t>(word);
    std::uint8_t* const value = view.bytes == 1 ? &byte : reinterpret_cast<std::uint8_t*>(&word);
    repack({.data = value, .step = 0, .bytes = view.bytes}, view);
  }
}

Rect whole(const Frame& frame) { return {0, 0, frame.width(), frame.height()}; }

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
  set_option(scaler, "src_format", to_av(scaler_format(plan.source.format)));
  set_option(scaler, "dstw", geometry.unturned_width());
  set_option(scaler, "dsth", geometry.unturned_height());
  set_option(scaler, "dst_format", to_av(scaler_format(plan.target.format)));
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
  if (is_float(plan.source.format.sample) || is_float(plan.target.format.sample)) return false;
  return !plan.tone_maps && !plan.adds_to_values;
}

SoftwareScaler::SoftwareScaler(const Plan& plan, const std::array<float, 3>& background, FramePool scratch)
    : plan_(plan), background_(background), scratch_(std::move(scratch)) {}

void SoftwareScaler::run(const Frame& source, const Frame& target) const {
  const Geometry& geometry = plan_.geometry;
  if (geometry.has_bars()) {
    fill(target, from_rgba(target.format(), plan_.to)({background_[0], background_[1], background_[2], 1}));
  }
  if (plan_.only_moves() &&
      traits(source.format().layout).components >= traits(target.format().layout).components) {
    return move_samples(source, geometry.window, geometry.turn, target, geometry.picture);
  }
  // libswscale reads and writes past the ends of rows, so it sees only frames that have room for that.
  const Frame window =
      scratch_.acquire(scaler_format(source.format()), geometry.window.width, geometry.window.height);
  move_samples(source, geometry.window, {}, window, whole(window));
  const Frame scaled = scale(window);
  move_samples(scaled, whole(scaled), geometry.turn, target, geometry.picture);
}

Frame SoftwareScaler::scale(const Frame& window) const {
  AvScaler scaler;
  if (const std::lock_guard lock(mutex_); !idle_scalers_.empty()) {
    scaler = std::move(idle_scalers_.back());
    idle_scalers_.pop_back();
  }
  if (!scaler) scaler = make_scaler(plan_);

  Frame scaled = scratch_.acquire(scaler_format(plan_.target.format), plan_.geometry.unturned_width(),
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
