#include "ffmpeg/appearance.hpp"

extern "C" {
#include <libavutil/mastering_display_metadata.h>
#include <libavutil/spherical.h>
#include <libavutil/stereo3d.h>
}

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <tuple>

#include "ffmpeg/compat.hpp"
#include "ffmpeg/pixel_formats.hpp"
#include "frame/margins.hpp"

namespace cuvio::detail {
namespace {

using Bytes = std::span<const std::uint8_t>;

/// Maps a stored point (x, y) to the shown one (a x + c y, b x + d y), as {a, b, 0, c, d, 0, 0, 0, 1}.
using DisplayMatrix = std::array<std::int32_t, 9>;

// ChromaSiting and ColorRange number their values as FFmpeg does.
static_assert(static_cast<int>(ChromaSiting::bottom) == AVCHROMA_LOC_BOTTOM);
static_assert(static_cast<int>(ColorRange::full) == AVCOL_RANGE_JPEG);

template <class T>
std::optional<T> read_as(Bytes bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  T value{};
  std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

template <class T>
Bytes bytes_of(const std::optional<T>& value) {
  return value ? Bytes(reinterpret_cast<const std::uint8_t*>(&*value), sizeof(T)) : Bytes();
}

Orientation orientation_from(Bytes bytes) {
  const auto matrix = read_as<DisplayMatrix>(bytes);
  if (!matrix) return {};
  const double a = (*matrix)[0];
  const double b = (*matrix)[1];
  const bool mirror = a * (*matrix)[4] - b * (*matrix)[3] < 0;
  const long quarter_turns = std::lround(std::atan2(b, mirror ? -a : a) * 2 / std::numbers::pi);
  return {static_cast<int>((quarter_turns + 4) % 4 * 90), mirror};
}

std::optional<DisplayMatrix> to_av(Orientation orientation) {
  if (orientation == Orientation{}) return std::nullopt;
  const double angle = orientation.rotation * std::numbers::pi / 180;
  const auto cosine = static_cast<std::int32_t>(std::lround(std::cos(angle) * 65536));
  const auto sine = static_cast<std::int32_t>(std::lround(std::sin(angle) * 65536));
  const int flip = orientation.mirror ? -1 : 1;
  return DisplayMatrix{flip * cosine, sine, 0, flip * -sine, cosine, 0, 0, 0, 1 << 30};
}

/// Top, bottom, left and right, in little-endian words as on every machine that CUDA runs on.
using Cropping = std::array<std::int32_t, 4>;
static_assert(std::endian::native == std::endian::little);

Margins margins_from(Bytes bytes, int width, int height) {
  const auto [top, bottom, left, right] = read_as<Cropping>(bytes).value_or(Cropping{});
  const Margins margins{left, top, right, bottom};
  return leaves_a_picture(margins, width, height) ? margins : Margins{};
}

std::optional<Cropping> to_av(const Margins& margins) {
  if (margins == Margins{}) return std::nullopt;
  return Cropping{margins.top, margins.bottom, margins.left, margins.right};
}

double value_of(AVRational fraction) { return fraction.den != 0 ? av_q2d(fraction) : 0; }

HdrMetadata hdr_from(Bytes mastering_bytes, Bytes light_bytes) {
  HdrMetadata hdr;
  const auto mastering = read_as<AVMasteringDisplayMetadata>(mastering_bytes);
  if (mastering && (mastering->has_primaries != 0 || mastering->has_luminance != 0)) {
    MasteringDisplay& display = hdr.mastering_display.emplace();
    for (std::size_t index = 0; index < display.primaries.size(); ++index) {
      display.primaries[index] = {value_of(mastering->display_primaries[index][0]),
                                  value_of(mastering->display_primaries[index][1])};
    }
    display.white_point = {value_of(mastering->white_point[0]), value_of(mastering->white_point[1])};
    display.min_nits = value_of(mastering->min_luminance);
    display.max_nits = value_of(mastering->max_luminance);
  }
  if (const auto light = read_as<AVContentLightMetadata>(light_bytes)) {
    hdr.content_light = ContentLight{static_cast<int>(light->MaxCLL), static_cast<int>(light->MaxFALL)};
  }
  return hdr;
}

std::optional<AVMasteringDisplayMetadata> to_av(const std::optional<MasteringDisplay>& display) {
  if (!display) return std::nullopt;
  // The units of SMPTE ST 2086.
  const auto coordinate = [](double value) {
    return AVRational{static_cast<int>(std::lround(value * 50000)), 50000};
  };
  const auto nits = [](double value) {
    return AVRational{static_cast<int>(std::lround(value * 10000)), 10000};
  };
  AVMasteringDisplayMetadata mastering{};
  for (std::size_t index = 0; index < display->primaries.size(); ++index) {
    mastering.display_primaries[index][0] = coordinate(display->primaries[index].x);
    mastering.display_primaries[index][1] = coordinate(display->primaries[index].y);
  }
  mastering.white_point[0] = coordinate(display->white_point.x);
  mastering.white_point[1] = coordinate(display->white_point.y);
  mastering.min_luminance = nits(display->min_nits);
  mastering.max_luminance = nits(display->max_nits);
  mastering.has_primaries = display->white_point.x > 0 ? 1 : 0;
  mastering.has_luminance = display->max_nits > 0 ? 1 : 0;
  return mastering;
}

std::optional<AVContentLightMetadata> to_av(const std::optional<ContentLight>& light) {
  if (!light) return std::nullopt;
  return AVContentLightMetadata{static_cast<unsigned>(light->max_nits),
                                static_cast<unsigned>(light->max_average_nits)};
}

std::optional<StereoViews> stereo_from(Bytes bytes) {
  const auto stereo = read_as<AVStereo3D>(bytes);
  if (!stereo || stereo->type == AV_STEREO3D_2D || stereo->type > AV_STEREO3D_COLUMNS) return std::nullopt;
  return StereoViews{static_cast<StereoPacking>(stereo->type),
                     (stereo->flags & AV_STEREO3D_FLAG_INVERT) != 0};
}

std::optional<AVStereo3D> to_av(const std::optional<StereoViews>& views) {
  if (!views) return std::nullopt;
  // Newer versions have further fields, whose defaults are not zero.
  const std::unique_ptr<AVStereo3D, decltype(&av_free)> stereo(allocated(av_stereo3d_alloc()), av_free);
  stereo->type = static_cast<AVStereo3DType>(views->packing);
  stereo->flags = views->right_first ? AV_STEREO3D_FLAG_INVERT : 0;
  return *stereo;
}

constexpr double steps_per_degree = 1 << 16;

std::optional<Sphere> sphere_from(Bytes bytes) {
  const auto map = read_as<AVSphericalMapping>(bytes);
  if (!map || map->projection > AV_SPHERICAL_EQUIRECTANGULAR_TILE) return std::nullopt;
  return Sphere{static_cast<Projection>(map->projection),
                map->yaw / steps_per_degree,
                map->pitch / steps_per_degree,
                map->roll / steps_per_degree,
                {map->bound_left, map->bound_top, map->bound_right, map->bound_bottom},
                map->padding};
}

std::optional<AVSphericalMapping> to_av(const std::optional<Sphere>& sphere) {
  if (!sphere) return std::nullopt;
  const auto steps = [](double degrees) {
    return static_cast<std::int32_t>(std::lround(degrees * steps_per_degree));
  };
  AVSphericalMapping map{};
  map.projection = static_cast<AVSphericalProjection>(sphere->projection);
  map.yaw = steps(sphere->yaw);
  map.pitch = steps(sphere->pitch);
  map.roll = steps(sphere->roll);
  std::tie(map.bound_left, map.bound_top, map.bound_right, map.bound_bottom) = std::tuple_cat(sphere->bounds);
  map.padding = sphere->padding;
  return map;
}

/// FFmpeg's three structs name the matrix field in two ways, so it is passed apart.
template <class Described>
Appearance basics_of(const Described& described, AVColorSpace matrix, int format) {
  Appearance appearance;
  const bool full_range = implies_full_range(static_cast<AVPixelFormat>(format));
  appearance.color = {static_cast<ColorMatrix>(matrix),
                      described.color_primaries == AVCOL_PRI_RESERVED0
                          ? ColorPrimaries::unspecified
                          : static_cast<ColorPrimaries>(described.color_primaries),
                      described.color_trc == AVCOL_TRC_RESERVED0
                          ? ColorTransfer::unspecified
                          : static_cast<ColorTransfer>(described.color_trc),
                      full_range ? ColorRange::full : static_cast<ColorRange>(described.color_range),
                      static_cast<ChromaSiting>(described.chroma_location)};
  if (const Rational aspect = from_av(described.sample_aspect_ratio); aspect.known())
    appearance.pixel_aspect = aspect;
  return appearance;
}

template <class Described>
void describe_basics(Described& described, AVColorSpace& matrix, const Appearance& appearance) {
  matrix = static_cast<AVColorSpace>(appearance.color.matrix);
  described.color_primaries = static_cast<AVColorPrimaries>(appearance.color.primaries);
  described.color_trc = static_cast<AVColorTransferCharacteristic>(appearance.color.transfer);
  described.color_range = static_cast<AVColorRange>(appearance.color.range);
  described.sample_aspect_ratio = detail::to_av(appearance.pixel_aspect);
}

// TB and BT are, in the files that exist, what TT and BB are: FFmpeg itself writes TB for top field first.
FieldOrder field_order_from(AVFieldOrder order) {
  if (order == AV_FIELD_TT || order == AV_FIELD_TB) return FieldOrder::top_first;
  if (order == AV_FIELD_BB || order == AV_FIELD_BT) return FieldOrder::bottom_first;
  return FieldOrder::progressive;
}

AVFieldOrder to_av(FieldOrder order) {
  if (order == FieldOrder::progressive) return AV_FIELD_PROGRESSIVE;
  return order == FieldOrder::top_first ? AV_FIELD_TT : AV_FIELD_BB;
}

Bytes side_data(const AVFrame& frame, AVFrameSideDataType type) {
  const AVFrameSideData* const entry = av_frame_get_side_data(&frame, type);
  return entry != nullptr ? Bytes(entry->data, entry->size) : Bytes();
}

void set_side_data(AVFrame& frame, AVFrameSideDataType type, Bytes bytes) {
  av_frame_remove_side_data(&frame, type);
  if (bytes.empty()) return;
  std::copy(bytes.begin(), bytes.end(), allocated(av_frame_new_side_data(&frame, type, bytes.size()))->data);
}

template <class StreamOrParameters>
void read_side_data(const StreamOrParameters& stream, Appearance& appearance) {
  appearance.orientation = orientation_from(stream_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX));
  appearance.hdr = hdr_from(stream_side_data(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA),
                            stream_side_data(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL));
  appearance.stereo = stereo_from(stream_side_data(stream, AV_PKT_DATA_STEREO3D));
  appearance.sphere = sphere_from(stream_side_data(stream, AV_PKT_DATA_SPHERICAL));
}

template <class StreamOrParameters>
void write_side_data(StreamOrParameters& stream, const Appearance& appearance) {
  set_stream_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, bytes_of(to_av(appearance.orientation)));
  set_stream_side_data(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA,
                       bytes_of(to_av(appearance.hdr.mastering_display)));
  set_stream_side_data(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL,
                       bytes_of(to_av(appearance.hdr.content_light)));
  set_stream_side_data(stream, AV_PKT_DATA_STEREO3D, bytes_of(to_av(appearance.stereo)));
  set_stream_side_data(stream, AV_PKT_DATA_SPHERICAL, bytes_of(to_av(appearance.sphere)));
}

}  // namespace

