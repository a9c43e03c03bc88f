#pragma once

#include "mux/container.hpp"

namespace cuvio::detail {

/// See MuxerOptions::numbered_files.
std::unique_ptr<Container> open_numbered_files(const std::string& pattern, const MuxerOptions& options);

}  // namespace cuvio::detail
