#pragma once

#include <ffnvcodec/nvEncodeAPI.h>

namespace cuvio::detail {

/// The functions of libnvidia-encode.so.1, NVENC's library, which is loaded at the first call.
/// Throws ErrorCode::unavailable with the reason if it is missing, or older than the headers.
NV_ENCODE_API_FUNCTION_LIST nvenc();

/// "NV_ENC_ERR_INVALID_PARAM", without its prefix.
const char* nvenc_status_name(NVENCSTATUS status) noexcept;

}  // namespace cuvio::detail
