#include "pipeline/video_writer_tracks.hpp"

#include "base/fail.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace cuvio::detail {
namespace {

const char* kind_name(TrackKind kind) {
  constexpr const char* names[] = {"video", "audio", "subtitle", "cover art", "data", "attachment"};
  return names[static_cast<int>(kind)];
}

/// Throws, with the reason, if there is no codec to convert the track to.
std::unique_ptr<TrackConverter> converter_for(const Track& track, const Muxer& muxer) {
  const auto holds = [&](const char* codec) { return muxer.holds({.kind = track.kind, .codec = codec}); };
  if (track.kind == TrackKind::audio) {
    for (const char* codec : {"aac", "opus"}) {
      if (holds(codec)) return open_audio_converter(track, codec);
    }
  }
  if (track.kind == TrackKind::subtitle) {
    for (const char* codec : {"mov_text", "subrip", "webvtt"}) {
      if (holds(codec)) return open_subtitle_converter(track, codec);
    }
  }
  fail(ErrorCode::unsupported, "the {} container cannot hold it", muxer.container());
}

}  // namespace

std::string describe_track(const Track& track) {
  const auto language = track.tags.find("language");
  const bool has_language = language != track.tags.end() && language->second != "und";
  return fmt::format("{} track {} ({}{})", kind_name(track.kind), track.index,
                     track.codec == "none" ? "unknown codec" : track.codec,
                     has_language ? ", " + language->second : "");
}

Tags without_coding_tags(Tags tags) {
  std::erase_if(tags, [](const auto& tag) {
    const std::string key = lower_case(tag.first);
    const std::string_view stem = std::string_view(key).substr(0, key.find('-'));  // Matroska: "BPS-eng".
    for (const char* stale : {"encoder", "major_brand", "minor_version", "compatible_brands", "vendor_id",
                              "duration", "bps", "number_of_frames", "number_of_bytes", "rotate"}) {
      if (stem == stale) return true;
    }
    return key.starts_with("_statistics_");
  });
  return tags;
}

bool OtherTracks::plan(const Track& track, const Muxer& muxer) {
  for (const Route& route : routes_) {
    if (route.source.index == track.index) {
      fail(ErrorCode::invalid_argument, "a track with the index {} has been added already", track.index);
    }
  }
  Route route{track, nullptr};
  route.source.tags = without_coding_tags(track.tags);
  if (!muxer.holds(track)) {
    try {
      route.converter = converter_for(route.source, muxer);
    } catch (const Error& error) {
      log(LogLevel::warning, "{}: {} is left out: {}", muxer.name(), describe_track(track), error.what());
      return false;
    }
    log(LogLevel::notice, "{}: {} is converted to {} for the {} container", muxer.name(),
        describe_track(track), route.converter->track().codec, muxer.container());
  }
  routes_.push_back(std::move(route));
  return true;
}

void OtherTracks::add_to(Muxer& muxer) {
  for (Route& route : routes_) {
    route.output = muxer.add_track(route.converter ? route.converter->track() : route.source);
  }
}

void OtherTracks::Route::label(PacketQueue& made, PacketQueue& packets) const {
  for (Packet& packet : made) {
    packet.track = output;
    packets.push_back(std::move(packet));
  }
}

void OtherTracks::send(const Packet& packet, PacketQueue& packets) {
  for (const Route& route : routes_) {
    if (route.source.index != packet.track) continue;
    PacketQueue made;
    route.converter ? route.converter->send(packet, made) : made.push_back(packet);
    route.label(made, packets);
  }
}

void OtherTracks::flush(PacketQueue& packets) {
  for (const Route& route : routes_) {
    PacketQueue made;
    if (route.converter) route.converter->flush(made);
    route.label(made, packets);
  }
}

}  // namespace cuvio::detail
