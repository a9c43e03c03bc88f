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

std::optional<DisplayTag> clean_aperture(const ReadAt& read, const Box& track) {
  constexpr int size_offset = 24;  // These two are of a visual sample entry.
  constexpr int boxes_offset = 78;
  const std::optional<Box> handler = descend(read, track, {"mdia", "hdlr"});
  if (!handler || read(handler->body + 8, 4) != "vide") return std::nullopt;
  const std::optional<Box> entries = descend(read, track, {"mdia", "minf", "stbl", "stsd"});
  const std::optional<Box> entry = entries ? box_at(read, entries->body + 8, entries->end) : std::nullopt;
  if (!entry) return std::nullopt;
  const std::optional<Box> clap = find_box(read, entry->body + boxes_offset, entry->end, "clap");
  if (!clap || clap->end - clap->body < 32) return std::nullopt;

  const auto width = static_cast<int>(from_big_endian(read(entry->body + size_offset, 2)));
  const auto height = static_cast<int>(from_big_endian(read(entry->body + size_offset + 2, 2)));
  const auto across = around(fraction_at(read, clap->body), fraction_at(read, clap->body + 16), width);
  const auto down = around(fraction_at(read, clap->body + 8), fraction_at(read, clap->body + 24), height);
  if (!across || !down) return std::nullopt;
  return DisplayTag{width, height, {across->first, down->first, across->second, down->second}};
}

}  // namespace

DisplayTags iso_display_tags(const ReadAt& read) {
  DisplayTags tags;
  for (const auto& [id, track] : tracks_in(read, find_movie(read))) {
    if (const std::optional<DisplayTag> tag = clean_aperture(read, track)) tags.emplace(id, *tag);
  }
  return tags;
}

}  // namespace cuvio::detail
