#pragma once

#include <functional>
#include <optional>

#include "cuvio/frame.hpp"

namespace cuvio::detail {

/// Gives the next frame, and nothing at the end.
using FrameSupply = std::function<std::optional<Frame>()>;

}  // namespace cuvio::detail
