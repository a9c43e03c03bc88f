#pragma once

#include "cuvio/frame.hpp"
#include "frame/frame_buffer.hpp"

namespace cuvio::detail {

/// Queues a copy of `row_bytes` of each of the target's rows. The context must be current.
void copy_plane(const Plane& source, Memory source_memory, const Plane& target, Memory target_memory,
                std::size_t row_bytes, CUstream stream);

/// Queues a copy of the frame's pixels to device memory of `context` that no Frame stands for.
void copy_to_device(const Frame& source, const Context& context, const Planes& target, CUstream stream);

}  // namespace cuvio::detail
