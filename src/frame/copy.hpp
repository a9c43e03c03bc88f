#pragma once

#include "cuvio/frame.hpp"

namespace cuvio::detail {

/// Queues a copy of `row_bytes` of each of the target's rows. The context must be current.
void copy_plane(const Plane& source, Memory source_memory, const Plane& target, Memory target_memory,
                std::size_t row_bytes, CUstream stream);

}  // namespace cuvio::detail
