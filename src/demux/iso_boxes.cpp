#include "demux/iso_boxes.hpp"

#include <algorithm>

namespace cuvio::detail {

ReadAt reading_from(std::string_view bytes) {
  return [bytes](std::int64_t offset, std::size_t count) {
    return std::string(bytes.substr(std::min<std::size_t>(offset, bytes.size()), count));
  };
}

std::uint64_t from_big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<std::uint8_t>(byte);
  return value;
}

std::string to_big_endian(std::uint64_t value, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> 8 * bytes);
  return text;
}

std::optional<Box> box_at(const ReadAt& read, std::int64_t start, std::int64_t limit) {
  if (limit - start < 8) return std::nullopt;
  const std::string header = read(start, 8);
  if (header.size() < 8) return std::nullopt;
  const auto room = static_cast<std::uint64_t>(limit - start);
  std::uint64_t size = from_big_endian(header.substr(0, 4));
  const unsigned header_bytes = size == 1 ? 16 : 8;
  if (size <= 1) size = size == 1 ? from_big_endian(read(start + 8, 8)) : room;
  if (size < header_bytes || size > room) return std::nullopt;
  return Box{header.substr(4), start, start + header_bytes, start + static_cast<std::int64_t>(size)};
}

std::optional<Box> find_box(const ReadAt& read, std::int64_t start, std::int64_t limit,
                            std::string_view type) {
  std::optional<Box> box = box_at(read, start, limit);
  while (box && box->type != type) box = box_at(read, box->end, limit);
  return box;
}

std::optional<Box> descend(const ReadAt& read, std::optional<Box> box,
                           std::initializer_list<std::string_view> path) {
  for (const std::string_view type : path) {
    if (box) box = find_box(read, box->body, box->end, type);
  }
  return box;
}

std::optional<Box> find_movie(const ReadAt& read) {
  constexpr std::int64_t beyond_any_file = std::int64_t{1} << 62;
  return find_box(read, 0, beyond_any_file, "moov");
}

std::uint32_t field_after_dates(const ReadAt& read, const Box& header) {
  const int offset = read(header.body, 1) == "\1" ? 20 : 12;  // Version 1 has longer dates.
  return static_cast<std::uint32_t>(from_big_endian(read(header.body + offset, 4)));
}

std::map<int, Box> tracks_in(const ReadAt& read, const std::optional<Box>& movie) {
  std::map<int, Box> tracks;
  for (auto track = descend(read, movie, {"trak"}); track;
       track = find_box(read, track->end, movie->end, "trak")) {
    if (const std::optional<Box> header = descend(read, track, {"tkhd"}))
      tracks.emplace(static_cast<int>(field_after_dates(read, *header)), *track);
  }
  return tracks;
}

std::optional<Box> visual_entry(const ReadAt& read, const Box& track) {
  const std::optional<Box> handler = descend(read, track, {"mdia", "hdlr"});
  if (!handler || read(handler->body + 8, 4) != "vide") return std::nullopt;
  const std::optional<Box> entries = descend(read, track, {"mdia", "minf", "stbl", "stsd"});
  return entries ? box_at(read, entries->body + 8, entries->end) : std::nullopt;
}

std::optional<Box> find_in_visual_entry(const ReadAt& read, const Box& entry, std::string_view type) {
  constexpr int boxes_offset = 78;
  return find_box(read, entry.body + boxes_offset, entry.end, type);
}

std::string make_box(std::string_view type, std::string_view body) {
  return to_big_endian(body.size() + 8, 4).append(type).append(body);
}

}  // namespace cuvio::detail
