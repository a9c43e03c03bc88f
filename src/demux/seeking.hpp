#pragma once

#include "base/fail.hpp"

namespace cuvio::detail {

inline void require_seekable(bool seekable) {
  if (!seekable)
    fail(ErrorCode::unsupported, "cannot seek in a pipe or a network stream; save it to a file first");
}

}  // namespace cuvio::detail
