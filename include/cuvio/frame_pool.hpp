#pragma once

#include <cstddef>
#include <memory>

#include "cuvio/frame.hpp"

namespace cuvio {

/// Hands out frames and takes their memory back when the last reference goes, so that a steady stream of
/// frames allocates nothing.
///
/// A frame is one allocation, laid out as NVENC and FFmpeg's CUDA filters expect: the planes follow each
/// other, and the pitch is a multiple of 256 bytes. Copies of a pool share its memory. Safe from any thread;
/// frames may outlive it.
class CUVIO_API FramePool {
 public:
  explicit FramePool(Context context, Memory memory = Memory::device);

  /// A frame with default properties and whatever pixels its last user left. It never waits: if the GPU
  /// still works on the memory, the frame's first access is ordered after that work.
  Frame acquire(PixelFormat format, int width, int height) const;

  const Context& context() const noexcept;

  /// The memory that the pool holds, in use or not.
  std::size_t reserved_bytes() const;

  /// Frees the memory that no frame uses.
  void trim() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace cuvio
