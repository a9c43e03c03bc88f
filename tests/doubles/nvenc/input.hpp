#pragma once

#include <cstdint>
#include <vector>

#include "common/libav.hpp"
#include "nvenc/api.hpp"
#include "nvenc/gpu.hpp"

namespace cuvio::doubles::nvenc {

struct InputFormat {
  NV_ENC_BUFFER_FORMAT id;
  int bit_depth;
  enum { semiplanar_420, semiplanar_422, planar_420, planar_444, rgb } layout;
  bool swapped;  ///< V before U, or red in the lowest bits.

  int chroma_format() const { return layout == planar_444 ? 3 : layout == semiplanar_422 ? 2 : 1; }
};

const std::vector<InputFormat>& input_formats();
const InputFormat& input_format(NV_ENC_BUFFER_FORMAT id);

/// A buffer as it was registered or created.
struct InputShape {
  const InputFormat* format = nullptr;
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t pitch = 0;
  std::size_t chroma_offsets[2]{};  ///< 0: each plane follows the one before.

  /// Where the top left `columns` x `rows` pixels lie.
  std::vector<Plane> planes(std::size_t columns, std::size_t rows) const;
  std::size_t bytes() const;
};

/// Fills a planar YUV frame from packed planes of its size. RGB becomes BT.601 in limited range.
void convert(const std::vector<std::uint8_t>& packed, const InputFormat& format, AVFrame& frame);

}  // namespace cuvio::doubles::nvenc
