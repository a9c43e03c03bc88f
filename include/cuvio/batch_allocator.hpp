#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "cuvio/cuda_handles.hpp"

namespace cuvio {

/// A block of the application's memory, for one FrameBatch.
struct BatchMemory {
  /// In the memory of the reader's context, and aligned to 4 bytes at least. It is dropped with the last copy
  /// of the batch, on any thread, and the library's own work on it is done by then.
  std::shared_ptr<void> data = {};

  /// The block is written only after the work that is queued on this stream so far, as a stream-ordered
  /// allocator needs.
  CUstream stream = nullptr;
};

/// Gives a block of at least that many bytes. It is called on the thread that asks for a batch, with the
/// reader's context current. What it throws comes out of that call.
using BatchAllocator = std::function<BatchMemory(std::size_t bytes)>;

}  // namespace cuvio
