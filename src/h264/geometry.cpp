#include "h264/geometry.hpp"

#include "base/arithmetic.hpp"

namespace cuvio::detail::h264 {
namespace {

PlaneLayout plane_at(int start, int width, int height) {
  const int strip = 8 * (height + 2 * margin_y);
  const int tile_columns = divide_up(width + 2 * margin_x, tile_size);
  return {.origin = start + margin_x / 8 * strip + 8 * margin_y,
          .strip = strip,
          .width = width,
          .height = height,
          .bytes = round_up((width + 2 * margin_x) / 8 * strip, 256),
          .tile_columns = tile_columns,
          .tiles = tile_columns * divide_up(height + 2 * margin_y, tile_size)};
}

}  // namespace

Common lay_out(int width, int height, const Parameters& parameters) {
  Common common{};
  common.parameters = parameters;
  common.columns = divide_up(width, 16);
  common.rows = divide_up(height, 16);
  common.chroma = plane_at(0, 8 * common.columns, 8 * common.rows);
  common.luma = plane_at(2 * common.chroma.bytes, 16 * common.columns, 16 * common.rows);
  int start = static_cast<int>(plain_bytes(common));
  const PlaneLayout* larger = &common.luma;
  for (PlaneLayout& layout : common.reduced) {
    layout = plane_at(start, round_up(larger->width / 2, 8), round_up(larger->height / 2, 8));
    start += layout.bytes;
    larger = &layout;
  }
  return common;
}

std::size_t plain_bytes(const Common& common) { return 2 * common.chroma.bytes + common.luma.bytes; }

std::size_t source_bytes(const Common& common) {
  std::size_t bytes = plain_bytes(common);
  for (const PlaneLayout& layout : common.reduced) bytes += layout.bytes;
  return bytes;
}

std::size_t reference_bytes(const Common& common) { return plain_bytes(common) + 3 * common.luma.bytes; }

}  // namespace cuvio::detail::h264
