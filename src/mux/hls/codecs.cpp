#include "mux/hls/codecs.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <span>

#include "ffmpeg/av.hpp"

namespace cuvio::detail {
namespace {

using Bytes = std::span<const std::uint8_t>;

/// The first `size` bytes in the first box of that type, or none. Sample descriptions come before any tags.
Bytes box_start(std::string_view header, std::string_view type, std::size_t size) {
  const std::size_t at = header.find(type, header.find("stsd"));
  if (at == std::string_view::npos || header.size() - at < type.size() + size) return {};
  return {reinterpret_cast<const std::uint8_t*>(header.data()) + at + type.size(), size};
}

std::string h264_name(Bytes record) {
  return fmt::format("avc1.{:02x}{:02x}{:02x}", record[1], record[2], record[3]);
}

std::string hevc_name(Bytes record) {
  // The compatibility flags are written in reverse bit order, and the constraints without trailing zeros.
  std::uint32_t compatible = 0;
  for (int bit = 0; bit < 32; ++bit) compatible |= (record[2 + bit / 8] >> (7 - bit % 8) & 1U) << bit;
  Bytes constraints = record.subspan(6, 6);
  while (!constraints.empty() && constraints.back() == 0)
    constraints = constraints.first(constraints.size() - 1);

  constexpr const char* profile_spaces[] = {"", "A", "B", "C"};
  std::string name = fmt::format("hvc1.{}{}.{:X}.{}{}", profile_spaces[record[1] >> 6], record[1] & 0x1f,
                                 compatible, (record[1] & 0x20) != 0 ? 'H' : 'L', record[12]);
  for (const std::uint8_t byte : constraints) name += fmt::format(".{:02X}", byte);
  return name;
}

std::string av1_name(Bytes record) {
  const int bits = (record[2] & 0x40) == 0 ? 8 : (record[2] & 0x20) == 0 ? 10 : 12;
  return fmt::format("av01.{}.{:02}{}.{:02}", record[1] >> 5, record[1] & 0x1f,
                     (record[2] & 0x80) != 0 ? 'H' : 'M', bits);
}

/// FFmpeg's AAC profiles are MPEG-4's audio object types less one.
std::string aac_name(const Track& track) {
  constexpr int low_complexity = 2;
  const int profile = track.parameters ? track.parameters->profile : -1;
  return fmt::format("mp4a.40.{}", profile >= 0 && profile < 64 ? profile + 1 : low_complexity);
}

struct VideoCodec {
  std::string_view codec;
  std::string_view box;
  std::size_t bytes_needed;
  std::string (*name)(Bytes);
};

constexpr VideoCodec video_codecs[] = {
    {"h264", "avcC", 4, h264_name}, {"hevc", "hvcC", 13, hevc_name}, {"av1", "av1C", 3, av1_name}};

}  // namespace

std::string hls_codec_name(const Track& track, std::string_view header) {
  for (const VideoCodec& video : video_codecs) {
    if (track.codec != video.codec) continue;
    const Bytes record = box_start(header, video.box, video.bytes_needed);
    return record.empty() ? "" : video.name(record);
  }
  if (track.codec == "aac") return aac_name(track);
  return track.codec == "ac3" ? "ac-3" : "ec-3";
}

}  // namespace cuvio::detail
