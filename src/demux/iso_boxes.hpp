#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace cuvio::detail {

/// Gives `count` bytes of a file from `offset` on, or as many as there are.
using ReadAt = std::function<std::string(std::int64_t offset, std::size_t count)>;

/// `bytes` must outlive the result.
ReadAt reading_from(std::string_view bytes);

/// Of up to 8 bytes.
std::uint64_t from_big_endian(std::string_view bytes);
std::string to_big_endian(std::uint64_t value, int bytes);

/// Where a box of an MP4 or QuickTime file lies.
struct Box {
  std::string type = {};
  std::int64_t start = 0;
  std::int64_t body = 0;
  std::int64_t end = 0;
};

/// Nothing if no box that ends by `limit` starts there.
std::optional<Box> box_at(const ReadAt& read, std::int64_t start, std::int64_t limit);

/// The first box of that type in a row of them.
std::optional<Box> find_box(const ReadAt& read, std::int64_t start, std::int64_t limit,
                            std::string_view type);

/// The first box of each type within the one before.
std::optional<Box> descend(const ReadAt& read, std::optional<Box> box,
                           std::initializer_list<std::string_view> path);

std::optional<Box> find_movie(const ReadAt& read);

/// The time scale of an mvhd or mdhd box, or the track ID of a tkhd box.
std::uint32_t field_after_dates(const ReadAt& read, const Box& header);

/// The trak boxes, by track ID.
std::map<int, Box> tracks_in(const ReadAt& read, const std::optional<Box>& movie);

/// The first sample entry of a trak box, if that is of a video.
std::optional<Box> visual_entry(const ReadAt& read, const Box& track);
std::optional<Box> find_in_visual_entry(const ReadAt& read, const Box& entry, std::string_view type);

std::string make_box(std::string_view type, std::string_view body);

}  // namespace cuvio::detail
