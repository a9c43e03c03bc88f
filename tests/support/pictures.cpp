#include "support/pictures.hpp"

#include <cmath>
#include <cstring>
#include <random>
#include <stdexcept>

#include "cuvio/stream.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::test {
namespace {

template <class Visit>
void for_each_row(const Frame& host, Visit visit) {
  const FrameAccess pixels = host.access();
  for (int index = 0; index < plane_count(host.format()); ++index) {
    const Plane plane = pixels.plane(index);
    const std::size_t size = plane_shape(host.format(), host.width(), host.height(), index).row_bytes;
    for (int row = 0; row < plane.height; ++row) visit(plane.data + row * plane.pitch, size);
  }
}

}  // namespace

Bytes bytes_of(const Frame& frame) {
  Bytes bytes;
  for_each_row(frame.to_host(), [&](const std::uint8_t* row, std::size_t size) {
    bytes.insert(bytes.end(), row, row + size);
  });
  return bytes;
}

Frame frame_from(const Context& context, PixelFormat format, int width, int height, const Bytes& bytes) {
  if (bytes.size() != detail::picture_bytes(format, width, height))
    throw std::invalid_argument("wrong byte count");
  Frame host(Context::cpu(), format, width, height);
  const std::uint8_t* next = bytes.data();
  for_each_row(host, [&](std::uint8_t* row, std::size_t size) {
    std::memcpy(row, next, size);
    next += size;
  });
  if (!context.is_gpu()) return host;
  Frame device(context, format, width, height);
  copy(host, device, Stream(context));
  return device;
}

Bytes random_bytes(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Bytes bytes(count);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  return bytes;
}

double psnr(const Bytes& a, const Bytes& b) {
  if (a.size() != b.size() || a.empty()) throw std::invalid_argument("the pictures differ in size");
  double squares = 0;
  for (std::size_t index = 0; index < a.size(); ++index)
    squares += (a[index] - b[index]) * (a[index] - b[index]);
  return 10 * std::log10(255.0 * 255.0 * static_cast<double>(a.size()) / squares);
}

}  // namespace cuvio::test
