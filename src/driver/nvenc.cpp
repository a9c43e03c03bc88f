#include "driver/nvenc.hpp"

#include <cstdint>
#include <iterator>

#include "base/fail.hpp"
#include "driver/nvenc_versions.hpp"
#include "driver/shared_library.hpp"

namespace cuvio::detail {
namespace {

struct EntryPoints {
  decltype(&NvEncodeAPIGetMaxSupportedVersion) max_version = nullptr;
  decltype(&NvEncodeAPICreateInstance) create_instance = nullptr;
};

EntryPoints load() {
  const SharedLibrary library("libnvidia-encode.so.1",
                              "in a container, add `video` to NVIDIA_DRIVER_CAPABILITIES; elsewhere, install "
                              "the driver's encode package (libnvidia-encode)");
  EntryPoints entries;
  library.bind(entries.max_version, "NvEncodeAPIGetMaxSupportedVersion");
  library.bind(entries.create_instance, "NvEncodeAPICreateInstance");
  return entries;
}

void require_success(NVENCSTATUS status) {
  if (status == NV_ENC_SUCCESS) return;
  throw Error(ErrorCode::unavailable,
              fmt::format("cannot start NVENC's library: {}", nvenc_status_name(status)), status);
}

}  // namespace

NV_ENCODE_API_FUNCTION_LIST nvenc() {
  static const EntryPoints entries = load();
  std::uint32_t offered = 0;  // As major * 16 + minor, unlike NVENCAPI_VERSION.
  require_success(entries.max_version(&offered));
  if (offered < NVENCAPI_MAJOR_VERSION * 16 + NVENCAPI_MINOR_VERSION) {
    fail(
        ErrorCode::unavailable,
        "the NVIDIA driver is too old: it has NVENC API {}.{}, and this build needs {}.{}; install driver {} "
        "or newer, or build with older ffnvcodec headers",
        offered / 16, offered % 16, NVENCAPI_MAJOR_VERSION, NVENCAPI_MINOR_VERSION, nvenc_minimum_driver());
  }
  NV_ENCODE_API_FUNCTION_LIST functions{};
  functions.version = NV_ENCODE_API_FUNCTION_LIST_VER;
  require_success(entries.create_instance(&functions));
  return functions;
}

const char* nvenc_status_name(NVENCSTATUS status) noexcept {
  // clang-format off
  constexpr const char* names[] = {
      "SUCCESS", "NO_ENCODE_DEVICE", "UNSUPPORTED_DEVICE", "INVALID_ENCODERDEVICE", "INVALID_DEVICE",
      "DEVICE_NOT_EXIST", "INVALID_PTR", "INVALID_EVENT", "INVALID_PARAM", "INVALID_CALL", "OUT_OF_MEMORY",
      "ENCODER_NOT_INITIALIZED", "UNSUPPORTED_PARAM", "LOCK_BUSY", "NOT_ENOUGH_BUFFER", "INVALID_VERSION",
      "MAP_FAILED", "NEED_MORE_INPUT", "ENCODER_BUSY", "EVENT_NOT_REGISTERD", "GENERIC",
      "INCOMPATIBLE_CLIENT_KEY", "UNIMPLEMENTED", "RESOURCE_REGISTER_FAILED", "RESOURCE_NOT_REGISTERED",
      "RESOURCE_NOT_MAPPED"};
  // clang-format on
  static_assert(std::size(names) == NV_ENC_ERR_RESOURCE_NOT_MAPPED + 1);
  return static_cast<std::size_t>(status) < std::size(names) ? names[status] : "an unknown status";
}

}  // namespace cuvio::detail
