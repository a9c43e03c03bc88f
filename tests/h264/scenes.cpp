#include "h264/scenes.hpp"

#include <algorithm>
#include <cstdlib>

namespace cuvio::test {
namespace {

int hashed(int x, int y, int seed) {
  std::uint32_t value = x * 0x9e3779b1U + y * 0x85ebca77U + seed * 0xc2b2ae3dU;
  value = (value ^ value >> 15) * 0x2c1b3c6dU;
  return static_cast<int>((value ^ value >> 13) * 0x297a2d39U >> 24);
}

/// Random values `1 << bits` apart, and straight lines between them.
int hills(int x, int y, int bits, int seed) {
  const int side = 1 << bits;
  const int right = x & (side - 1);
  const int down = y & (side - 1);
  const auto line = [&](int row) {
    return hashed(x >> bits, row, seed) * (side - right) + hashed((x >> bits) + 1, row, seed) * right;
  };
  return (line(y >> bits) * (side - down) + line((y >> bits) + 1) * down) >> 2 * bits;
}

/// `x` and `y` are in quarter pixels.
int texture(int x, int y, int seed) { return (3 * hills(x, y, 6, seed) + hills(x, y, 3, seed + 1)) / 4; }

int sample(const Scene& scene, int index, int plane, int x, int y) {
  const int black = plane == 0 ? 16 : 128;
  const int speed = scene.content == Content::fast ? 80 : 5;
  const int seed = 4 * plane + (scene.content == Content::cuts ? index / 7 * 16 : 0);
  const bool in_square = (4 * x - 3 * index + 4000) % (4 * scene.width) < scene.width &&
                         3 * y > scene.height && 3 * y < 2 * scene.height;
  const auto moving = [&] {
    return in_square ? texture(4 * x - 3 * index, 4 * y, seed + 2)
                     : texture(4 * x + speed * index, 4 * y + speed / 2 * index, seed);
  };
  switch (scene.content) {
    case Content::noise:
      return hashed(x, y, 3 * index + plane);
    case Content::black:
      return black;
    case Content::saturated:
      return (moving() & 16) != 0 ? 255 : 0;
    case Content::fade:
      return black + (moving() - black) * (12 - std::abs(index % 24 - 12)) / 12;
    case Content::flashes:
      return index / 9 % 2 == 0 ? black : hashed(x, y, 3 * index + plane);
    default:
      return moving();
  }
}

}  // namespace

Bytes Scene::draw(int index) const {
  Bytes bytes;
  bytes.reserve(static_cast<std::size_t>(width) * height * 3 / 2);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) bytes.push_back(static_cast<std::uint8_t>(sample(*this, index, 0, x, y)));
  }
  for (int y = 0; y < height; y += 2) {
    for (int x = 0; x < width; ++x)
      bytes.push_back(static_cast<std::uint8_t>(sample(*this, index, 1 + x % 2, x & ~1, y)));
  }
  return bytes;
}

std::vector<Frame> Scene::on(const Context& context) const {
  std::vector<Frame> all;
  all.reserve(frames);
  for (int index = 0; index < frames; ++index)
    all.push_back(frame_from(context, formats::nv12, width, height, draw(index)));
  return all;
}

}  // namespace cuvio::test