Appearance appearance_of(const AVCodecParameters& parameters) {
  Appearance appearance = basics_of(parameters, parameters.color_space, parameters.format);
  appearance.field_order = field_order_from(parameters.field_order);
  read_side_data(parameters, appearance);
  if (const auto type = cropping_side_data()) {
    appearance.margins =
        margins_from(stream_side_data(parameters, *type), parameters.width, parameters.height);
  }
  return appearance;
}

Appearance appearance_of(const AVStream& stream) {
  Appearance appearance = appearance_of(*stream.codecpar);
  if (const Rational aspect = from_av(stream.sample_aspect_ratio); aspect.known())
    appearance.pixel_aspect = aspect;
  read_side_data(stream, appearance);
  return appearance;
}

Appearance appearance_of(const AVFrame& frame) {
  Appearance appearance = basics_of(frame, frame.colorspace, frame.format);
  appearance.field_order = field_order_of(frame);
  appearance.orientation = orientation_from(side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX));
  appearance.hdr = hdr_from(side_data(frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA),
                            side_data(frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL));
  return appearance;
}

void describe(AVCodecParameters& parameters, const Appearance& appearance) {
  describe_basics(parameters, parameters.color_space, appearance);
  parameters.chroma_location = static_cast<AVChromaLocation>(appearance.color.siting);
  parameters.field_order = to_av(appearance.field_order);
  write_side_data(parameters, appearance);
  if (const auto type = cropping_side_data())
    set_stream_side_data(parameters, *type, bytes_of(to_av(appearance.margins)));
}

