#pragma once

#include <cstdint>
#include <vector>

#include "cuvio/appearance.hpp"

namespace cuvio::detail {

/// The payload of an SEI message of H.264 or HEVC.
struct SeiMessage {
  int type;
  std::vector<std::uint8_t> payload;
};

std::vector<SeiMessage> hdr_sei_messages(const HdrMetadata& hdr);

}  // namespace cuvio::detail
