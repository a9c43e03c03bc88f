#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cuvio/export.hpp"

namespace cuvio {

struct DeviceInfo {
  int device = 0;  ///< For Context::primary().
  std::string name = {};
  int compute_major = 0;
  int compute_minor = 0;
  std::size_t memory_bytes = 0;
};

/// The GPUs that the driver sees. It starts no context. See decoder_capabilities() and
/// encoder_capabilities() for their engines. Throws ErrorCode::unavailable, with the reason, if there is
/// none.
CUVIO_API std::vector<DeviceInfo> list_devices();

/// The newest CUDA version that the driver supports, such as "13.0". Throws as list_devices() does.
CUVIO_API std::string driver_cuda_version();

}  // namespace cuvio