void describe(AVStream& stream, const Appearance& appearance) {
  describe(*stream.codecpar, appearance);
  stream.sample_aspect_ratio = stream.codecpar->sample_aspect_ratio;
  write_side_data(stream, appearance);
}

void describe(AVFrame& frame, const Appearance& appearance) {
  describe_basics(frame, frame.colorspace, appearance);
  frame.chroma_location = static_cast<AVChromaLocation>(appearance.color.siting);
  set_field_order(frame, appearance.field_order);
  set_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX, bytes_of(to_av(appearance.orientation)));
  set_side_data(frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA,
                bytes_of(to_av(appearance.hdr.mastering_display)));
  set_side_data(frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL, bytes_of(to_av(appearance.hdr.content_light)));
}

void describe(AVCodecContext& encoder, const Appearance& appearance) {
  describe_basics(encoder, encoder.colorspace, appearance);
  encoder.chroma_sample_location = static_cast<AVChromaLocation>(appearance.color.siting);
  encoder.field_order = to_av(appearance.field_order);
}

FrameProperties properties_of(const AVFrame& frame, Rational time_base) {
  return {.pts = frame.pts,
          .duration = duration_of(frame),
          .time_base = time_base,
          .appearance = appearance_of(frame),
          .key_frame = is_key_frame(frame),
          .damaged = frame.decode_error_flags != 0 || (frame.flags & AV_FRAME_FLAG_CORRUPT) != 0};
}

void describe(AVFrame& frame, const FrameProperties& properties) {
  frame.pts = properties.pts;
  frame.time_base = detail::to_av(properties.time_base);
  set_duration(frame, properties.duration);
  set_key_frame(frame, properties.key_frame);
  if (properties.damaged) frame.flags |= AV_FRAME_FLAG_CORRUPT;
  describe(frame, properties.appearance);
}

}  // namespace cuvio::detail
