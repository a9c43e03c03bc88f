#include "transcode/tags.hpp"

extern "C" {
#include <libavutil/timecode.h>
}

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

std::vector<Chapter> cut_chapters(std::vector<Chapter> chapters, double start, double end) {
  constexpr double slack = 0.001;
  std::erase_if(chapters, [&](const Chapter& chapter) {
    return chapter.start_seconds + slack > end ||
           (chapter.start_seconds < start && chapter.end_seconds - slack < start);
  });
  for (Chapter& chapter : chapters) {
    chapter.start_seconds = std::max(chapter.start_seconds, start) - start;
    chapter.end_seconds = std::min(chapter.end_seconds, end) - start;
  }
  return chapters;
}

void move_timecode(Tags& tags, double seconds, Rational rate, Rational new_rate) {
  const auto tag =
      std::ranges::find_if(tags, [](const auto& each) { return lower_case(each.first) == "timecode"; });
  if (tag == tags.end() || (seconds <= 0 && rate == new_rate)) return;
  AVTimecode from{};
  if (!rate.known() || av_timecode_init_from_string(&from, to_av(rate), tag->second.c_str(), nullptr) < 0) {
    tags.erase(tag);
    return;
  }
  constexpr double day = 24 * 3600;
  char text[AV_TIMECODE_STR_SIZE];
  from.flags |= AV_TIMECODE_FLAG_24HOURSMAX;
  const double frames = std::fmod(std::max(seconds, 0.0) + 0.0005, day) * rate.value();
  const std::string moved = av_timecode_make_string(&from, text, static_cast<int>(frames));
  if (rate == new_rate) {
    tag->second = moved;
    return;
  }
  // The hours, minutes and seconds stay. Only the rates of NTSC skip frame numbers.
  const std::size_t separator = moved.find_last_of(":;");
  const long new_fps = std::lround(new_rate.value());
  const long frame = std::stol(moved.substr(separator + 1)) * new_fps / static_cast<long>(from.fps);
  const bool skips = moved[separator] == ';' && new_fps % 30 == 0 && new_rate.den == 1001;
  tag->second =
      moved.substr(0, separator) + (skips ? ";" : ":") + (frame < 10 ? "0" : "") + std::to_string(frame);
}

bool is_kept_as_metadata(const Track& track) {
  if (track.kind != TrackKind::data || !track.parameters) return false;
  return track.parameters->codec_tag == MKTAG('t', 'm', 'c', 'd') ||
         (track.codec == "bin_data" && track.parameters->codec_tag == MKTAG('t', 'e', 'x', 't'));
}

}  // namespace cuvio::detail
