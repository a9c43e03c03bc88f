#pragma once

#include <functional>
#include <memory>

#include "base/arithmetic.hpp"
#include "context/allocation.hpp"

namespace cuvio::detail::h264 {

/// An allocation, or a part of one.
struct Piece {
  std::shared_ptr<const Allocation> allocation;
  std::size_t offset = 0;

  std::uint8_t* data() const noexcept { return allocation->data() + offset; }
};

/// Memory on the context's device. Its owner keeps it until the GPU has finished with it.
using Buffer = std::shared_ptr<const Piece>;

/// Keeps an encoder's buffers for reuse. They count in the context's budget, which can take idle ones back.
class BufferPool {
 public:
  /// When memory runs out, `make_room` is called for as long as it returns true.
  BufferPool(Context context, std::function<bool()> make_room);

  Buffer take(std::size_t bytes);

 private:
  class Shelves;

  std::unique_ptr<const Piece> allocate(std::size_t bytes);
  /// The rest of the allocation serves later buffers. Null if it was reclaimed at once.
  std::unique_ptr<const Piece> allocate_shared(std::size_t bytes);

  Context context_;
  std::function<bool()> make_room_;
  std::shared_ptr<Shelves> shelves_;
};

/// Lays arrays out one after the other. With no memory it only measures them.
class Carver {
 public:
  explicit Carver(std::uint8_t* memory = nullptr) : memory_(memory) {}

  template <class T>
  void place(T*& array, std::size_t count) {
    if (memory_ != nullptr) array = reinterpret_cast<T*>(memory_ + bytes_);
    bytes_ += round_up<std::size_t>(count * sizeof(T), alignof(std::max_align_t));
  }

  std::size_t bytes() const { return bytes_; }

 private:
  std::uint8_t* memory_;
  std::size_t bytes_ = 0;
};

/// One buffer for all the arrays that `arrange` places with the Carver that it is given.
template <class Arrange>
Buffer carve(BufferPool& pool, Arrange arrange) {
  Carver measure;
  arrange(measure);
  Buffer buffer = pool.take(measure.bytes());
  Carver carver(buffer->data());
  arrange(carver);
  return buffer;
}

}  // namespace cuvio::detail::h264
