#pragma once

#include <memory>
#include <span>
#include <string>

#include "cuvio/video_writer.hpp"
#include "tracks/track_converter.hpp"

namespace cuvio::detail {

/// Codes the application's samples into the packets of one audio track.
class SampleTrack {
 public:
  /// `index` is that of the track and its packets, and `output` a name for the log. See
  /// open_audio_converter() for the rest.
  SampleTrack(int index, const AudioFormat& format, const Tags& tags, const std::string& codec,
              std::int64_t bitrate, std::string output);

  const AudioFormat& format() const noexcept { return format_; }
  const Track& track() const noexcept { return track_; }

  PacketQueue send(std::span<const float> interleaved);
  PacketQueue flush();

 private:
  void watch_range(std::span<const float> samples);
  PacketQueue labelled(PacketQueue packets) const;

  std::string output_;
  AudioFormat format_;
  std::unique_ptr<TrackConverter> converter_;
  Track track_;
  bool has_warned_ = false;
  std::int64_t sent_ = 0;  // For each channel.
};

}  // namespace cuvio::detail
