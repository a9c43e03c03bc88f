#include "write/tracks.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "ffmpeg/tracks.hpp"
#include "mux/formats.hpp"

namespace cuvio::detail {
namespace {

constexpr std::int64_t min_audio_bitrate = 6000;

const char* kind_name(TrackKind kind) {
  constexpr const char* names[] = {"video", "audio", "subtitle", "cover art", "data", "attachment"};
  return names[static_cast<int>(kind)];
}

bool holds(const Muxer& muxer, TrackKind kind, const std::string& codec) {
  return muxer.holds({.kind = kind, .codec = codec});
}

/// Whether the track brings its content along, and needs no packet.
bool is_whole(const Track& track) {
  return track.kind == TrackKind::attachment ||
         (track.kind == TrackKind::cover_art && !track.extradata.empty());
}

[[noreturn]] void refuse(const Muxer& muxer) {
  fail(ErrorCode::unsupported, "the {} container cannot hold it", muxer.container());
}

[[noreturn]] void refuse_codec(const Muxer& muxer, const std::string& codec) {
  fail(ErrorCode::unsupported, "the {} container cannot hold {} audio; choose another codec or container",
       muxer.container(), codec);
}

bool is_lossless(const Track& track) {
  const AVCodecDescriptor* const descriptor = avcodec_descriptor_get_by_name(track.codec.c_str());
  return descriptor != nullptr &&
         (descriptor->props & (AV_CODEC_PROP_LOSSLESS | AV_CODEC_PROP_LOSSY)) == AV_CODEC_PROP_LOSSLESS;
}

/// " with its channels changed from 4.0 to 5.0", or nothing.
std::string change_of_channels(const Track& from, const Track& to) {
  if (from.kind != TrackKind::audio || !from.parameters || !to.parameters) return "";
  const AVChannelLayout& before = from.parameters->ch_layout;
  const AVChannelLayout& after = to.parameters->ch_layout;
  const bool stays = before.order == AV_CHANNEL_ORDER_UNSPEC
                         ? before.nb_channels == after.nb_channels
                         : av_channel_layout_compare(&before, &after) == 0;
  return stays ? ""
               : fmt::format(" with its channels changed from {} to {}", name_of(before), name_of(after));
}

void note_conversion(const Muxer& muxer, const Track& from, const Track& to, const std::string& reason) {
  log(LogLevel::notice, "{}: {} is converted to {}{}: {}", muxer.name(), describe_track(from), to.codec,
      change_of_channels(from, to), reason);
}

std::string cannot_hold(const Muxer& muxer) {
  return fmt::format("the {} container cannot hold it as it is", muxer.container());
}

std::unique_ptr<TrackConverter> convert_subtitles(const Track& track, const Muxer& muxer) {
  for (const char* codec : {"mov_text", "subrip", "webvtt"}) {
    if (!holds(muxer, track.kind, codec)) continue;
    std::unique_ptr<TrackConverter> converter = open_subtitle_converter(track, codec);
    note_conversion(muxer, track, converter->track(), cannot_hold(muxer));
    return converter;
  }
  refuse(muxer);
}

/// Matroska keeps cover art among its attachments, where players know it by its name.
Track as_attachment(Track cover) {
  const std::string kind = cover.codec == "mjpeg" ? "jpeg" : cover.codec;
  cover.tags.emplace("filename", "cover." + (kind == "jpeg" ? "jpg" : kind));
  cover.tags.emplace("mimetype", "image/" + kind);
  AvCodecParameters parameters = parameters_of(cover);
  parameters->codec_type = AVMEDIA_TYPE_ATTACHMENT;
  cover.parameters = std::move(parameters);
  cover.kind = TrackKind::attachment;
  cover.disposition = 0;
  return cover;
}

}  // namespace

std::string describe_track(const Track& track) {
  const auto language = track.tags.find("language");
  const auto file = track.tags.find("filename");
  const std::string detail = file != track.tags.end()    ? ", " + file->second
                             : track.has_language("und") ? ""
                                                         : ", " + language->second;
  return fmt::format("{} track {} ({}{})", kind_name(track.kind), track.index,
                     track.codec == "none" ? "unknown codec" : track.codec, detail);
}

Tags without_coding_tags(Tags tags) {
  std::erase_if(tags, [](const auto& tag) {
    const std::string key = lower_case(tag.first);
    const std::string_view stem = std::string_view(key).substr(0, key.find('-'));  // Matroska: "BPS-eng".
    for (const char* stale :
         {"encoder", "major_brand", "minor_version", "compatible_brands", "vendor_id", "duration", "bps",
          "number_of_frames", "number_of_bytes", "rotate", "alpha_mode", "itunsmpb", lead_in_tag}) {
      if (stem == stale) return true;
    }
    return key.starts_with("_statistics_");
  });
  return tags;
}

OtherTracks::OtherTracks(const WriterOptions& options)
    : audio_codec_(lower_case(options.audio_codec)), audio_bitrate_(options.audio_bitrate) {
  const bool is_lossy = audio_codec_.empty() || audio_codec_ == "aac" || audio_codec_ == "opus";
  if (!is_lossy && audio_codec_ != "flac" && audio_codec_ != "copy") {
    fail(ErrorCode::invalid_argument, "'{}' is not an audio codec to convert to; use aac, opus, flac or copy",
         options.audio_codec);
  }
  if (audio_bitrate_ != 0 && !is_lossy) {
    fail(ErrorCode::invalid_argument, "an audio bitrate goes with aac and opus, not with {}", audio_codec_);
  }
  if (audio_bitrate_ != 0 && audio_bitrate_ < min_audio_bitrate) {
    fail(ErrorCode::invalid_argument, "the audio bitrate must be {} bit/s or more, not {}", min_audio_bitrate,
         audio_bitrate_);
  }
}

bool OtherTracks::plan(const Track& track, const Muxer& muxer) {
  for (const Route& route : routes_) {
    if (route.source.index == track.index) {
      fail(ErrorCode::invalid_argument, "a track with the index {} has been added already", track.index);
    }
  }
  const bool names_codec = track.kind == TrackKind::audio && !audio_codec_.empty() && audio_codec_ != "copy";
  if (names_codec && !holds(muxer, track.kind, audio_codec_)) refuse_codec(muxer, audio_codec_);
  name_ = muxer.name();
  Route route{track};
  route.source.tags = without_coding_tags(track.tags);
  try {
    if (track.kind == TrackKind::audio) {
      plan_audio(route, track.tags.contains(lead_in_tag), muxer);
    } else if (track.kind == TrackKind::subtitle && !muxer.holds(track)) {
      route.converter = convert_subtitles(route.source, muxer);
    } else if (track.kind == TrackKind::cover_art && !muxer.holds(track) && !track.extradata.empty()) {
      route.source = as_attachment(route.source);
    }
    if (!muxer.holds(route.track())) refuse(muxer);
  } catch (const Error& error) {
    log(LogLevel::warning, "{}: {} is left out: {}", muxer.name(), describe_track(track), error.what());
    return false;
  }
  routes_.push_back(std::move(route));
  return true;
}

std::unique_ptr<SampleTrack> OtherTracks::plan_samples(const AudioFormat& format, const Tags& tags,
                                                       const Muxer& muxer) {
  const Track kind{.kind = TrackKind::audio, .codec = "aac"};
  if (!holds(muxer, kind.kind, "aac") && !holds(muxer, kind.kind, "opus") && !holds(muxer, kind.kind, "mp3"))
    fail(ErrorCode::unsupported, "the {} container holds no audio", muxer.container());
  const std::string codec = codec_for(kind, muxer);
  if (!holds(muxer, kind.kind, codec)) refuse_codec(muxer, codec);
  // Tracks from files have no negative index.
  auto samples = std::make_unique<SampleTrack>(-1 - static_cast<int>(routes_.size()), format, tags, codec,
                                               audio_bitrate_, muxer.name());
  routes_.push_back({samples->track()});
  return samples;
}

void OtherTracks::plan_audio(Route& route, bool has_lead_in, const Muxer& muxer) const {
  route.drops_lead_in = has_lead_in && !container_traits(muxer.container()).holds_edit_lists;
  route.awaits_first_sound = container_traits(muxer.container()).needs_sound_from_start;
  route.converter = open_aac_copier(route.source);
  const std::string reason = reason_to_convert(route.track(), route.drops_lead_in, muxer);
  if (reason.empty()) return;
  try {
    route.converter = open_audio_converter(route.source, codec_for(route.source, muxer), audio_bitrate_);
  } catch (const Error& error) {
    if (!muxer.holds(route.track())) throw;
    log(LogLevel::warning, "{}: {} is copied, as it cannot be converted: {}", muxer.name(),
        describe_track(route.source), error.what());
    return;
  }
  route.drops_lead_in = false;
  note_conversion(muxer, route.source, route.track(), reason);
}

/// Empty if the audio is to be copied.
std::string OtherTracks::reason_to_convert(const Track& audio, bool lead_in_is_heard,
                                           const Muxer& muxer) const {
  if (!muxer.holds(audio)) return cannot_hold(muxer);
  if (audio_codec_ == "copy") return "";
  if (audio_bitrate_ != 0 || (!audio_codec_.empty() && audio.codec != audio_codec_))
    return "it was asked for";
  const std::string remedy = "; the audio codec 'copy' keeps it as it is";
  if (audio_codec_.empty() && container_traits(muxer.container()).prefers_aac && audio.codec != "aac") {
    return "only that plays everywhere in MP4" + remedy;
  }
  return lead_in_is_heard ? "only so can it be cut to the sample in this container" + remedy : "";
}

std::string OtherTracks::codec_for(const Track& audio, const Muxer& muxer) const {
  if (!audio_codec_.empty() && audio_codec_ != "copy") return audio_codec_;
  const bool stays_lossless = is_lossless(audio) && audio_bitrate_ == 0;
  const char* const akin = container_traits(muxer.container()).prefers_aac ? "aac"
                           : stays_lossless                                ? "flac"
                           : audio.codec == "opus"                         ? "opus"
                                                                           : "aac";
  const bool is_deep = stays_lossless && audio.parameters && audio.parameters->bits_per_raw_sample > 16;
  for (const char* codec : {akin, "aac", "opus", "flac", "mp3", is_deep ? "pcm_s24le" : "pcm_s16le"}) {
    if (holds(muxer, audio.kind, codec)) return codec;
  }
  refuse(muxer);
}

void OtherTracks::add_to(Muxer& muxer) {
  for (Route& route : routes_) route.output = muxer.add_track(route.track());
}

void OtherTracks::Route::label(PacketQueue& made, PacketQueue& packets) {
  if (!made.empty() && std::exchange(awaits_first_sound, false)) {
    const PacketQueue silence = aac_silence_before(track(), made.front());
    made.insert(made.begin(), silence.begin(), silence.end());
  }
  for (Packet& packet : made) {
    packet.track = output;
    packets.push_back(std::move(packet));
  }
}

void OtherTracks::send(const Packet& packet, PacketQueue& packets) {
  for (Route& route : routes_) {
    if (route.source.index != packet.track || is_whole(route.source)) continue;
    if (route.drops_lead_in && packet.pts + packet.duration / 2 < 0) continue;
    PacketQueue made;
    route.converter ? route.converter->send(packet, made) : made.push_back(packet);
    route.label(made, packets);
  }
}

void OtherTracks::reach(double seconds, PacketQueue& packets) {
  for (Route& route : routes_) {
    PacketQueue made;
    if (route.converter) route.converter->reach(seconds, made);
    route.label(made, packets);
  }
}

void OtherTracks::flush(PacketQueue& packets) {
  for (Route& route : routes_) {
    PacketQueue made;
    if (route.converter) route.converter->flush(made);
    if (route.source.kind == TrackKind::cover_art && is_whole(route.source)) {
      Packet& picture = made.emplace_back(route.source.extradata);
      picture.time_base = {1, 1};
      picture.key_frame = true;
    }
    route.label(made, packets);
    if (route.converter && !route.converter->later_channels().empty()) {
      log(LogLevel::notice, "{}: {} changes to {} in mid-stream, which is mixed to {}", name_,
          describe_track(route.source), route.converter->later_channels(),
          name_of(route.track().parameters->ch_layout));
    }
    if (const std::int64_t lost = route.converter ? route.converter->damaged_packets() : 0; lost > 0) {
      log(LogLevel::warning, "{}: {} packets of {} could not be decoded, and are left out", name_, lost,
          describe_track(route.source));
    }
  }
}

}  // namespace cuvio::detail
