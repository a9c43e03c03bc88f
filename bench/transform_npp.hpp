#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "cuvio/frame.hpp"

namespace cuvio::bench {

/// The same jobs with NVIDIA Performance Primitives, which is loaded at run time if it is there.
/// Sources are limited-range BT.709 NV12, outputs have no padding, and the context must be current.
class Npp {
 public:
  /// Throws std::runtime_error if the libraries are missing.
  Npp(const Context& context, CUstream stream);
  ~Npp();

  void to_rgb(const Frame& source, std::uint8_t* rgb) const;

  /// Converts, shrinks by super-sampling (NPP's one antialiased filter), and normalises into planar float16.
  void to_tensor(const Frame& source, int side, const float* mean, const float* deviation,
                 std::uint8_t* tensor) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace cuvio::bench
