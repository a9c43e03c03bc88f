#include "driver/nvenc.hpp"

#include <iterator>

#include "base/fail.hpp"
#include "driver/nvenc_library.hpp"

namespace cuvio::detail {
inline namespace CUVIO_NVENC_API {

void require_nvenc_started(NVENCSTATUS status) {
  if (status == NV_ENC_SUCCESS) return;
  throw Error(ErrorCode::unavailable,
              fmt::format("cannot start NVENC's library: {}", nvenc_status_name(status)), status);
}

NV_ENCODE_API_FUNCTION_LIST nvenc() {
  decltype(&NvEncodeAPICreateInstance) create_instance = nullptr;
  nvenc_library().bind(create_instance, "NvEncodeAPICreateInstance");
  NV_ENCODE_API_FUNCTION_LIST functions{};
  functions.version = NV_ENCODE_API_FUNCTION_LIST_VER;
  require_nvenc_started(create_instance(&functions));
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

}  // namespace CUVIO_NVENC_API
}  // namespace cuvio::detail
