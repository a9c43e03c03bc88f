#pragma once

#include <memory>
#include <string>

#include "encode/session.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Codes a track that is not the video anew, for a container that cannot hold it as it is.
class TrackConverter {
 public:
  virtual ~TrackConverter() = default;
  TrackConverter(const TrackConverter&) = delete;
  TrackConverter& operator=(const TrackConverter&) = delete;

  /// The new track, with the source's tags and disposition.
  const Track& track() const noexcept { return track_; }

  /// A damaged packet is passed over.
  virtual void send(const Packet& packet, PacketQueue& packets) = 0;
  virtual void flush(PacketQueue& packets) = 0;

 protected:
  /// Opens the decoder, and makes the named encoder's context for the derived class to fill in.
  TrackConverter(const Track& source, const char* encoder_name);
  void open_encoder();

  AVCodecContext& decoder() const noexcept { return *decoder_; }
  AVCodecContext& encoder() const noexcept { return *encoder_; }

 private:
  AvCodecContext decoder_;
  AvCodecContext encoder_;
  Track track_;
};

/// `codec` is "aac" or "opus". Throws ErrorCode::unsupported if FFmpeg lacks the decoder or the encoder.
std::unique_ptr<TrackConverter> open_audio_converter(const Track& source, const std::string& codec);

/// Between text formats; `codec` is "subrip", "mov_text" or "webvtt". It throws likewise, and for pictures.
std::unique_ptr<TrackConverter> open_subtitle_converter(const Track& source, const std::string& codec);

}  // namespace cuvio::detail
