#pragma once

// What a video may carry with its pictures that a transcode loses.

#include <set>
#include <string>
#include <string_view>

#include "cuvio/packet.hpp"
#include "cuvio/transcode.hpp"

namespace cuvio::detail {

/// Warns, once each, of HDR10+ and of AV1's closed captions among the headers of a video's packets.
class ExtrasInPackets {
 public:
  void warn_of_new(const Packet& packet, const Track& video, const std::string& input);

 private:
  std::set<std::string_view> named_;
};

/// Whether the track has an alpha channel, and the output will have it too.
bool keeps_transparency(const Track& video, const std::string& output, const TranscodeOptions& options);

/// Warns of what the video's header says that it has, and that no output gets.
void warn_of_lost_extras(const Demuxer& demuxer, const Track& video, bool keeps_alpha);

/// Warns if the output lacks the video's mark of 360-degree or stereoscopic pictures.
void warn_of_lost_views(const Track& video, const WriterStatus& output);

}  // namespace cuvio::detail
