#include "cuvio/build_info.hpp"

#include <fmt/format.h>

#include "cuvio/version.hpp"
#include "driver/nvenc_library.hpp"
#include "encode/nvenc/apis.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio {

std::map<std::string, std::string> build_info() {
  std::string apis;
  for (const detail::NvencBackEnd& each : detail::nvenc_back_ends())
    apis += (apis.empty() ? "" : " ") + detail::nvenc_api_name(each.api);
  const unsigned avcodec = avcodec_version();
  return {{"cuvio", std::string(version())},
          {"compiler", __VERSION__},
          {"ffmpeg", av_version_info()},
          {"libavcodec", fmt::format("{}.{}.{}", AV_VERSION_MAJOR(avcodec), AV_VERSION_MINOR(avcodec),
                                     AV_VERSION_MICRO(avcodec))},
          {"kernels_cuda", CUVIO_KERNELS_CUDA},
          {"nvenc_apis", apis}};
}

}  // namespace cuvio
