#pragma once

#include <atomic>
#include <string>

#include "driver/shared_library.hpp"

namespace cuvio::detail {

/// libnvidia-encode.so.1, NVENC's library, which is loaded at the first call.
/// Throws ErrorCode::unavailable with the reason if it is missing.
const SharedLibrary& nvenc_library();

/// The newest API that the driver speaks. Such versions are major * 16 + minor.
int nvenc_driver_api();

/// A context's resource: the status with which the driver has said that its GPU has no NVENC, or 0.
/// To ask again would hold up the start of every encoder.
struct NvencAbsence {
  std::atomic<int> status = 0;
};

/// "12.2"
std::string nvenc_api_name(int version);

/// The first Linux driver that speaks that API.
const char* nvenc_minimum_driver(int version);

}  // namespace cuvio::detail
