#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cuvio/frame_batch.hpp"
#include "read/reader.hpp"

namespace cuvio::detail {

/// Packs a reader's frames into batches and tensors. They are transformed straight into place.
class BatchReading {
 public:
  explicit BatchReading(Reader& reader) : reader_(reader) {}

  /// Up to `count` frames. A frame of another size or format, or an error, ends the batch and is left over.
  FrameBatch read(std::size_t count);

  // Exactly `count` frames, or an error. For a tensor the reader's transform must be pending,
  // and the frames must have the width and height in `size`, if that is given.
  FrameBatch read_all(std::size_t count);
  std::vector<FrameProperties> fill(std::size_t count, void* tensor, std::size_t tensor_bytes,
                                    CUstream stream, std::optional<std::pair<int, int>> size = {});

  /// Reader::read_waiting(), after returning or throwing what was left over.
  std::optional<Frame> next_frame();
  void drop_left_over() noexcept;

 private:
  /// Takes the frames of one launch, the first one's place, and the picture that each becomes.
  using Write = std::function<void(std::span<const Frame>, std::size_t, std::span<const PictureDescription>)>;

  void pack(std::size_t count, const Write& write);
  void require_no_left_over();

  Reader& reader_;
  std::optional<Stream> stream_;
  std::optional<Frame> left_over_;
  std::exception_ptr failure_;
};

}  // namespace cuvio::detail
