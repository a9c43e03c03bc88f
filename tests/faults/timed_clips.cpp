#include "faults/timed_clips.hpp"

#include <algorithm>
#include <cmath>

#include "base/packet_times.hpp"
#include "cuvio/checksum.hpp"
#include "cuvio/video_reader.hpp"
#include "demux/iso_boxes.hpp"
#include "faults/clips.hpp"

namespace cuvio::test {
namespace {

using detail::from_big_endian;
using detail::to_big_endian;

std::string coding_of(const std::string& name) {
  const std::string h264 = "-c:v libx264 -preset superfast -sc_threshold 0 -b_strategy 0 ";
  const std::string vp8 = "-c:v libvpx -deadline realtime -cpu-used 8 -keyint_min 25 ";
  const std::map<std::string, std::string> codings{
      {"asf", "-c:v wmv2 -c:a mp2"},
      {"avi", "-c:v mpeg4 -c:a mp2"},
      {"flv", h264 + "-c:a aac -aac_coder fast"},
      {"ivf", vp8 + "-an"},
      {"mkv", h264 + "-c:a mp2 -cluster_time_limit 1000"},
      {"mp4",
       h264 + "-c:a mp2 -movflags " + (name == "fragments.mp4" ? "frag_keyframe+empty_moov" : "faststart")},
      {"mpg", "-c:v mpeg2video -bf 2 -q:v 2 -c:a mp2"},
      {"ogv", "-c:v libtheora -q:v 7 -c:a libvorbis -page_duration 200000"},
      {"ts", h264 + "-c:a mp2 -pes_payload_size 0"},
      {"webm", vp8 + "-c:a libvorbis -cluster_time_limit 1000"}};
  return codings.at(name.substr(name.find('.') + 1));
}

bool add_to_number(std::string& bytes, std::size_t at, int size, std::int64_t ticks, std::int64_t least = 0) {
  const std::int64_t range = std::int64_t{1} << std::min(8 * size, 62);
  auto value = static_cast<std::int64_t>(from_big_endian(bytes.substr(at, size)));
  value += ticks - (value >= range + least ? range : 0);
  if (value < least || value >= range + least) return false;
  bytes.replace(at, size, to_big_endian(value, size));
  return true;
}

/// MPEG's 33 bits stand in three parts, with a marker bit after each.
void add_to_mpeg_time(std::string& bytes, std::size_t at, std::int64_t ticks) {
  const std::uint64_t old = from_big_endian(bytes.substr(at, 5));
  const std::uint64_t time =
      ((old >> 33 & 7) << 30 | (old >> 17 & 0x7fff) << 15 | (old >> 1 & 0x7fff)) + ticks;
  const std::uint64_t parts = (time >> 30 & 7) << 33 | (time >> 15 & 0x7fff) << 17 | (time & 0x7fff) << 1;
  bytes.replace(at, 5, to_big_endian((old & 0xf100010001) | parts, 5));
}

}  // namespace

const std::string& timed_clip(std::string_view wanted) {
  const std::string name(wanted);
  static std::map<std::string, std::string> made;
  if (!made.contains(name)) {
    const ScratchFolder folder;
    ffmpeg(split("-f lavfi -i testsrc2=64x48,noise=alls=12:allf=t -f lavfi -i anoisesrc=r=32000:seed=1 -t " +
                     std::to_string(timed_clip_seconds) + " -g 25 -b:a 32k -threads 1 " + coding_of(name) +
                     " " + folder / name,
                 ' '));
    made[name] = read_file(folder / name);
  }
  return made[name];
}

std::string name_of_clip(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace(name, '.', '_');
  return name;
}

Times frame_times(const Input& input) {
  Times times;
  VideoReader reader(input, {.context = Context::cpu()});
  for (const Frame& frame : reader) times.emplace(md5(frame, reader.track()), frame.seconds());
  return times;
}

Times sound_times(const Input& input) {
  Times times;
  for (const Packet& packet : all_packets(input)) {
    if (packet.track == 1)
      times.emplace(std::string(packet.data().begin(), packet.data().end()), detail::start_of(packet));
  }
  return times;
}

std::vector<Packet> all_packets(const Input& input) {
  Demuxer demuxer(input);
  std::vector<Packet> packets;
  while (const std::optional<Packet> packet = demuxer.read()) packets.push_back(*packet);
  return packets;
}

bool move_packet(std::string& bytes, const std::string& name, const Packet& packet, double seconds) {
  if (packet.position < 0) return false;
  const auto at = static_cast<std::size_t>(packet.position);
  const std::int64_t ticks = detail::to_ticks(seconds, packet.time_base);
  if (name.ends_with(".flv")) return add_to_number(bytes, at + 4, 3, ticks);
  if (name.ends_with(".mkv") || name.ends_with(".webm"))
    return add_to_number(bytes, at + 1, 2, ticks, -32768);
  if (name.ends_with(".mp4")) {
    std::size_t box = bytes.rfind("moof", at);
    for (int track = 0; track <= packet.track; ++track) box = bytes.find("tfdt", box + 1);
    return add_to_number(bytes, box + 8, 8, ticks);
  }
  if (name.ends_with(".ivf")) {
    std::ranges::reverse_copy(to_big_endian(packet.pts + ticks, 8), bytes.begin() + packet.position + 4);
    return true;
  }
  const std::size_t header = bytes.find(std::string("\0\0\1", 3) + (packet.track == 0 ? '\xe0' : '\xc0'), at);
  add_to_mpeg_time(bytes, header + 9, ticks);
  if ((bytes[header + 7] & 0x40) != 0) add_to_mpeg_time(bytes, header + 14, ticks);
  return true;
}

}  // namespace cuvio::test
