#pragma once

#include <vector>

#include "bitstream/units.hpp"
#include "cuvio/appearance.hpp"

namespace cuvio::detail {

std::vector<SeiMessage> hdr_sei_messages(const HdrMetadata& hdr);

}  // namespace cuvio::detail
