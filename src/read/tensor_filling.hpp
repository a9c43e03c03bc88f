#pragma once

#include <cstddef>
#include <functional>

#include "cuvio/transform.hpp"

namespace cuvio::detail {

/// Transforms `count` frames straight into the tensor, several at a time, as `next_frame` gives them.
void fill_tensor(const Transform& transform, std::size_t count, const std::function<Frame()>& next_frame,
                 void* tensor, std::size_t tensor_bytes, CUstream stream);

}  // namespace cuvio::detail
