#pragma once

#include <ffnvcodec/nvEncodeAPI.h>

// A build can hold the back end for several versions of this header: see cmake/Nvenc.cmake. What is compiled
// against one lies in a namespace that is named after it, such as nvenc_12_2.
#define CUVIO_NVENC_JOIN(prefix, major, minor) prefix##_##major##_##minor
#define CUVIO_NVENC_EXPAND(prefix, major, minor) CUVIO_NVENC_JOIN(prefix, major, minor)
#define CUVIO_NVENC_NAME(prefix) CUVIO_NVENC_EXPAND(prefix, NVENCAPI_MAJOR_VERSION, NVENCAPI_MINOR_VERSION)
#define CUVIO_NVENC_API CUVIO_NVENC_NAME(nvenc)

namespace cuvio::detail {
inline namespace CUVIO_NVENC_API {

/// The header's version, as the driver counts it.
inline constexpr int nvenc_header_api = NVENCAPI_MAJOR_VERSION * 16 + NVENCAPI_MINOR_VERSION;

/// The functions of NVENC's library, which must speak that API. Throws ErrorCode::unavailable with the
/// reason.
NV_ENCODE_API_FUNCTION_LIST nvenc();

/// For the status of a call that needs no session.
void require_nvenc_started(NVENCSTATUS status);

/// "NV_ENC_ERR_INVALID_PARAM", without its prefix.
const char* nvenc_status_name(NVENCSTATUS status) noexcept;

}  // namespace CUVIO_NVENC_API
}  // namespace cuvio::detail
