#include "support/clips.hpp"

#include <set>
#include <stdexcept>

#include "bitstream/units.hpp"
#include "cuvio/demuxer.hpp"
#include "cuvio/muxer.hpp"

namespace cuvio::test {
namespace {

using Maker = std::function<void(const std::string&)>;

// NVDEC takes HEVC from 144x144.
const std::string usual_size = "192x160";
constexpr int usual_frames = 180;

const std::string x264 = "-c:v libx264 -preset veryfast -g 25 -sc_threshold 0 ";
const std::string x264_open = x264 + "-x264-params open-gop=1:b-adapt=0:bframes=3 ";
const std::string x265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=25:scenecut=0";
const std::string vp9 = "-c:v libvpx-vp9 -cpu-used 8 -g 25 ";

Maker encoded(const std::string& options, int frames = usual_frames, const std::string& size = usual_size) {
  return [=](const std::string& path) { encode_pattern(path, size, frames, options); };
}

/// libvpx hides frames only when it has had a first pass.
Maker in_two_passes(const std::string& options) {
  return [=](const std::string& path) {
    const std::string common = options + " -b:v 200k -passlogfile " + path + " -pass ";
    for (const char* pass : {"1", "2"}) encode_pattern(path, usual_size, 100, common + pass);
  };
}

/// Raw streams of these sizes and options, one after the other. All but the first lose their file header.
Maker joined(const std::vector<std::pair<std::string, std::string>>& parts, std::size_t header_bytes = 0) {
  return [=](const std::string& path) {
    std::string bytes;
    for (const auto& [size, options] : parts) {
      encode_pattern(path, size, 60, options);
      bytes += read_file(path).substr(bytes.empty() ? 0 : header_bytes);
    }
    write_file(path, bytes);
  };
}

/// Leaves each header and HDR message of a raw stream only where it first stands.
Maker with_headers_once(const Maker& make, const std::set<int>& header_bytes) {
  return [=](const std::string& path) {
    make(path);
    const std::string original = read_file(path);
    std::set<detail::ByteVector> seen;
    detail::ByteVector bytes;
    for (detail::ByteSpan unit :
         detail::Framing{}.split({reinterpret_cast<const std::uint8_t*>(original.data()), original.size()})) {
      while (unit.back() == 0) unit = unit.first(unit.size() - 1);
      if (!header_bytes.contains(unit[0]) || seen.emplace(unit.begin(), unit.end()).second) {
        detail::Framing{}.append(unit, bytes);
      }
    }
    write_file(path, {bytes.begin(), bytes.end()});
  };
}

Maker with_packets_changed(const Maker& make, const std::function<void(Packet&)>& change) {
  return [=](const std::string& path) {
    make(path);
    Demuxer input(path);
    Muxer output(path, {.overwrite = true});
    output.add_track(input.tracks().at(0));
    while (std::optional<Packet> packet = input.read()) {
      change(*packet);
      output.write(*packet);
    }
    output.finish();
  };
}

/// Gives a packet's units one length for all, with start codes between them, as some phones do.
void join_units(Packet& packet) {
  const detail::Framing lengths{4};
  detail::ByteVector joined{0x09, 0xf0};  // An access unit delimiter.
  for (const detail::ByteSpan unit : lengths.split(packet.data())) detail::Framing{}.append(unit, joined);
  detail::ByteVector bytes;
  lengths.append(joined, bytes);
  Packet changed(bytes);
  changed.pts = packet.pts;
  changed.dts = packet.dts;
  changed.duration = packet.duration;
  changed.time_base = packet.time_base;
  changed.key_frame = packet.key_frame;
  packet = changed;
}

Maker without_its_start(const Maker& make) {
  return [=](const std::string& path) {
    make(path);
    constexpr std::size_t ts_packet = 188;
    write_file(path, read_file(path).substr(40 * ts_packet));
  };
}

std::vector<ClipKind> all_kinds() {
  const std::string hdr =
      ":master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
      ":max-cll=1000,400:colorprim=bt2020:transfer=smpte2084:colormatrix=bt2020nc -pix_fmt yuv420p10le";
  return {
      {"h264_closed.mp4", true, encoded(x264)},
      {"h264_open.mp4", true, encoded(x264_open)},
      {"h264_open.h264", true, encoded(x264_open)},
      {"h264_open.avi", true, encoded(x264_open)},
      {"h264_variable_rate.mkv", true,
       encoded(x264 + "-vf setpts=(N+floor(N/7)*3)/25/TB -fps_mode passthrough")},
      {"h264_interlaced.ts", true, encoded(x264_open + "-flags +ildct+ilme -vf setfield=tff")},
      {"h264_fields.h264", true, [](const std::string& path) { write_file(path, field_coded_h264(90, 30)); }},
      {"h264_cropped.mp4", true, encoded(x264 + "-bsf:v h264_metadata=crop_left=6:crop_top=10:crop_right=2")},
      {"h264_changing_headers.h264", true,
       with_headers_once(joined({{usual_size, x264 + "-crf 20"}, {usual_size, x264 + "-crf 35 -coder 0"}}),
                         {0x67, 0x68})},
      {"h264_changing_size.h264", true, joined({{usual_size, x264}, {"320x180", x264}, {"176x144", x264}})},
      {"h264_changing_tags.h264", true,
       joined({{"192x158", x264 + "-colorspace bt709 -color_primaries bt709 -color_trc bt709"},
               {"192x156", x264 + "-colorspace bt709 -color_primaries bt709 -color_trc bt709"},
               {"192x156", x264 + "-colorspace smpte170m -color_primaries smpte170m -color_trc smpte170m"}})},
      {"h264_turning_10_bit.h264", true,
       joined({{usual_size, x264}, {usual_size, x264 + "-pix_fmt yuv420p10le"}})},
      {"h264_intra_refresh.mp4", false, encoded(x264 + "-intra-refresh 1")},
      {"h264_one_group.mp4", false, encoded(x264 + "-g 999")},
      {"h264_lying_key_flags.mp4", false,
       with_packets_changed(encoded(x264 + "-g 999"), [](Packet& packet) { packet.key_frame = true; })},
      {"h264_timed_in_decoding_order.mp4", true,
       with_packets_changed(encoded(x264), [](Packet& packet) { packet.pts = packet.dts += 10000; })},
      {"h264_joined_units.mp4", true, with_packets_changed(encoded(x264, 60), join_units)},
      {"h264_from_mid_group.ts", true, without_its_start(encoded(x264_open))},
      {"h264_from_mid_refresh.ts", false, without_its_start(encoded(x264 + "-bf 0 -intra-refresh 1"))},
      {"hevc_open.mp4", true, encoded(x265)},
      {"hevc_closed.ts", true, encoded(x265 + ":open-gop=0:radl=2:min-keyint=25")},
      {"hevc_hdr_once.hevc", true, with_headers_once(encoded(x265 + hdr), {0x40, 0x42, 0x44, 0x4e})},
      {"hevc_changing_size.hevc", true, joined({{usual_size, x265}, {"320x180", x265}, {"176x144", x265}})},
      {"hevc_cropped.mp4", true,
       encoded(x265 + " -bsf:v hevc_metadata=crop_left=6:crop_top=10:crop_right=2", 60)},
      {"hevc_rgb.mkv", true, encoded(x265 + " -pix_fmt gbrp", 60)},
      {"hevc_monochrome.mkv", true, encoded(x265 + " -pix_fmt gray", 60)},
      {"vp8_hidden_frames.webm", true,
       in_two_passes("-c:v libvpx -cpu-used 5 -g 25 -auto-alt-ref 1 -lag-in-frames 16")},
      {"vp9_hidden_frames.webm", true, in_two_passes(vp9 + "-auto-alt-ref 6 -lag-in-frames 25")},
      {"vp9_12_bit.webm", true, encoded(vp9 + "-deadline realtime -pix_fmt yuv420p12le", 60, "193x161")},
      {"vp9_changing_size.ivf", true,
       joined({{usual_size, vp9 + "-deadline realtime"},
               {"320x180", vp9 + "-deadline realtime -output_ts_offset 2.4"}},
              32)},
      {"av1.mkv", true, encoded("-c:v libaom-av1 -cpu-used 8 -g 25 -keyint_min 25", 52, "128x128")},
      {"mpeg1.mpg", true, encoded("-c:v mpeg1video -q:v 3 -g 15 -bf 2")},
      {"mpeg2_open.ts", true, encoded("-c:v mpeg2video -q:v 3 -g 15 -bf 2 -flags +ildct+ilme")},
      {"mpeg2_odd_width.ts", true, encoded("-c:v mpeg2video -q:v 3 -g 15", 60, "200x120")},
      {"mpeg4_simple.mp4", true, encoded("-c:v mpeg4 -q:v 3 -g 15")},
      {"mpeg4_b_frames.avi", true, encoded("-c:v mpeg4 -q:v 3 -g 15 -bf 2")},
      {"mpeg4_packed.avi", true,
       [](const std::string& path) {
         encode_pattern(path, usual_size, 61, "-c:v mpeg4 -q:v 3 -g 16 -bf 1");
         pack_b_frames(path);
       }},
      {"jpeg.avi", true, encoded("-c:v mjpeg -q:v 3 -pix_fmt yuvj420p", 60)},
      {"packed_rgb.nut", true, encoded("-c:v rawvideo -pix_fmt bgr24", 50, "34x18")},
      {"packed_yuv.mov", true, encoded("-c:v rawvideo -pix_fmt uyvy422", 50, "34x18")},
      {"flv1.flv", false, encoded("-c:v flv1 -g 15", 60)},
  };
}

}  // namespace

std::string ClipKind::make_in(const ScratchFolder& folder) const {
  make(folder / name);
  return folder / name;
}

const std::vector<ClipKind>& clip_kinds() {
  static const std::vector<ClipKind> kinds = all_kinds();
  return kinds;
}

std::string make_clip(const ScratchFolder& folder, const std::string& name) {
  for (const ClipKind& kind : clip_kinds()) {
    if (kind.name == name) return kind.make_in(folder);
  }
  throw std::invalid_argument("no such kind of clip: " + name);
}

void encode_pattern(const std::string& path, const std::string& size, int frames,
                    const std::string& options) {
  Arguments arguments{"-f",        "lavfi",
                      "-i",        "testsrc2=size=" + size + ",scale=" + size,
                      "-frames:v", std::to_string(frames),
                      "-pix_fmt",  "yuv420p"};
  for (const std::string& word : split(options, ' ')) {
    if (!word.empty()) arguments.push_back(word);
  }
  arguments.push_back(path);
  ffmpeg(arguments);
}

}  // namespace cuvio::test
