#pragma once

// cuda.h has to come before the ffnvcodec headers, and their loader is the one way into the rest.
#include "driver/cuda.hpp"

#include <ffnvcodec/dynlink_loader.h>

#define CUVIO_NVCUVID_FUNCTIONS(X) \
  X(cuvidGetDecoderCaps)           \
  X(cuvidCreateDecoder)            \
  X(cuvidReconfigureDecoder)       \
  X(cuvidDestroyDecoder)           \
  X(cuvidDecodePicture)            \
  X(cuvidGetDecodeStatus)          \
  X(cuvidMapVideoFrame64)          \
  X(cuvidUnmapVideoFrame64)        \
  X(cuvidCreateVideoParser)        \
  X(cuvidParseVideoData)           \
  X(cuvidDestroyVideoParser)

namespace cuvio::detail {

/// The functions of libnvcuvid.so.1, NVDEC's library.
struct NvcuvidApi {
#define CUVIO_DECLARE(name) t##name* name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  CUVIO_NVCUVID_FUNCTIONS(CUVIO_DECLARE)
#undef CUVIO_DECLARE
};

/// Loads the library at the first call. Throws ErrorCode::unavailable with the reason if that fails.
const NvcuvidApi& nvcuvid();

}  // namespace cuvio::detail
