#include "encode/nvenc/session.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "decode/nvdec_format.hpp"
#include "driver/nvenc_library.hpp"
#include "driver/nvenc_versions.hpp"

namespace cuvio::detail {
inline namespace CUVIO_NVENC_API {
namespace {

bool means_no_engine(NVENCSTATUS status) {
  return status == NV_ENC_ERR_NO_ENCODE_DEVICE || status == NV_ENC_ERR_UNSUPPORTED_DEVICE;
}

/// A driver that hides the engines answers as for a card without NVENC. Only NVDEC's answer tells them apart.
std::string why_no_engine(const Context& context) {
  try {
    decoder_caps(context, {});
  } catch (const Error& error) {
    if (error.status() == CUDA_ERROR_NO_DEVICE) return error.what();
  }
  return "this GPU has no NVENC";
}

std::string why_not_open(const Context& context, NVENCSTATUS status) {
  if (means_no_engine(status)) return why_no_engine(context);
  switch (status) {
    case NV_ENC_ERR_INCOMPATIBLE_CLIENT_KEY:
      return "the driver's limit on concurrent NVENC sessions is reached; close another encoder";
    case NV_ENC_ERR_OUT_OF_MEMORY:  // What older drivers say at the limit.
      return "the driver's limit on concurrent NVENC sessions is reached, or the GPU's memory is full; close "
             "another encoder";
    default:
      return fmt::format("cannot open an NVENC session: {}", nvenc_status_name(status));
  }
}

}  // namespace

const GUID* nvenc_codec_guid(Codec codec) {
  if (codec == Codec::h264) return &NV_ENC_CODEC_H264_GUID;
  if (codec == Codec::hevc) return &NV_ENC_CODEC_HEVC_GUID;
  return codec == Codec::av1 ? nvenc_av1_guid() : nullptr;
}

NvencSession::NvencSession(Context context) : context_(std::move(context)), api_(nvenc()) {
  NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS open{};
  open.version = NV_ENC_OPEN_ENCODE_SESSION_EX_PARAMS_VER;
  open.apiVersion = NVENCAPI_VERSION;
  open.deviceType = NV_ENC_DEVICE_TYPE_CUDA;
  open.device = context_.handle();
  auto& absence = ContextState::of(context_).resource<NvencAbsence>();
  auto status = static_cast<NVENCSTATUS>(absence.status.load());
  if (status == NV_ENC_SUCCESS) status = api_.nvEncOpenEncodeSessionEx(&open, &handle_);
  if (status == NV_ENC_SUCCESS) return;
  if (means_no_engine(status)) absence.status = status;
  if (handle_ != nullptr)
    call(&NvencApi::nvEncDestroyEncoder);  // The header asks for it after a failure too.
  throw Error(ErrorCode::unavailable, why_not_open(context_, status), status);
}

NvencSession::~NvencSession() {
  release_in(context_, [this] { call(&NvencApi::nvEncDestroyEncoder); });
}

void NvencSession::check(NVENCSTATUS status, std::string_view action) const {
  if (status == NV_ENC_SUCCESS) return;
  const char* const last_error = api_.nvEncGetLastErrorString(handle_);
  std::string_view detail = last_error != nullptr ? last_error : "";
  detail = detail.substr(0, detail.find('\n'));
  throw Error(status == NV_ENC_ERR_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::nvenc,
              fmt::format("NVENC cannot {}: {}{}", action, nvenc_status_name(status),
                          detail.empty() ? "" : fmt::format(" ({})", detail)),
              status);
}

bool NvencSession::has(Codec codec) const {
  const GUID* const wanted = nvenc_codec_guid(codec);
  if (wanted == nullptr) return false;
  std::uint32_t count = 0;
  check(call(&NvencApi::nvEncGetEncodeGUIDCount, &count), "count its codecs");
  if (count == 0) return false;
  std::vector<GUID> codecs(count);
  check(call(&NvencApi::nvEncGetEncodeGUIDs, codecs.data(), count, &count), "list its codecs");
  return std::any_of(codecs.begin(), codecs.end(),
                     [&](const GUID& guid) { return std::memcmp(&guid, wanted, sizeof(GUID)) == 0; });
}

int NvencSession::query(Codec codec, NV_ENC_CAPS capability) const {
  NV_ENC_CAPS_PARAM question{};
  question.version = NV_ENC_CAPS_PARAM_VER;
  question.capsToQuery = capability;
  int value = 0;
  check(call(&NvencApi::nvEncGetEncodeCaps, *nvenc_codec_guid(codec), &question, &value), "tell its limits");
  return value;
}

EncoderCapability NvencSession::capability(Codec codec) const {
  const auto can = [&](NV_ENC_CAPS feature) { return query(codec, feature) > 0; };
  return {.codec = codec,
          .min_width = query(codec, NV_ENC_CAPS_WIDTH_MIN),
          .min_height = query(codec, NV_ENC_CAPS_HEIGHT_MIN),
          .max_width = query(codec, NV_ENC_CAPS_WIDTH_MAX),
          .max_height = query(codec, NV_ENC_CAPS_HEIGHT_MAX),
          .max_b_frames = query(codec, NV_ENC_CAPS_NUM_MAX_BFRAMES),
          .ten_bit = can(NV_ENC_CAPS_SUPPORT_10BIT_ENCODE) && (codec != Codec::h264 || nvenc_has_h264_high10),
          // NVENC's AV1 has only the Main profile, which is 4:2:0.
          .yuv444 = can(NV_ENC_CAPS_SUPPORT_YUV444_ENCODE) && codec != Codec::av1,
          .lossless = can(NV_ENC_CAPS_SUPPORT_LOSSLESS_ENCODE),
          .lookahead = can(NV_ENC_CAPS_SUPPORT_LOOKAHEAD),
          .bitrate_change = can(NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE),
          .yuv422 = nvenc_yuv422() && can(nvenc_yuv422()->capability) && codec != Codec::av1};
}

int NvencSession::engines(Codec codec) const {
  return std::max(1, query(codec, NV_ENC_CAPS_NUM_ENCODER_ENGINES));
}

EncoderCapabilities nvenc_capabilities(const Context& context) {
  const ContextGuard guard(context);
  const NvencSession session(context);
  EncoderCapabilities found;
  for (const Codec codec : {Codec::h264, Codec::hevc, Codec::av1}) {
    if (!session.has(codec)) continue;
    found.codecs.push_back(session.capability(codec));
    found.engines = std::max(found.engines, session.engines(codec));
  }
  if (found.codecs.empty()) found.unavailable_reason = "this GPU's NVENC has no codec that this build knows";
  return found;
}

}  // namespace CUVIO_NVENC_API
}  // namespace cuvio::detail
