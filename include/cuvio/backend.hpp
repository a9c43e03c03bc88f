#pragma once

#include <string>

namespace cuvio {

/// Which implementation a decoder or encoder may use.
enum class Backend {
  automatic,  ///< The GPU's engines where they can do the job, else the CUDA encoder, else libavcodec.
  hardware,   ///< NVDEC or NVENC, or an error that says why not.
  software,   ///< libavcodec.
};

/// Which implementation a session uses, and why.
struct BackendInfo {
  std::string name = {};  ///< "nvdec", "nvenc", "cuda", or libavcodec's name for its codec: "libx264".
  bool hardware = false;  ///< It runs on the GPU.
  std::string fallback_reason = {};  ///< Why the GPU's engines are not used, unless software was asked for.
};

}  // namespace cuvio
