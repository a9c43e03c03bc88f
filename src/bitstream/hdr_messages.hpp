#pragma once

#include "bitstream/units.hpp"
#include "cuvio/appearance.hpp"

namespace cuvio::detail {

// Each returns whether the message was static HDR metadata, which is then in `hdr`.
bool read_hdr_sei(const SeiMessage& message, HdrMetadata& hdr);
bool read_hdr_obu(ByteSpan metadata_payload, HdrMetadata& hdr);

}  // namespace cuvio::detail
