#pragma once

#include <string>

#include "nvenc/api.hpp"
#include "nvenc/nvenc_double.hpp"

namespace cuvio::doubles::nvenc {

/// Each adds a structure's fields to `fields`, as `prefix` + name.
void dump(Codec codec, const NV_ENC_INITIALIZE_PARAMS& init, const NV_ENC_CONFIG& config,
          const std::string& prefix, Fields& fields);
void dump(Codec codec, const NV_ENC_PIC_PARAMS& picture, const std::string& prefix, Fields& fields);

}  // namespace cuvio::doubles::nvenc
