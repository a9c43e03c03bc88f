#include "encode/nvenc/apis.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "driver/nvenc_library.hpp"

namespace cuvio {
namespace detail {

// The build defines this as their names, with commas between them.
extern const NvencBackEnd CUVIO_NVENC_BACK_ENDS;

namespace {

NvencBackEnd back_end_for(const Context& context) {
  if (!context.is_gpu()) throw Error(ErrorCode::unavailable, why_no_gpu(context));
  const int offered = nvenc_driver_api();
  const std::vector<NvencBackEnd> all = nvenc_back_ends();
  for (const NvencBackEnd& each : all) {
    if (each.api <= offered) return each;
  }
  fail(ErrorCode::unavailable,
       "the NVIDIA driver is too old: it has NVENC API {}, and this build needs {}; install driver {} or "
       "newer, or "
       "name older ffnvcodec headers in CUVIO_NVENC_HEADERS",
       nvenc_api_name(offered), nvenc_api_name(all.back().api), nvenc_minimum_driver(all.back().api));
}

}  // namespace

std::vector<NvencBackEnd> nvenc_back_ends() {
  std::vector<NvencBackEnd> all{CUVIO_NVENC_BACK_ENDS};
  std::ranges::sort(all, std::greater(), &NvencBackEnd::api);
  return all;
}

std::unique_ptr<EncodeSession> open_nvenc(const EncodeSettings& settings, Codec codec) {
  if (codec == Codec::vp9 && settings.context.is_gpu()) fail(ErrorCode::unsupported, "NVENC lacks VP9");
  return back_end_for(settings.context).open(settings, codec);
}

}  // namespace detail

EncoderCapabilities encoder_capabilities(const Context& context) {
  try {
    return detail::back_end_for(context).capabilities(context);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::context_lost) throw;
    return {.unavailable_reason = error.what()};
  }
}

}  // namespace cuvio
