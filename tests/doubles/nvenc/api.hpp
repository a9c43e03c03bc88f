#pragma once

#include <ffnvcodec/nvEncodeAPI.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <string_view>

#include "common/gate.hpp"

#define NVENC_AT_LEAST(major, minor) \
  (NVENCAPI_MAJOR_VERSION * 16 + NVENCAPI_MINOR_VERSION >= (major)*16 + (minor))

namespace cuvio::doubles::nvenc {

inline constexpr int header_version = NVENCAPI_MAJOR_VERSION * 16 + NVENCAPI_MINOR_VERSION;

enum class Codec { h264, hevc, av1 };

inline bool same(const GUID& a, const GUID& b) { return std::memcmp(&a, &b, sizeof a) == 0; }

inline void valid(bool holds, std::string_view violation) {
  require(holds, NV_ENC_ERR_INVALID_PARAM, violation);
}

inline void in_order(bool holds, std::string_view violation) {
  require(holds, NV_ENC_ERR_INVALID_CALL, violation);
}

template <class T>
bool is_zero(const T& field) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(&field);
  return std::all_of(bytes, bytes + sizeof field, [](unsigned char byte) { return byte == 0; });
}

/// A structure of the client's, once it is known to be there, versioned and zeroed.
template <class Parameters>
Parameters& checked(Parameters* parameters, std::uint32_t version) {
  require(parameters != nullptr, NV_ENC_ERR_INVALID_PTR, "the parameters are null");
  require(parameters->version == version, NV_ENC_ERR_INVALID_VERSION, "a structure has the wrong version");
  if constexpr (requires { parameters->reserved2[0]; }) {
    valid(is_zero(parameters->reserved2), "a structure was not zeroed");
  }
  return *parameters;
}

}  // namespace cuvio::doubles::nvenc
