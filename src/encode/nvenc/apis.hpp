#pragma once

#include <vector>

#include "encode/session.hpp"

namespace cuvio::detail {

/// The NVENC back end, as it is compiled against one version of NVIDIA's header.
struct NvencBackEnd {
  int api;  ///< See nvenc_driver_api().
  std::unique_ptr<EncodeSession> (*open)(const EncodeSettings&, Codec);
  EncoderCapabilities (*capabilities)(const Context&);
};

/// Those of this build, the newest first. The newest that the driver speaks is used.
std::vector<NvencBackEnd> nvenc_back_ends();

}  // namespace cuvio::detail
