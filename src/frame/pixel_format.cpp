#include "cuvio/pixel_format.hpp"

#include <array>
#include <string_view>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio {
namespace {

using detail::LayoutTraits;

// Both tables follow their enum's order.
constexpr std::array<LayoutTraits, 13> layouts{{
    {"nv12", false, 3, 2, 1, 1, {1, 2}, {{0, 0}, {1, 0}, {1, 1}}},
    {"nv16", false, 3, 2, 1, 0, {1, 2}, {{0, 0}, {1, 0}, {1, 1}}},
    {"yuv420", false, 3, 3, 1, 1, {1, 1, 1}, {{0, 0}, {1, 0}, {2, 0}}},
    {"yuv422", false, 3, 3, 1, 0, {1, 1, 1}, {{0, 0}, {1, 0}, {2, 0}}},
    {"yuv444", false, 3, 3, 0, 0, {1, 1, 1}, {{0, 0}, {1, 0}, {2, 0}}},
    {"gray", false, 1, 1, 0, 0, {1}, {{0, 0}}},
    {"rgb", true, 3, 1, 0, 0, {3}, {{0, 0}, {0, 1}, {0, 2}}},
    {"bgr", true, 3, 1, 0, 0, {3}, {{0, 2}, {0, 1}, {0, 0}}},
    {"rgba", true, 4, 1, 0, 0, {4}, {{0, 0}, {0, 1}, {0, 2}, {0, 3}}},
    {"bgra", true, 4, 1, 0, 0, {4}, {{0, 2}, {0, 1}, {0, 0}, {0, 3}}},
    {"rgb_planar", true, 3, 3, 0, 0, {1, 1, 1}, {{0, 0}, {1, 0}, {2, 0}}},
    {"bgr_planar", true, 3, 3, 0, 0, {1, 1, 1}, {{2, 0}, {1, 0}, {0, 0}}},
    {"rgba_planar", true, 4, 4, 0, 0, {1, 1, 1, 1}, {{0, 0}, {1, 0}, {2, 0}, {3, 0}}},
}};

struct SampleTraits {
  const char* name;
  int bits;
  int bytes;
  int shift;
};

constexpr std::array<SampleTraits, 9> samples{{
    {"u8", 8, 1, 0},
    {"u10", 10, 2, 0},
    {"u12", 12, 2, 0},
    {"u10_msb", 10, 2, 6},
    {"u12_msb", 12, 2, 4},
    {"u16", 16, 2, 0},
    {"f16", 16, 2, 0},
    {"f32", 32, 4, 0},
    {"bf16", 16, 2, 0},
}};

const SampleTraits& sample_traits(Sample sample) { return samples[static_cast<std::size_t>(sample)]; }

struct UsualName {
  std::string_view name;
  PixelFormat format;
};

// The first name of a format is the one that is written.
constexpr std::array<UsualName, 22> usual_names{{
    {"nv12", formats::nv12},
    {"p010", formats::p010},
    {"p012", formats::p012},
    {"p016", formats::p016},
    {"nv16", {Layout::nv16, Sample::u8}},
    {"p210", {Layout::nv16, Sample::u10_msb}},
    {"yuv420p", formats::yuv420p},
    {"yuv422p", formats::yuv422p},
    {"yuv444p", formats::yuv444p},
    {"yuv420p10", formats::yuv420p10},
    {"yuv422p10", {Layout::yuv422, Sample::u10}},
    {"yuv444p10", {Layout::yuv444, Sample::u10}},
    {"yuv420p12", {Layout::yuv420, Sample::u12}},
    {"yuv422p12", {Layout::yuv422, Sample::u12}},
    {"yuv444p12", {Layout::yuv444, Sample::u12}},
    {"gray", formats::gray},
    {"rgb", formats::rgb},
    {"bgr", formats::bgr},
    {"rgba", formats::rgba},
    {"bgra", formats::bgra},
    {"rgb24", formats::rgb},
    {"bgr24", formats::bgr},
}};

template <class Table>
std::string names_in(const Table& table) {
  std::string names;
  for (const auto& entry : table) names += fmt::format("{}{}", names.empty() ? "" : ", ", entry.name);
  return names;
}

/// The table's size if the name is not in it.
template <class Table>
std::size_t index_in(const Table& table, std::string_view name) {
  std::size_t index = 0;
  while (index < table.size() && name != table[index].name) ++index;
  return index;
}

}  // namespace

