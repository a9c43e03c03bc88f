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

std::string make_box(std::string_view type, std::string_view body) {
  return to_big_endian(body.size() + 8, 4).append(type).append(body);
}

}  // namespace cuvio::detail
