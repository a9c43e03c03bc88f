#pragma once

#include <string>
#include <vector>

#include "mux/container.hpp"

namespace cuvio::detail {

/// Whether the path's extension, or the container that the options name, stands for HLS.
bool is_hls(const std::string& path, const MuxerOptions& options);

/// Throws if replacing the HLS output at `path` would remove one of the inputs.
void require_outside_hls(const std::vector<std::string>& inputs, const std::string& path);

/// The parts of one HLS output, each of which may be used by a thread of its own. Every video track of every
/// part is a variant; all of them share the audio and subtitles, which belong in the first part. Unless it is
/// live, the output gets its name when the last part is finished.
std::vector<std::unique_ptr<Container>> open_hls(const std::string& path, const MuxerOptions& options,
                                                 int parts);

}  // namespace cuvio::detail
