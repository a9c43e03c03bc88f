#include <algorithm>

#include "context/context_state.hpp"
#include "cuvio/decoder.hpp"
#include "cuvio/error.hpp"
#include "decode/nvdec_format.hpp"

namespace cuvio {
namespace {

void add_codec(const Context& context, const detail::NvdecCodec& codec, DecoderCapabilities& all) {
  DecoderCapability capability{.codec = avcodec_get_name(codec.id)};
  for (const cudaVideoChromaFormat chroma : {cudaVideoChromaFormat_420, cudaVideoChromaFormat_444}) {
    for (const int bits : {8, 10, 12}) {
      const detail::StreamKind kind{codec.codec, chroma, bits};
      const CUVIDDECODECAPS caps = detail::decoder_caps(context, kind);
      if (caps.bIsSupported == 0) continue;
      if (capability.formats.empty()) {
        capability.min_width = caps.nMinWidth;
        capability.min_height = caps.nMinHeight;
        capability.max_width = static_cast<int>(caps.nMaxWidth);
        capability.max_height = static_cast<int>(caps.nMaxHeight);
      }
      capability.formats.push_back(kind.pixel_format());
      all.engines = std::max<int>({all.engines, caps.nNumNVDECs, 1});
    }
  }
  if (!capability.formats.empty()) all.codecs.push_back(std::move(capability));
}

}  // namespace

DecoderCapabilities decoder_capabilities(const Context& context) {
  if (!context.is_gpu()) return {.unavailable_reason = detail::why_no_gpu(context)};
  DecoderCapabilities all;
  try {
    for (const detail::NvdecCodec& codec : detail::nvdec_codecs()) add_codec(context, codec, all);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::context_lost) throw;
    return {.unavailable_reason = error.what()};
  }
  if (all.codecs.empty()) all.unavailable_reason = "this card has no NVDEC";
  return all;
}

int decoder_engines(const Context& context) {
  if (!context.is_gpu()) return 0;
  try {
    return detail::require_support(context, "H.264", {.codec = cudaVideoCodec_H264});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::context_lost) throw;
    return 0;
  }
}

}  // namespace cuvio
