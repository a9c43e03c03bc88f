#include "nvcuvid/decoder.hpp"

#include <algorithm>

#include "common/gate.hpp"
#include "cuda/cuda_double.hpp"

namespace cuvio::doubles::nvcuvid {
namespace {

void check(CUresult status) {
  if (status != CUDA_SUCCESS) throw Refusal{status};
}

void valid(bool holds, std::string_view violation) { require(holds, CUDA_ERROR_INVALID_VALUE, violation); }

}  // namespace

unsigned long long current_context_id() {
  require(!cuda::context_stack().empty(), CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  unsigned long long id = 0;
  check(cuCtxGetId(nullptr, &id));
  return id;
}

void query_caps(const Settings& settings, CUVIDDECODECAPS& caps) {
  CUVIDDECODECAPS answer{};
  answer.eCodecType = caps.eCodecType;
  answer.eChromaFormat = caps.eChromaFormat;
  answer.nBitDepthMinus8 = caps.nBitDepthMinus8;
  for (const Capability& can : settings.capabilities) {
    if (can.codec != caps.eCodecType || can.chroma != caps.eChromaFormat) continue;
    if (caps.nBitDepthMinus8 + 8 > can.max_bit_depth || caps.nBitDepthMinus8 % 2 != 0) continue;
    const int shallow =
        can.chroma == cudaVideoChromaFormat_444 ? cudaVideoSurfaceFormat_YUV444 : cudaVideoSurfaceFormat_NV12;
    answer.bIsSupported = 1;
    answer.nNumNVDECs = static_cast<unsigned char>(settings.engines);
    answer.nOutputFormatMask = static_cast<unsigned short>((caps.nBitDepthMinus8 > 0 ? 3 : 1) << shallow);
    answer.nMaxWidth = answer.nMaxHeight = can.max_size;
    answer.nMaxMBCount = can.max_size * can.max_size / 256;
    answer.nMinWidth = static_cast<unsigned short>(can.min_width);
    answer.nMinHeight = static_cast<unsigned short>(can.min_height);
  }
  caps = answer;
}

Decoder::Decoder(const CUVIDDECODECREATEINFO& info, const Settings& settings)
    : info_(info), context_id_(current_context_id()) {
  context_ = cuda::context_stack().back();
  if (info_.ulMaxWidth == 0) info_.ulMaxWidth = info_.ulWidth;
  if (info_.ulMaxHeight == 0) info_.ulMaxHeight = info_.ulHeight;
  CUVIDDECODECAPS caps{};
  caps.eCodecType = info.CodecType;
  caps.eChromaFormat = info.ChromaFormat;
  caps.nBitDepthMinus8 = static_cast<unsigned>(info.bitDepthMinus8);
  query_caps(settings, caps);
  require(caps.bIsSupported != 0 && (caps.nOutputFormatMask >> info.OutputFormat & 1) != 0,
          CUDA_ERROR_NOT_SUPPORTED, "the caps do not allow this format");
  require(info.ulWidth >= caps.nMinWidth && info.ulHeight >= caps.nMinHeight &&
              info_.ulMaxWidth <= caps.nMaxWidth && info_.ulMaxHeight <= caps.nMaxHeight,
          CUDA_ERROR_NOT_SUPPORTED, "the caps do not allow this size");
  valid(info.ulNumOutputSurfaces >= 1 && info.ulNumOutputSurfaces <= 64,
        "ulNumOutputSurfaces must be 1 to 64");
  check_geometry();
  pictures_.resize(info.ulNumDecodeSurfaces);
  replace_outputs(info.ulNumOutputSurfaces);
}

void Decoder::check_context() const {
  const unsigned long long id = current_context_id();
  require(cuda::context_stack().back() == context_, CUDA_ERROR_INVALID_CONTEXT,
          "the wrong context is current");
  if (id != context_id_) throw Refusal{CUDA_ERROR_CONTEXT_IS_DESTROYED};
}

void Decoder::check_geometry() const {
  valid(info_.ulNumDecodeSurfaces >= 1 && info_.ulNumDecodeSurfaces <= 32,
        "ulNumDecodeSurfaces must be 1 to 32");
  valid(info_.ulWidth <= info_.ulMaxWidth && info_.ulHeight <= info_.ulMaxHeight,
        "the size exceeds the maximum");
  valid(info_.ulTargetWidth > 0 && info_.ulTargetHeight > 0, "the target is empty");
  const auto& area = info_.display_area;
  valid(area.left >= 0 && area.top >= 0 && area.right <= static_cast<int>(info_.ulWidth) &&
            area.bottom <= static_cast<int>(info_.ulHeight),
        "the display area lies outside the picture");
}

void Decoder::reconfigure(const CUVIDRECONFIGUREDECODERINFO& change) {
  valid(mapped() == 0, "a picture is still mapped");
  info_.ulWidth = change.ulWidth;
  info_.ulHeight = change.ulHeight;
  info_.ulTargetWidth = change.ulTargetWidth;
  info_.ulTargetHeight = change.ulTargetHeight;
  info_.ulNumDecodeSurfaces = change.ulNumDecodeSurfaces;
  const auto& area = change.display_area;
  info_.display_area = {area.left, area.top, area.right, area.bottom};
  check_geometry();
  pictures_.assign(info_.ulNumDecodeSurfaces, nullptr);
  replace_outputs(info_.ulNumOutputSurfaces);
}

void Decoder::decode(const CUVIDPICPARAMS& parameters) {
  const auto index = static_cast<std::size_t>(parameters.CurrPicIdx);
  valid(index < pictures_.size(), "the index exceeds ulNumDecodeSurfaces");
  std::shared_ptr<Picture> picture = Picture::attached_to(parameters);
  require(picture != nullptr, CUDA_ERROR_NOT_SUPPORTED, "the double decodes only what its parser has parsed");
  const CUVIDEOFORMAT& format = picture->format;
  valid(format.codec == info_.CodecType && format.chroma_format == info_.ChromaFormat &&
            format.bit_depth_luma_minus8 == info_.bitDepthMinus8,
        "the decoder was made for another format");
  valid(format.coded_width == info_.ulWidth && format.coded_height == info_.ulHeight,
        "the decoder is set to another coded size");
  if (info_.CodecType == cudaVideoCodec_AV1) {
    const auto reference = static_cast<std::size_t>(parameters.CodecSpecific.av1.decodePicIdx);
    valid(reference < pictures_.size(), "decodePicIdx exceeds ulNumDecodeSurfaces");
    pictures_[reference] = picture;
  }
  pictures_[index] = std::move(picture);
}

const Picture& Decoder::picture(int index) const {
  const auto at = static_cast<std::size_t>(index);
  valid(at < pictures_.size() && pictures_[at] != nullptr, "nothing is decoded at this index");
  return *pictures_[at];
}

cuvidDecodeStatus Decoder::status(int index) const {
  const bool damaged = picture(index).damaged;
  const cudaVideoCodec codec = info_.CodecType;
  if (codec != cudaVideoCodec_H264 && codec != cudaVideoCodec_HEVC && codec != cudaVideoCodec_JPEG) {
    throw Refusal{CUDA_ERROR_NOT_SUPPORTED};
  }
  return damaged ? cuvidDecodeStatus_Error_Concealed : cuvidDecodeStatus_Success;
}

CUdeviceptr Decoder::map(int index, const CUVIDPROCPARAMS& parameters, unsigned& pitch) {
  const auto output =
      std::find_if(outputs_.begin(), outputs_.end(), [](const Output& o) { return !o.mapped; });
  require(output != outputs_.end(), CUDA_ERROR_MAP_FAILED,
          "more pictures are mapped than ulNumOutputSurfaces");
  if (parameters.output_stream == nullptr && cuda::settings().guest_rules) {
    monitor().violation("cuvidMapVideoFrame64", "uses the default stream");
  }
  const std::vector<std::uint8_t> bytes = post_process(picture(index), info_);
  check(cuMemcpyHtoDAsync(output->memory, bytes.data(), bytes.size(), parameters.output_stream));
  output->mapped = true;
  pitch = static_cast<unsigned>(Surface(info_).pitch);
  return output->memory;
}

void Decoder::unmap(CUdeviceptr memory) {
  const auto output =
      std::find_if(outputs_.begin(), outputs_.end(), [&](const Output& o) { return o.memory == memory; });
  valid(output != outputs_.end() && output->mapped, "this address is not mapped");
  output->mapped = false;
}

void Decoder::close() {
  const std::size_t left_mapped = mapped();
  replace_outputs(0);
  valid(left_mapped == 0, "a picture is still mapped");
}

std::size_t Decoder::mapped() const {
  return static_cast<std::size_t>(
      std::count_if(outputs_.begin(), outputs_.end(), [](const Output& o) { return o.mapped; }));
}

void Decoder::replace_outputs(std::size_t count) {
  const auto free_outputs = [this] {
    for (const Output& output : outputs_) cuMemFree(output.memory);
    outputs_.clear();
  };
  const bool in_use = std::any_of(outputs_.begin(), outputs_.end(),
                                  [](const Output& output) { return cuda::still_being_read(output.memory); });
  free_outputs();
  valid(!in_use, "a copy from a mapped picture was not waited for");
  while (outputs_.size() < count) {
    const CUresult status = cuMemAlloc(&outputs_.emplace_back().memory, Surface(info_).bytes);
    if (status != CUDA_SUCCESS) free_outputs();
    check(status);
  }
}

}  // namespace cuvio::doubles::nvcuvid
