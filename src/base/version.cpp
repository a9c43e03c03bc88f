#include "cuvio/version.hpp"

namespace cuvio {

std::string_view version() noexcept { return CUVIO_VERSION; }

}  // namespace cuvio
