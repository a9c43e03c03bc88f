#include <utility>

#include "demux/display_tags.hpp"

namespace cuvio::detail {
namespace {

double fraction_at(const ReadAt& read, std::int64_t offset) {
  const auto numerator = static_cast<std::int32_t>(from_big_endian(read(offset, 4)));
  const std::uint64_t denominator = from_big_endian(read(offset + 4, 4));
  return denominator == 0 ? 0 : numerator / static_cast<double>(denominator);
}

/// What lies before and after an aperture whose centre is `shift` from the picture's.
std::optional<std::pair<int, int>> around(double aperture, double shift, int side) {
  const double before = (side - aperture) / 2 + shift;
  if (aperture < 1 || before <= -1 || before + aperture >= side + 1) return std::nullopt;
  return std::pair(static_cast<int>(before), side - static_cast<int>(before + aperture));
}

std::optional<DisplayTag> clean_aperture(const ReadAt& read, const Box& entry) {
  constexpr int size_offset = 24;
  const std::optional<Box> clap = find_in_visual_entry(read, entry, "clap");
  if (!clap || clap->end - clap->body < 32) return std::nullopt;

  const auto width = static_cast<int>(from_big_endian(read(entry.body + size_offset, 2)));
  const auto height = static_cast<int>(from_big_endian(read(entry.body + size_offset + 2, 2)));
  const auto across = around(fraction_at(read, clap->body), fraction_at(read, clap->body + 16), width);
  const auto down = around(fraction_at(read, clap->body + 8), fraction_at(read, clap->body + 24), height);
  if (!across || !down) return std::nullopt;
  return DisplayTag{width, height, {across->first, down->first, across->second, down->second}};
}

/// Newer versions of libavformat let Apple's box for the same purpose, which says less, overrule these two.
void read_views(const ReadAt& read, const Box& entry, DisplayTag& tag) {
  if (const std::optional<Box> stereo = find_in_visual_entry(read, entry, "st3d")) {
    const std::uint64_t mode = from_big_endian(read(stereo->body + 4, 1));
    if (mode == 1 || mode == 2)
      tag.stereo = StereoViews{mode == 1 ? StereoPacking::top_bottom : StereoPacking::side_by_side};
  }
  const std::optional<Box> pose = descend(read, find_in_visual_entry(read, entry, "sv3d"), {"proj", "prhd"});
  if (!pose || pose->end - pose->body < 16) return;
  const auto degrees = [&](int offset) {
    return static_cast<std::int32_t>(from_big_endian(read(pose->body + offset, 4))) / 65536.0;
  };
  tag.pose = Sphere{.yaw = degrees(4), .pitch = degrees(8), .roll = degrees(12)};
}

}  // namespace

DisplayTags iso_display_tags(const ReadAt& read) {
  DisplayTags tags;
  for (const auto& [id, track] : tracks_in(read, find_movie(read))) {
    const std::optional<Box> entry = visual_entry(read, track);
    if (!entry) continue;
    DisplayTag tag = clean_aperture(read, *entry).value_or(DisplayTag{});
    read_views(read, *entry, tag);
    if (tag.width > 0 || tag.stereo || tag.pose) tags.emplace(id, tag);
  }
  return tags;
}

}  // namespace cuvio::detail
