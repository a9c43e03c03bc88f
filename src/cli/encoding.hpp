#pragma once

#include "command.hpp"
#include "cuvio/video_writer.hpp"

namespace cuvio::cli {

/// Adds --codec and the other options that say how the output is coded and stored.
void add_encoding_flags(Command& command, WriterOptions& writer);

}  // namespace cuvio::cli
