#include "demux/structure.hpp"

extern "C" {
#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <map>
#include <utility>

#include "demux/display_tags.hpp"

namespace cuvio::detail {
namespace {

constexpr std::string_view ogg_signature{"OggS\0", 5};
constexpr std::size_t ogg_header_bytes = 27;
constexpr std::size_t max_ogg_segments = 255;

/// Of its first chunk, which is all of a file below 1 GiB.
std::optional<std::int64_t> avi_stated_size(const ReadAt& read) {
  const std::string size = read(4, 4);
  // What is written to a pipe has the largest size.
  if (size.size() < 4 || AV_RL32(size.data()) >= INT32_MAX) return std::nullopt;
  return std::int64_t{AV_RL32(size.data())} + 8;
}

/// Of its header and its data. The index after them is often left off.
std::optional<std::int64_t> asf_stated_size(const ReadAt& read) {
  const auto end_of_object = [&](std::int64_t start) {
    const std::string size = read(start + 16, 8);
    return size.size() == 8 && AV_RL64(size.data()) >> 48 == 0
               ? start + static_cast<std::int64_t>(AV_RL64(size.data()))
               : 0;
  };
  const std::int64_t header_end = end_of_object(0);
  return header_end > 0 ? std::optional(end_of_object(header_end)) : std::nullopt;
}

/// Up to its footer, whose place the header's partition pack gives once the file is closed.
std::optional<std::int64_t> mxf_stated_size(const ReadAt& read) {
  constexpr int key_bytes = 16;
  constexpr int footer_offset = 24;
  const std::string head = read(0, key_bytes + 1);
  if (head.size() <= key_bytes || !head.starts_with("\x06\x0e\x2b\x34\x02\x05")) return std::nullopt;
  const int length = static_cast<std::uint8_t>(head.back());
  const int pack = key_bytes + 1 + (length > 0x80 ? length - 0x80 : 0);
  const std::uint64_t footer = from_big_endian(read(pack + footer_offset, 8));
  return footer >> 48 == 0 ? std::optional(static_cast<std::int64_t>(footer)) : std::nullopt;
}

/// The size of the page that begins with these bytes; 0 if they are no whole header.
std::size_t ogg_page_bytes(std::string_view head) {
  if (head.size() < ogg_header_bytes || !head.starts_with(ogg_signature)) return 0;
  const std::size_t segments = static_cast<std::uint8_t>(head[ogg_header_bytes - 1]);
  std::size_t bytes = ogg_header_bytes + segments;
  if (head.size() < bytes) return 0;
  for (const char size : head.substr(ogg_header_bytes, segments)) bytes += static_cast<std::uint8_t>(size);
  return bytes;
}

bool has_ogg_checksum(std::string page) {
  constexpr int checksum_offset = 22;
  const std::uint32_t stated = AV_RB32(page.data() + checksum_offset);
  std::fill_n(page.begin() + checksum_offset, 4, '\0');
  return stated == av_crc(av_crc_get_table(AV_CRC_32_IEEE), 0,
                          reinterpret_cast<const std::uint8_t*>(page.data()), page.size());
}

}  // namespace

std::optional<std::int64_t> stated_size(InputKind kind, const ReadAt& read) {
  if (kind == InputKind::asf) return asf_stated_size(read);
  if (kind == InputKind::mxf) return mxf_stated_size(read);
  if (kind == InputKind::avi) return avi_stated_size(read);
  return kind == InputKind::matroska ? matroska_stated_size(read) : std::nullopt;
}

bool BoxWalk::advance(const ReadAt& read, std::int64_t until, std::int64_t size) {
  const auto is_letter = [](char letter) { return letter >= ' ' && letter <= '~'; };
  while (position < until) {
    const std::optional<Box> box = box_at(read, position, size);
    if (!box || !std::ranges::all_of(box->type, is_letter)) return false;
    position = box->end;
    if (box->type == "mdat" && fragment_number >= 0) fragments_end = position;
    const std::optional<Box> header = box->type == "moof" ? descend(read, box, {"mfhd"}) : std::nullopt;
    if (!header) continue;
    const auto number = static_cast<std::int64_t>(from_big_endian(read(header->body + 4, 4)));
    const std::int64_t before = std::exchange(fragment_number, number);
    if (counts_fragments && number > before + 1) ++skips;
    counts_fragments = before < 0 || number == before + 1;
  }
  return true;
}

bool has_flv_tags(const ReadAt& read, std::int64_t start, std::int64_t end) {
  constexpr int bytes_around_a_body = 15;
  while (start < end) {
    const std::string head = read(start, 4);
    // No tag has the type 0.
    if (head.size() < 4 || head[0] == '\0') return false;
    start += AV_RB24(head.data() + 1) + bytes_around_a_body;
  }
  return start == end;
}

bool has_ts_packets(const ReadAt& read, std::int64_t start, std::int64_t end, std::int64_t packet_bytes) {
  // The counters of a rare stream show a hole only from further away.
  constexpr std::int64_t margin = 64;
  constexpr int stuffing = 0x1fff;
  if (packet_bytes == 192 && read(start + 4, 1) == "G") start += 4;  // After a time code.
  if (read(start, 1) != "G") return true;
  std::map<int, int> counters;
  for (std::int64_t at = start - std::min(margin, start / packet_bytes) * packet_bytes;
       at < end + margin * packet_bytes; at += packet_bytes) {
    const std::string head = read(at, 6);
    if (head.size() < 6) break;
    if (head[0] != 'G' && at > start && at < end) return false;
    const int stream = AV_RB16(head.data() + 1) & stuffing;
    const bool has_payload = (head[3] & 0x10) != 0;
    if (head[0] != 'G' || stream == stuffing || !has_payload) continue;
    const bool starts_anew = (head[3] & 0x20) != 0 && head[4] != 0 && (head[5] & 0x80) != 0;
    int& counter = counters.try_emplace(stream, head[3] & 15).first->second;
    // A packet may be sent twice.
    if (((head[3] - std::exchange(counter, head[3] & 15)) & 15) > 1 && !starts_anew) return false;
  }
  return true;
}

bool has_ogg_pages(const ReadAt& read, std::int64_t start, std::int64_t end) {
  std::map<std::uint32_t, std::uint32_t> next_numbers;  // By stream.
  while (start <= end) {
    const std::size_t bytes = ogg_page_bytes(read(start, ogg_header_bytes + max_ogg_segments));
    const std::string page = read(start, bytes);
    if (bytes == 0 || page.size() < bytes || !has_ogg_checksum(page)) return false;
    const std::uint32_t number = AV_RL32(page.data() + 18);
    std::uint32_t& next = next_numbers.try_emplace(AV_RL32(page.data() + 14), number).first->second;
    // Number 0 begins the next link of a chain.
    if (std::exchange(next, number + 1) != number && number != 0) return false;
    start += static_cast<std::int64_t>(bytes);
  }
  return true;
}

bool lacks_ogg_end(std::string_view tail) {
  constexpr int ends_stream = 4;
  const std::size_t start = tail.rfind(ogg_signature);
  if (start == std::string_view::npos) return false;
  const std::string_view page = tail.substr(start);
  const std::size_t bytes = ogg_page_bytes(page);
  return bytes == 0 || bytes > page.size() || (page[ogg_signature.size()] & ends_stream) == 0;
}

bool has_asf_packets(const ReadAt& read, std::int64_t start, std::int64_t end, std::int64_t packet_bytes) {
  // All writers put the same error correction flags there, where they put any.
  const std::string flags = read(start, 1);
  if (flags != "\x82" || packet_bytes <= 0) return true;
  for (; start < end; start += packet_bytes) {
    if (read(start, 1) != flags) return false;
  }
  return true;
}

}  // namespace cuvio::detail
