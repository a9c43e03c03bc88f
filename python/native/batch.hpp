#pragma once

#include <cstdint>
#include <vector>

#include "cuvio/frame_batch.hpp"

namespace cuvio::python {

/// A FrameBatch as an array, which has a shape and a device even with no frames.
struct Batch {
  FrameBatch frames;
  Context context;
  PixelFormat format;
  int width = 0;
  int height = 0;
  bool channels_first = false;
  int frames_per_clip = 0;  ///< Unless it is 0, the frames form clips, which have an axis of their own.

  /// The same with other frames, if there are any. They form no clips.
  Batch with(const FrameBatch& others) const;

  /// With `single`, that of its one frame.
  std::vector<std::int64_t> shape(bool single) const;

  std::uint8_t* data() const { return frames.empty() ? nullptr : frames.data(); }
};

}  // namespace cuvio::python
