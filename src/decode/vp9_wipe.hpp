#pragma once

#include "decode/hardware_decoder.hpp"

namespace cuvio::detail {

bool can_wipe_vp9(const HardwareDecoder& decoder) noexcept;

/// Decodes a grey frame into each surface, since reconfiguring keeps VP9's pictures. It throws
/// unless each has become grey. The context must be current.
void wipe_vp9(HardwareDecoder& decoder, const Stream& stream);

}  // namespace cuvio::detail
