#pragma once

#include <map>
#include <string>

#include "cuvio/export.hpp"

namespace cuvio {

/// The versions that this build of the library is made of, for a bug report: "cuvio", "compiler", "ffmpeg",
/// "libavcodec", "kernels_cuda" and "nvenc_apis". Later releases may add more.
CUVIO_API std::map<std::string, std::string> build_info();

}  // namespace cuvio
