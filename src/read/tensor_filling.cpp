#include "read/tensor_filling.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::detail {

void fill_tensor(const Transform& transform, std::size_t count, const std::function<Frame()>& next_frame,
                 void* tensor, std::size_t tensor_bytes, CUstream stream) {
  constexpr std::size_t frames_per_launch = 8;
  std::vector<Frame> batch;
  std::optional<PictureDescription> first;
  for (std::size_t done = 0; done < count; done += std::exchange(batch, {}).size()) {
    while (batch.size() < std::min(frames_per_launch, count - done)) batch.push_back(next_frame());
    const PictureDescription output = transform.describe(description_of(batch.front()));
    if (!first) first = output;
    const std::size_t bytes = picture_bytes(output.format, output.width, output.height);
    if (output.format != first->format || output.width != first->width || output.height != first->height) {
      fail(ErrorCode::invalid_argument,
           "its frames differ in size or format; give the transform a size and a format");
    }
    if (bytes * count > tensor_bytes) {
      fail(ErrorCode::invalid_argument, "{} frames need {} bytes, and the tensor has {}", count,
           bytes * count, tensor_bytes);
    }
    transform.apply(batch, static_cast<std::uint8_t*>(tensor) + done * bytes, batch.size() * bytes, stream);
  }
}

}  // namespace cuvio::detail
