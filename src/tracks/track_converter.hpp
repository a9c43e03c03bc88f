#pragma once

#include <memory>
#include <string>

#include "cuvio/audio.hpp"
#include "encode/session.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// A time further from 0 than this counts as unknown, so that no sum of times overflows.
inline constexpr std::int64_t max_samples = std::int64_t{1} << 60;

/// Makes a track that is not the video fit for a container.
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

  /// Gives up what it holds back of the time before this.
  virtual void reach(double /*seconds*/, PacketQueue&) {}

  /// How many packets have been passed over.
  std::int64_t damaged_packets() const noexcept { return damaged_packets_; }

  /// The source's channels, if they have changed in mid-stream from those that the track began with.
  const std::string& later_channels() const noexcept { return later_channels_; }

 protected:
  explicit TrackConverter(Track track) : track_(std::move(track)) {}

  void set_track(Track track) { track_ = std::move(track); }
  void note_damage() noexcept { ++damaged_packets_; }
  void note_later_channels(const std::string& name) { later_channels_ = name; }

 private:
  Track track_;
  std::int64_t damaged_packets_ = 0;
  std::string later_channels_;
};

/// A converter that decodes and encodes.
class Recoder : public TrackConverter {
 protected:
  /// Opens the decoder, and makes the named encoder's context for the derived class to fill in.
  Recoder(const Track& source, const char* encoder_name);
  void open_encoder();

  AVCodecContext& decoder() const noexcept { return *decoder_; }
  AVCodecContext& encoder() const noexcept { return *encoder_; }

 private:
  AvCodecContext decoder_;
  AvCodecContext encoder_;
};

/// A quick search is several times faster for AAC, and is used only at bitrates where it sounds as good.
enum class AudioSearch { usual, quick };

/// `codec` is "aac", "opus" or "flac", and a bitrate of 0 the usual one. Samples before the track's
/// `start_seconds` are dropped. Throws ErrorCode::unsupported if FFmpeg lacks the decoder or the encoder.
std::unique_ptr<TrackConverter> open_audio_converter(const Track& source, const std::string& codec,
                                                     std::int64_t bitrate = 0,
                                                     AudioSearch search = AudioSearch::usual);

/// Between text formats; `codec` is "subrip", "mov_text" or "webvtt". It throws likewise, and for pictures.
std::unique_ptr<TrackConverter> open_subtitle_converter(const Track& source, const std::string& codec);

/// Copies AAC such that a player which only counts its samples stays in sync, and one which reads its
/// configuration once plays all of it: gaps are filled with silence, and stretches of another sample rate or
/// channel count are converted to the track's. Null for all but plain AAC-LC.
std::unique_ptr<TrackConverter> open_aac_copier(const Track& source);

/// Throws ErrorCode::invalid_argument for a format that samples cannot be written in or mixed to.
void validate_audio_format(const AudioFormat& format);

/// Makes packets of interleaved floats, whose timestamps count samples. What is unset stays the source's.
std::unique_ptr<TrackConverter> open_audio_decoder(const Track& source, std::optional<int> sample_rate,
                                                   std::optional<int> channels);

/// The packets of silence that lead from time 0 up to a track's first one. None for all but plain AAC-LC.
PacketQueue aac_silence_before(const Track& track, const Packet& first);

/// "stereo", "5.1"
std::string name_of(const AVChannelLayout& layout);

}  // namespace cuvio::detail
