#include "driver/nvenc_library.hpp"

#include <cstdint>

#include "base/fail.hpp"
#include "driver/nvenc.hpp"

namespace cuvio::detail {

const SharedLibrary& nvenc_library() {
  static const SharedLibrary library(
      "libnvidia-encode.so.1",
      "in a container, add `video` to NVIDIA_DRIVER_CAPABILITIES; elsewhere, install the driver's encode "
      "package (libnvidia-encode)");
  return library;
}

int nvenc_driver_api() {
  decltype(&NvEncodeAPIGetMaxSupportedVersion) max_version = nullptr;
  nvenc_library().bind(max_version, "NvEncodeAPIGetMaxSupportedVersion");
  std::uint32_t version = 0;
  require_nvenc_started(max_version(&version));
  return static_cast<int>(version);
}

std::string nvenc_api_name(int version) { return fmt::format("{}.{}", version / 16, version % 16); }

const char* nvenc_minimum_driver(int version) {
  if (version > 13 * 16) return "610";
  if (version == 13 * 16) return "570";
  if (version >= 12 * 16 + 2) return "550.54";
  if (version == 12 * 16 + 1) return "530.41";
  return version == 12 * 16 ? "520.56" : "470.57";
}

}  // namespace cuvio::detail
