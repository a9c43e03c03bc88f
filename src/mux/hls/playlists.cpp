#include "mux/hls/playlists.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "ffmpeg/av.hpp"
#include "mux/languages.hpp"

namespace cuvio::detail {
namespace {

// 6 is the first version with EXT-X-MAP in any playlist.
constexpr std::string_view opening = "#EXTM3U\n#EXT-X-VERSION:6\n#EXT-X-INDEPENDENT-SEGMENTS\n";

using Group = std::vector<const HlsMedia*>;

Group of_kind(std::span<const HlsMedia> all, TrackKind kind) {
  Group group;
  for (const HlsMedia& media : all) {
    if (media.track.kind == kind) group.push_back(&media);
  }
  return group;
}

std::string uri_of(const std::string& folder, const HlsMedia& media) {
  std::string uri;
  for (const char letter : folder) {
    const bool plain = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
                       (letter >= '0' && letter <= '9') || letter == '-' || letter == '_' || letter == '.';
    uri += plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return uri + '/' + media.playlist_name();
}

/// A tag's value as a quoted string may hold it. Playlists have no escapes, but FFmpeg reads a backslash as
/// one.
std::string tag_text(const Track& track, const std::string& key) {
  const auto tag = track.tags.find(key);
  std::string text = tag == track.tags.end() || tag->second == "und" ? "" : tag->second;
  for (char& letter : text) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7f') letter = ' ';
    if (letter == '"') letter = '\'';
    if (letter == '\\') letter = '/';
  }
  return text;
}

double total_seconds(const HlsMedia& media) {
  double seconds = 0;
  for (const HlsSegment& segment : media.segments) seconds += segment.seconds;
  return seconds;
}

std::string list_of(const std::string& header, std::span<const HlsSegment> segments, bool has_ended) {
  std::string text = header.empty() ? "" : fmt::format("#EXT-X-MAP:URI=\"{}\"\n", header);
  for (const HlsSegment& segment : segments)
    text += fmt::format("#EXTINF:{:.6f},\n{}\n", segment.seconds, segment.name);
  return has_ended ? text + "#EXT-X-ENDLIST\n" : text;
}

double longest_segment(std::span<const HlsMedia> all) {
  double longest = 0;
  for (const HlsMedia& media : all) {
    for (const HlsSegment& segment : media.segments) longest = std::max(longest, segment.seconds);
  }
  return longest;
}

struct Bandwidth {
  double peak = 0;
  double average = 0;
};

/// The peak is over runs of segments that last half of the target duration, which a short last one does not.
Bandwidth bandwidth_of(const HlsMedia& media, long target) {
  Bandwidth bandwidth;
  double all_bits = 0;
  for (auto first = media.segments.begin(); first != media.segments.end(); ++first) {
    all_bits += 8 * static_cast<double>(first->bytes);
    double bits = 0;
    double seconds = 0;
    for (auto last = first; last != media.segments.end() && 2 * seconds < static_cast<double>(target);
         ++last) {
      bits += 8 * static_cast<double>(last->bytes);
      seconds += last->seconds;
    }
    if (2 * seconds >= static_cast<double>(target)) bandwidth.peak = std::max(bandwidth.peak, bits / seconds);
  }
  bandwidth.average = all_bits / std::max(total_seconds(media), 1e-3);
  bandwidth.peak = std::max(bandwidth.peak, bandwidth.average);
  return bandwidth;
}

/// The lines for a group of tracks, of which a player picks one. Their names must differ.
std::string alternatives(const Group& group, std::string_view type, std::string_view id,
                         const std::string& folder) {
  const auto has = [](const HlsMedia* media, int flag) { return (media->track.disposition & flag) != 0; };
  auto preferred =
      std::ranges::find_if(group, [&](const HlsMedia* media) { return has(media, AV_DISPOSITION_DEFAULT); });
  if (preferred == group.end() && type == "AUDIO") preferred = group.begin();

  std::string text;
  std::set<std::string> names;
  for (const HlsMedia* media : group) {
    const std::string language = tag_text(media->track, "language");
    std::string name = tag_text(media->track, "title");
    if (name.empty()) name = language.empty() ? media->stem : language;
    while (!names.insert(name).second) name += fmt::format(" ({})", media->stem);

    text += fmt::format(R"(#EXT-X-MEDIA:TYPE={},GROUP-ID="{}",NAME="{}")", type, id, name);
    if (!language.empty()) text += fmt::format(R"(,LANGUAGE="{}")", language_tag(language));
    text +=
        preferred != group.end() && media == *preferred ? ",DEFAULT=YES,AUTOSELECT=YES" : ",AUTOSELECT=YES";
    if (type == "SUBTITLES" && has(media, AV_DISPOSITION_FORCED)) text += ",FORCED=YES";
    if (type == "AUDIO" && media->track.parameters) {
      text += fmt::format(R"(,CHANNELS="{}")", media->track.channels());
    }
    text += fmt::format(",URI=\"{}\"\n", uri_of(folder, *media));
  }
  return text;
}

/// What a variant needs of a player, with whichever audio track asks the most.
std::string variant_attributes(const HlsMedia& variant, const Group& audio, long target) {
  Bandwidth sound;
  std::string codecs = variant.codec;
  for (const HlsMedia* media : audio) {
    const Bandwidth bandwidth = bandwidth_of(*media, target);
    sound = {std::max(sound.peak, bandwidth.peak), std::max(sound.average, bandwidth.average)};
    if ((codecs + ',').find(',' + media->codec + ',') == std::string::npos) codecs += ',' + media->codec;
  }
  const Bandwidth picture = bandwidth_of(variant, target);
  std::string text =
      fmt::format("BANDWIDTH={:.0f},AVERAGE-BANDWIDTH={:.0f}", std::ceil(picture.peak + sound.peak),
                  std::ceil(picture.average + sound.average));
  if (!variant.codec.empty()) text += fmt::format(R"(,CODECS="{}")", codecs);

  const VideoDescription& video = variant.track.video;
  const Rational aspect = video.appearance.pixel_aspect;
  text += fmt::format(",RESOLUTION={}x{}", std::lround(video.width * (aspect.known() ? aspect.value() : 1)),
                      video.height);
  if (video.frame_rate.known()) text += fmt::format(",FRAME-RATE={:.3f}", video.frame_rate.value());
  if (video.appearance.color.transfer == ColorTransfer::pq) text += ",VIDEO-RANGE=PQ";
  if (video.appearance.color.transfer == ColorTransfer::hlg) text += ",VIDEO-RANGE=HLG";
  return text;
}

}  // namespace

long target_duration(double longest_segment) { return std::max(1L, std::lround(longest_segment)); }

std::string media_playlist(const HlsMedia& media, std::span<const HlsMedia> all) {
  std::vector<HlsSegment> segments = media.segments;
  double longest = longest_segment(all);
  if (media.track.kind == TrackKind::subtitle) {
    for (const HlsMedia& other : all) longest = std::max(longest, total_seconds(other));
    segments.front().seconds = longest;
  }
  return fmt::format("{}#EXT-X-TARGETDURATION:{}\n#EXT-X-PLAYLIST-TYPE:VOD\n{}", opening,
                     target_duration(longest), list_of(media.header, segments, true));
}

std::string live_playlist(const HlsMedia& media, long target, bool has_ended) {
  return fmt::format("{}#EXT-X-TARGETDURATION:{}\n#EXT-X-MEDIA-SEQUENCE:{}\n{}", opening, target,
                     media.first_number, list_of(media.header, media.segments, has_ended));
}

std::string master_playlist(std::span<const HlsMedia> all, const std::string& folder) {
  const Group audio = of_kind(all, TrackKind::audio);
  const Group subtitles = of_kind(all, TrackKind::subtitle);
  std::string text = std::string(opening) + alternatives(audio, "AUDIO", "audio", folder) +
                     alternatives(subtitles, "SUBTITLES", "subtitles", folder);
  const long target = target_duration(longest_segment(all));
  for (const HlsMedia* variant : of_kind(all, TrackKind::video)) {
    text += fmt::format("#EXT-X-STREAM-INF:{}{}{}\n{}\n", variant_attributes(*variant, audio, target),
                        audio.empty() ? "" : R"(,AUDIO="audio")",
                        subtitles.empty() ? "" : R"(,SUBTITLES="subtitles")", uri_of(folder, *variant));
  }
  return text;
}

}  // namespace cuvio::detail
