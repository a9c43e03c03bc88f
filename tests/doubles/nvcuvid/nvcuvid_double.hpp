#pragma once

#include <cuda.h>
// cuda.h must come first.
#include <ffnvcodec/dynlink_nvcuvid.h>

#include <vector>

#include "common/monitor.hpp"

/// Controls the double of libnvcuvid.so.1, which decodes with libavcodec into the libcuda double's memory.
namespace cuvio::doubles::nvcuvid {

/// One kind of stream that the card decodes.
struct Capability {
  cudaVideoCodec codec = cudaVideoCodec_H264;
  cudaVideoChromaFormat chroma = cudaVideoChromaFormat_420;
  unsigned max_bit_depth = 8;
  unsigned min_width = 48;
  unsigned min_height = 16;
  unsigned max_size = 4096;
};

/// An H100's, less VC-1.
std::vector<Capability> default_capabilities();

struct Settings {
  std::vector<Capability> capabilities = default_capabilities();  ///< None if NVCUVID_DOUBLE_DECODES=0
  int engines = 7;                                                ///< NVCUVID_DOUBLE_ENGINES
  /// Whether the parser reuses a picture index as soon as it can, or as late. NVCUVID_DOUBLE_EAGER_REUSE
  bool eager_reuse = false;
};

/// `live()` counts "parser", "decoder" and "mapped picture". To refuse only at creation, inject a fault into
/// "cuvidCreateDecoder".
Monitor& monitor();

void configure(const Settings& settings);
/// Forgets every parser and decoder, clears the monitor and applies `settings`.
void reset(const Settings& settings = {});

}  // namespace cuvio::doubles::nvcuvid