const LayoutTraits& detail::traits(Layout layout) noexcept {
  return layouts[static_cast<std::size_t>(layout)];
}

int detail::sample_shift(Sample sample) noexcept { return sample_traits(sample).shift; }

Sample detail::decoded_sample(int bits) noexcept {
  if (bits <= 8) return Sample::u8;
  if (bits <= 10) return Sample::u10_msb;
  return bits <= 12 ? Sample::u12_msb : Sample::u16;
}

PixelFormat detail::in_planes(PixelFormat format) noexcept {
  if (format.layout == Layout::nv12) format.layout = Layout::yuv420;
  if (format.layout == Layout::nv16) format.layout = Layout::yuv422;
  if (format.sample == Sample::u10_msb) format.sample = Sample::u10;
  if (format.sample == Sample::u12_msb) format.sample = Sample::u12;
  return format;
}

std::size_t detail::picture_bytes(PixelFormat format, int width, int height) noexcept {
  std::size_t bytes = 0;
  for (int plane = 0; plane < plane_count(format); ++plane) {
    const PlaneShape shape = plane_shape(format, width, height, plane);
    bytes += shape.row_bytes * shape.height;
  }
  return bytes;
}

int plane_count(PixelFormat format) noexcept { return detail::traits(format.layout).planes; }
int bit_depth(Sample sample) noexcept { return sample_traits(sample).bits; }
int bytes_per_sample(Sample sample) noexcept { return sample_traits(sample).bytes; }

PlaneShape plane_shape(PixelFormat format, int width, int height, int plane) noexcept {
  const LayoutTraits& layout = detail::traits(format.layout);
  if (plane < 0 || plane >= layout.planes) return {};
  if (plane > 0) {
    width = detail::divide_up(width, 1 << layout.chroma_shift_x);
    height = detail::divide_up(height, 1 << layout.chroma_shift_y);
  }
  const int channels = layout.channels[plane];
  return {width, height, channels,
          static_cast<std::size_t>(width) * channels * bytes_per_sample(format.sample)};
}

std::string to_string(PixelFormat format) {
  for (const UsualName& usual : usual_names) {
    if (usual.format == format) return std::string(usual.name);
  }
  return fmt::format("{}:{}", detail::traits(format.layout).name, sample_traits(format.sample).name);
}

PixelFormat parse_pixel_format(const std::string& name) {
  std::string wanted = detail::lower_case(name);
  // FFmpeg's names for deep formats end in the byte order, which is always the host's here.
  if (wanted.ends_with("le")) wanted.resize(wanted.size() - 2);
  if (const std::size_t usual = index_in(usual_names, wanted); usual < usual_names.size()) {
    return usual_names[usual].format;
  }
  const std::size_t colon = wanted.find(':');
  const std::size_t layout = index_in(layouts, wanted.substr(0, colon));
  const std::size_t sample = colon == std::string::npos ? 0 : index_in(samples, wanted.substr(colon + 1));
  if (layout == layouts.size() || sample == samples.size()) {
    detail::fail(
        ErrorCode::invalid_argument,
        "unknown pixel format '{}'; use one of {}; or LAYOUT:SAMPLE, with a layout of {} and a sample of {}",
        name, names_in(usual_names), names_in(layouts), names_in(samples));
  }
  return {static_cast<Layout>(layout), static_cast<Sample>(sample)};
}

}  // namespace cuvio
