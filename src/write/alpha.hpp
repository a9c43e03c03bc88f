#pragma once

#include <string>

#include "cuvio/video_writer.hpp"

namespace cuvio::detail {

/// The encoder with which a writer with these options keeps alpha in that container; empty if there is none.
/// `container` is as Muxer::container() names it.
std::string alpha_encoder(const WriterOptions& options, const std::string& container);

}  // namespace cuvio::detail
