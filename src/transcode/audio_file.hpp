#pragma once

#include <string>
#include <vector>

#include "cuvio/muxer.hpp"
#include "cuvio/transcode.hpp"
#include "write/tracks.hpp"

namespace cuvio::detail {

/// What transcode() writes in place of a Ladder, whose members these are, if the output is an audio file.
class AudioFile {
 public:
  AudioFile(const std::vector<std::string>& inputs, const Output& output, const TranscodeOptions& options,
            const WriterOptions& writer);

  bool add_track(const Track& track);
  void write(const Frame& /*left_out*/) { begin(); }
  void write(const Packet& packet);
  void stop() noexcept { muxer_.stop(); }
  void finish();
  std::vector<WriterStatus> status() const { return {{.name = muxer_.name(), .bytes = bytes_}}; }

 private:
  void begin();
  void mux(const PacketQueue& packets);

  Muxer muxer_;
  OtherTracks tracks_;
  bool has_audio_ = false;
  bool has_begun_ = false;
  std::int64_t bytes_ = 0;
};

}  // namespace cuvio::detail
