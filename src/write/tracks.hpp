#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cuvio/muxer.hpp"
#include "cuvio/video_writer.hpp"
#include "tracks/track_converter.hpp"
#include "write/sample_track.hpp"

namespace cuvio::detail {

/// Marks audio that was cut at its start, and so has packets before 0 that must not be heard.
inline constexpr const char* lead_in_tag = "_cuvio_lead_in";

/// The tracks that a writer carries beside its video: each copied, converted or left out.
class OtherTracks {
 public:
  /// Throws ErrorCode::invalid_argument for audio options that make no sense.
  explicit OtherTracks(const WriterOptions& options = {});

  /// Decides how the track gets into the muxer's container. False, with a warning, if it cannot.
  bool plan(const Track& track, const Muxer& muxer);

  /// A track for the application's samples, whose packets it then takes as they are. Throws if it has no
  /// place.
  std::unique_ptr<SampleTrack> plan_samples(const AudioFormat& format, const Tags& tags, const Muxer& muxer);

  /// Adds the planned tracks, in their order.
  void add_to(Muxer& muxer);

  /// These append packets that are ready for the muxer. Those of other tracks are ignored.
  void send(const Packet& packet, PacketQueue& packets);
  void reach(double seconds, PacketQueue& packets);
  void flush(PacketQueue& packets);

 private:
  struct Route {
    Track source;
    std::unique_ptr<TrackConverter> converter = nullptr;
    bool drops_lead_in = false;
    bool awaits_first_sound = false;  // Silence will lead up to it.
    int output = 0;

    const Track& track() const { return converter ? converter->track() : source; }
    void label(PacketQueue& made, PacketQueue& packets);
  };

  /// Each throws, with the reason, if the track has to be left out.
  void plan_audio(Route& route, bool has_lead_in, const Muxer& muxer) const;
  std::string reason_to_convert(const Track& audio, bool lead_in_is_heard, const Muxer& muxer) const;
  std::string codec_for(const Track& audio, const Muxer& muxer) const;

  std::string audio_codec_;
  std::int64_t audio_bitrate_;
  std::string name_;
  std::vector<Route> routes_;
};

/// "audio track 1 (aac, eng)"
std::string describe_track(const Track& track);

/// Without the tags that describe how the source was coded or stored.
Tags without_coding_tags(Tags tags);

}  // namespace cuvio::detail
