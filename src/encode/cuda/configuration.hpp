#pragma once

#include "encode/settings.hpp"
#include "h264/configuration.hpp"

namespace cuvio::detail {

/// Throws ErrorCode::unsupported, with the reason, for what the encoder cannot code.
h264::Configuration configure_cuda(const EncodeSettings& settings);

h264::Rates cuda_rates(const Rates& rates);

}  // namespace cuvio::detail
