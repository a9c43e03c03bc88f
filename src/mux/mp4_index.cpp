#include "mux/mp4_index.hpp"

#include <algorithm>
#include <climits>
#include <vector>

#include "base/arithmetic.hpp"
#include "demux/iso_boxes.hpp"

namespace cuvio::detail {
namespace {

/// Up to this size, copying is over in a moment and wastes no byte.
constexpr std::int64_t small_file_bytes = 16 << 20;
constexpr std::int64_t step_bytes = 1 << 20;

std::string shifted_offsets(std::string_view body, int entry_bytes, std::int64_t shift) {
  const std::string_view entries = body.substr(8);
  std::vector<std::uint64_t> offsets;
  for (std::size_t at = 0; at < entries.size(); at += entry_bytes) {
    offsets.push_back(from_big_endian(entries.substr(at, entry_bytes)) + shift);
  }
  const bool wide = entry_bytes == 8 ||
                    std::ranges::any_of(offsets, [](std::uint64_t offset) { return offset > UINT32_MAX; });
  std::string shifted(body.substr(0, 8));
  for (const std::uint64_t offset : offsets) shifted += to_big_endian(offset, wide ? 8 : 4);
  return make_box(wide ? "co64" : "stco", shifted);
}

/// The index as it must be in front of the media, with a `free` box to fill whole blocks if those are over 1.
std::string index_in_front(const std::string& index, std::int64_t block_bytes) {
  const std::int64_t filler_header = block_bytes > 1 ? 8 : 0;
  std::string shifted = index;
  std::int64_t room = 0;
  while (room < std::ssize(shifted) + filler_header) {
    room = round_up(std::ssize(shifted) + filler_header, block_bytes);
    shifted = shifted_index(index, room);
  }
  if (filler_header == 0) return shifted;
  return shifted + make_box("free", std::string(room - shifted.size() - filler_header, '\0'));
}

/// A file as libavformat leaves it: its type, the media, and the index.
struct Layout {
  std::string type;
  std::string index;
  std::int64_t media_end;
};

Layout layout_of(const Editable& file) {
  const ReadAt read = [&](std::int64_t offset, std::size_t count) { return file.read(offset, count); };
  const std::optional<Box> type = box_at(read, 0, file.size());
  const std::optional<Box> index = find_box(read, 0, file.size(), "moov");
  if (!type || !index || index->end != file.size())
    fail(ErrorCode::ffmpeg, "FFmpeg has left no index at its end");
  return {read(0, type->end), read(index->start, index->end - index->start), index->start};
}

bool move_by_inserting(Draft& file, const Layout& layout) {
  const std::string index = index_in_front(layout.index, file.block_bytes());
  if (!file.insert_in_front(std::ssize(index))) return false;
  file.truncate(layout.media_end + std::ssize(index));
  file.write(0, layout.type + index);
  return true;
}

bool move_by_copying(std::unique_ptr<Draft>& file, const Layout& layout, const std::stop_token& stop) {
  const std::string index = index_in_front(layout.index, 1);
  auto copy = std::make_unique<Draft>(file->target(), file->durability());
  copy->write(0, layout.type + index);
  for (std::int64_t at = std::ssize(layout.type); at < layout.media_end; at += step_bytes) {
    if (stop.stop_requested() && layout.media_end - at > small_file_bytes) return false;
    copy->write(at + std::ssize(index), file->read(at, std::min(step_bytes, layout.media_end - at)));
  }
  file = std::move(copy);
  return true;
}

}  // namespace

std::string shifted_index(std::string_view index, std::int64_t shift) {
  const ReadAt read = reading_from(index);
  std::string shifted;
  for (auto box = box_at(read, 0, std::ssize(index)); box; box = box_at(read, box->end, std::ssize(index))) {
    const std::string& type = box->type;
    const std::string_view body = index.substr(box->body, box->end - box->body);
    if (type == "stco" || type == "co64") {
      shifted += shifted_offsets(body, type == "stco" ? 4 : 8, shift);
    } else if (type == "moov" || type == "trak" || type == "mdia" || type == "minf" || type == "stbl") {
      shifted += make_box(type, shifted_index(body, shift));
    } else {
      shifted += index.substr(box->start, box->end - box->start);
    }
  }
  return shifted;
}

bool move_index_in_place(Editable& file, const std::stop_token& stop) {
  const Layout layout = layout_of(file);
  if (stop.stop_requested() && layout.media_end > small_file_bytes) return false;
  const std::string index = index_in_front(layout.index, 1);
  // From the end, so that no byte is written over before it has been read.
  for (std::int64_t end = layout.media_end; end > std::ssize(layout.type); end -= step_bytes) {
    const std::int64_t start = std::max<std::int64_t>(end - step_bytes, std::ssize(layout.type));
    file.write(start + std::ssize(index), file.read(start, end - start));
  }
  file.write(std::ssize(layout.type), index);
  return true;
}

bool move_index_to_front(std::unique_ptr<Draft>& file, const std::stop_token& stop) {
  const Layout layout = layout_of(*file);
  if (layout.media_end > small_file_bytes && move_by_inserting(*file, layout)) return true;
  try {
    return move_by_copying(file, layout, stop);
  } catch (const Error& error) {
    if (error.status() != -ENOSPC && error.status() != -EDQUOT) throw;
    return false;
  }
}

void erase_rival_view_boxes(Editable& file) {
  const ReadAt read = [&](std::int64_t offset, std::size_t count) { return file.read(offset, count); };
  for (const auto& [id, track] : tracks_in(read, find_movie(read))) {
    const std::optional<Box> entry = visual_entry(read, track);
    const std::optional<Box> rival = entry ? find_in_visual_entry(read, *entry, "vexu") : std::nullopt;
    if (rival) file.write(rival->start + 4, "free");
  }
}

}  // namespace cuvio::detail
