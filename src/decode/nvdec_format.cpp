#include "decode/nvdec_format.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::detail {
namespace {

// JPEG is left to software: with several pictures in flight, its engine's output differs from run to run.
constexpr std::array<NvdecCodec, 10> codecs{{
    {AV_CODEC_ID_H264, cudaVideoCodec_H264, "H.264", true},
    {AV_CODEC_ID_HEVC, cudaVideoCodec_HEVC, "HEVC", true},
    {AV_CODEC_ID_AV1, cudaVideoCodec_AV1, "AV1", false},
    {AV_CODEC_ID_VP8, cudaVideoCodec_VP8, "VP8", false},
    {AV_CODEC_ID_VP9, cudaVideoCodec_VP9, "VP9", false},
    {AV_CODEC_ID_MPEG1VIDEO, cudaVideoCodec_MPEG1, "MPEG-1", true},
    {AV_CODEC_ID_MPEG2VIDEO, cudaVideoCodec_MPEG2, "MPEG-2", true},
    {AV_CODEC_ID_MPEG4, cudaVideoCodec_MPEG4, "MPEG-4", true},
    {AV_CODEC_ID_VC1, cudaVideoCodec_VC1, "VC-1", true},
    {AV_CODEC_ID_WMV3, cudaVideoCodec_VC1, "WMV3", true},
}};

struct CapsCache {
  std::mutex mutex;
  std::map<StreamKind, CUVIDDECODECAPS> answers;
};

const char* name_of(cudaVideoChromaFormat chroma) {
  constexpr std::array<const char*, 4> names{"monochrome", "4:2:0", "4:2:2", "4:4:4"};
  return names.at(chroma);
}

}  // namespace

std::span<const NvdecCodec> nvdec_codecs() { return codecs; }

const NvdecCodec* find_nvdec_codec(AVCodecID id) {
  const auto* const found =
      std::find_if(codecs.begin(), codecs.end(), [id](const NvdecCodec& codec) { return codec.id == id; });
  return found != codecs.end() ? found : nullptr;
}

std::optional<StreamKind> StreamKind::of(cudaVideoCodec codec, AVPixelFormat format) {
  const AVPixFmtDescriptor* const described = av_pix_fmt_desc_get(format);
  if (described == nullptr || described->nb_components == 2 || described->nb_components == 4)
    return std::nullopt;
  const int bits = described->comp[0].depth;
  if (described->nb_components == 1) return StreamKind{codec, cudaVideoChromaFormat_Monochrome, bits};
  const std::pair<int, int> shifts{described->log2_chroma_w, described->log2_chroma_h};
  if (shifts == std::pair(1, 1)) return StreamKind{codec, cudaVideoChromaFormat_420, bits};
  if (shifts == std::pair(1, 0)) return StreamKind{codec, cudaVideoChromaFormat_422, bits};
  if (shifts == std::pair(0, 0)) return StreamKind{codec, cudaVideoChromaFormat_444, bits};
  return std::nullopt;
}

cudaVideoSurfaceFormat StreamKind::surface_format() const {
  if (chroma == cudaVideoChromaFormat_444) {
    return bits > 8 ? cudaVideoSurfaceFormat_YUV444_16Bit : cudaVideoSurfaceFormat_YUV444;
  }
  return bits > 8 ? cudaVideoSurfaceFormat_P016 : cudaVideoSurfaceFormat_NV12;
}

PixelFormat StreamKind::pixel_format() const {
  return {chroma == cudaVideoChromaFormat_444 ? Layout::yuv444 : Layout::nv12, decoded_sample(bits)};
}

CUVIDDECODECAPS decoder_caps(const Context& context, const StreamKind& kind) {
  auto& cache = ContextState::of(context).resource<CapsCache>();
  // An answer takes 10 ms, and the driver gives one at a time. Threads that start together share the first.
  const std::lock_guard lock(cache.mutex);
  if (const auto known = cache.answers.find(kind); known != cache.answers.end()) return known->second;
  CUVIDDECODECAPS caps{};
  if (kind.chroma == cudaVideoChromaFormat_420 || kind.chroma == cudaVideoChromaFormat_444) {
    caps.eCodecType = kind.codec;
    caps.eChromaFormat = kind.chroma;
    caps.nBitDepthMinus8 = kind.bits - 8;
    const ContextGuard guard(context);
    const CUresult status = nvcuvid().cuvidGetDecoderCaps(&caps);
    if (status == CUDA_ERROR_NO_DEVICE) {
      throw Error(
          ErrorCode::unavailable,
          "the driver hides this GPU's video engines, as drivers from 570 on can in a container that has "
          "only some of its host's GPUs; give it all of them, and choose with CUDA_VISIBLE_DEVICES",
          status);
    }
    check(status, "ask NVDEC what it decodes");
    if ((caps.nOutputFormatMask >> kind.surface_format() & 1) == 0) caps.bIsSupported = 0;
  }
  return cache.answers[kind] = caps;
}

bool takes_size(const CUVIDDECODECAPS& caps, unsigned width, unsigned height) {
  return width >= caps.nMinWidth && height >= caps.nMinHeight && width <= caps.nMaxWidth &&
         height <= caps.nMaxHeight && (width / 16) * (height / 16) <= caps.nMaxMBCount;
}

int require_support(const Context& context, const char* title, const StreamKind& kind) {
  const CUVIDDECODECAPS caps = decoder_caps(context, kind);
  if (caps.bIsSupported != 0) return std::max<int>(1, caps.nNumNVDECs);
  if (decoder_caps(context, {.codec = kind.codec}).bIsSupported == 0) {
    fail(ErrorCode::unsupported, "this card's NVDEC does not decode {}", title);
  }
  fail(ErrorCode::unsupported, "NVDEC does not deliver {}-bit {} {} on this card", kind.bits,
       name_of(kind.chroma), title);
}

void require_size(const Context& context, const char* title, const StreamKind& kind, unsigned width,
                  unsigned height) {
  const CUVIDDECODECAPS caps = decoder_caps(context, kind);
  if (!takes_size(caps, width, height)) {
    fail(ErrorCode::unsupported,
         "this card's NVDEC decodes {} from {}x{} to {}x{}, and this is coded at {}x{}", title,
         caps.nMinWidth, caps.nMinHeight, caps.nMaxWidth, caps.nMaxHeight, width, height);
  }
}

}  // namespace cuvio::detail
