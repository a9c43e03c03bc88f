#pragma once

#include <string_view>

#include "cuvio/export.hpp"

namespace cuvio {

/// The version of the library that is running, as "major.minor.patch".
CUVIO_API std::string_view version() noexcept;

}  // namespace cuvio
