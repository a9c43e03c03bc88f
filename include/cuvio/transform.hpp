#pragma once

#include <memory>
#include <optional>

#include "cuvio/frame.hpp"

namespace cuvio {

/// A description of the wanted picture. The defaults keep the source's, turned upright.
struct TransformOptions {
  /// With one side given the other follows the display aspect ratio; with neither the size stays.
  int width = 0;
  int height = 0;
  std::optional<PixelFormat> format = {};

  /// Turns the picture as the frame's Orientation says. If false, that is passed on as a tag.
  bool upright = true;
};

/// Makes frames of the wanted kind from frames of any kind. Safe from several threads at once.
class CUVIO_API Transform {
 public:
  Transform(const Context& context, const TransformOptions& options);
  ~Transform();
  Transform(Transform&& other) noexcept;
  Transform& operator=(Transform&& other) noexcept;

  /// Queues the work on `stream` and returns a pooled frame; or `source` itself, if nothing would change.
  Frame apply(const Frame& source, CUstream stream) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace cuvio
