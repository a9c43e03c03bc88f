#pragma once

#include <optional>
#include <span>

#include "cuvio/context.hpp"
#include "cuvio/pixel_format.hpp"
#include "driver/nvcuvid.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

struct NvdecCodec {
  AVCodecID id;
  cudaVideoCodec codec;
  const char* title;
  bool reorders;  ///< If not, each picture is shown by the packet at hand, maybe for a second time.
};

std::span<const NvdecCodec> nvdec_codecs();

/// Null if no NVDEC decodes it.
const NvdecCodec* find_nvdec_codec(AVCodecID id);

/// What a decoder is made for. Only the size can change afterwards.
struct StreamKind {
  cudaVideoCodec codec = cudaVideoCodec_H264;
  cudaVideoChromaFormat chroma = cudaVideoChromaFormat_420;
  int bits = 8;

  /// Nothing for formats that are not YUV at 4:0:0, 4:2:0, 4:2:2 or 4:4:4.
  static std::optional<StreamKind> of(cudaVideoCodec codec, AVPixelFormat format);

  cudaVideoSurfaceFormat surface_format() const;
  PixelFormat pixel_format() const;

  friend auto operator<=>(const StreamKind&, const StreamKind&) = default;
};

/// The card's answer, which is kept with the context. `bIsSupported` is cleared where the card would have
/// to lose chroma or bits to deliver the pictures.
CUVIDDECODECAPS decoder_caps(const Context& context, const StreamKind& kind);

bool takes_size(const CUVIDDECODECAPS& caps, unsigned width, unsigned height);

/// Returns the number of engines, or throws ErrorCode::unsupported with what the card lacks.
int require_support(const Context& context, const char* title, const StreamKind& kind);
void require_size(const Context& context, const char* title, const StreamKind& kind, unsigned width,
                  unsigned height);

}  // namespace cuvio::detail
