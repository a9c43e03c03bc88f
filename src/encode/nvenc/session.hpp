#pragma once

#include <string_view>

#include "cuvio/encoder.hpp"
#include "driver/nvenc.hpp"

namespace cuvio::detail {
inline namespace CUVIO_NVENC_API {

/// Owns an open NVENC session on a context. That context must be current for all but destruction.
class NvencSession {
 public:
  /// Throws ErrorCode::unavailable, with the reason, if the GPU has no NVENC or no session to spare.
  explicit NvencSession(Context context);
  ~NvencSession();

  NvencSession(const NvencSession&) = delete;
  NvencSession& operator=(const NvencSession&) = delete;

  const Context& context() const noexcept { return context_; }

  /// Calls a function of the API, given as &NvencApi::nvEncFunction, on this session.
  template <class Function, class... Arguments>
  NVENCSTATUS call(Function function, Arguments... arguments) const {
    return (api_.*function)(handle_, arguments...);
  }

  /// `action` completes "cannot ...", as in "encode a frame".
  void check(NVENCSTATUS status, std::string_view action) const;

  bool has(Codec codec) const;
  EncoderCapability capability(Codec codec) const;
  int engines(Codec codec) const;
  int query(Codec codec, NV_ENC_CAPS capability) const;

 private:
  Context context_;
  NV_ENCODE_API_FUNCTION_LIST api_;
  void* handle_ = nullptr;
};

using NvencApi = NV_ENCODE_API_FUNCTION_LIST;

/// See encoder_capabilities(). Throws, with the reason, if no session opens.
EncoderCapabilities nvenc_capabilities(const Context& context);

/// Null for a codec that NVENC, or the headers, lack.
const GUID* nvenc_codec_guid(Codec codec);

}  // namespace CUVIO_NVENC_API
}  // namespace cuvio::detail
