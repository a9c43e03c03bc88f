#pragma once

#include "mux/container.hpp"

namespace cuvio::detail {

/// Connects to the output's URL. A thread sends the packets, from a bounded queue. The options' container is
/// one from container_for().
std::unique_ptr<Container> open_network_container(const Output& output, const MuxerOptions& options);

}  // namespace cuvio::detail
