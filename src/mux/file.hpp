#pragma once

#include "mux/container.hpp"

namespace cuvio::detail {

/// The name or extension that stands for the container. `direct` is for devices and pipes.
std::string container_word(const std::string& path, const MuxerOptions& options, bool direct);

/// MuxerOptions::container for that output. It is settled here for those that have no path.
std::string container_for(const Output& output, const std::string& asked_for);

/// A live audience waits for each packet.
enum class Audience { later, live };

/// One file, device or pipe, written by one of libavformat's muxers. `name` is for messages. The options'
/// container is one from container_for().
std::unique_ptr<Container> open_file_container(const std::string& name, const Output& output,
                                               const MuxerOptions& options,
                                               Audience audience = Audience::later);

/// Whether the extension, or the container that the options name, is that of an audio file.
bool is_audio_file(const std::string& path, const MuxerOptions& options);

}  // namespace cuvio::detail
