#include "transcode/look.hpp"

#include <bit>

#include "cuvio/transcode.hpp"
#include "demux/iso_boxes.hpp"
#include "encode/clips.hpp"
#include "ffmpeg/av.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

using detail::to_big_endian;

std::string words(std::initializer_list<std::int32_t> values) {
  std::string bytes;
  for (const std::int32_t value : values) bytes += to_big_endian(value, 4);
  return bytes;
}

/// Overwrites a part of an MP4's last box of that type.
void patch_box(const std::string& path, const std::string& type, std::size_t offset,
               const std::string& bytes) {
  std::string file = read_file(path);
  write_file(path, file.replace(file.rfind(type) + type.size() + offset, bytes.size(), bytes));
}

std::string element(std::uint32_t id, const std::string& body) {
  return to_big_endian(id, (std::bit_width(id) + 7) / 8) + to_big_endian(1 << 28 | body.size(), 4) + body;
}

std::string element(std::uint32_t id, std::int32_t number) { return element(id, words({number})); }

/// One 192x160 JPEG in Matroska, with elements that FFmpeg 5.1 cannot write.
std::string matroska_with(const std::string& jpeg, const std::string& video_elements) {
  const std::string video = element(0xe0, element(0xb0, 192) + element(0xba, 160) + video_elements);
  const std::string track = element(0xd7, 1) + element(0x83, 1) + element(0x86, "V_MJPEG") + video;
  const std::string cluster = element(0xe7, 0) + element(0xa3, std::string("\x81\0\0\x80", 4) + jpeg);
  return element(0x1a45dfa3, element(0x4282, "matroska")) +
         element(0x18538067, element(0x1549a966, element(0x2ad7b1, 1'000'000)) +
                                 element(0x1654ae6b, element(0xae, track)) + element(0x1f43b675, cluster));
}

class SameLook : public OnEachContext {
 protected:
  std::string make(const std::string& name, const std::string& options, const std::string& size = "192x160",
                   int frames = 6) const {
    encode_pattern(folder_ / name, size, frames, options);
    return folder_ / name;
  }

  std::string transcoded(const Input& input, const std::string& name, TranscodeOptions options = {}) {
    options.reader.context = context();
    options.writer.compression = {.preset = "p1", .quality = 18};
    std::string path = folder_ / (std::to_string(++outputs_) + name);
    transcode(input, path, options);
    return path;
  }

  /// Notes that the output is to look like the source, for check() to find out.
  void expect(const std::string& output, const LookRequest& source) {
    requests_.push_back({output});
    requests_.push_back(source);
  }

  void expect_as_mp4_and_matroska(const std::string& source, const std::string& filter = "null") {
    for (const char* name : {".mp4", ".mkv"}) expect(transcoded(source, name), {source, filter});
  }

  /// Returns the outputs' looks.
  std::vector<Look> check() {
    const std::vector<Look> looks = looks_of(requests_);
    std::vector<Look> outputs;
    for (std::size_t index = 0; index < looks.size(); index += 2) {
      EXPECT_TRUE(looks_like(looks[index], looks[index + 1]))
          << requests_[index + 1].path << " to " << requests_[index].path;
      outputs.push_back(looks[index]);
    }
    requests_.clear();
    return outputs;
  }

  ScratchFolder folder_;

 private:
  std::vector<LookRequest> requests_;
  int outputs_ = 0;
};

TEST_P(SameLook, InEachOfTheEightOrientations) {
  const std::string plain = read_file(make("plain.mp4", "-vf setsar=4/3"));
  for (int kind = 0; kind < 8; ++kind) {
    const std::int32_t x = kind % 2 == 0 ? 1 << 16 : -(1 << 16);
    const std::int32_t y = kind % 4 < 2 ? 1 << 16 : -(1 << 16);
    const std::string path = folder_ / ("turned" + std::to_string(kind) + ".mp4");
    write_file(path, plain);
    patch_box(path, "tkhd", 40, kind < 4 ? words({x, 0, 0, 0, y}) : words({0, x, 0, y, 0}));
    expect(transcoded(path, ".mkv"), {path});
    expect(transcoded(path, ".mp4", {.reader = {.transform = {.upright = false}}}), {path});
  }
  check();
}

TEST_P(SameLook, ForKindsThatAreEasilyMisread) {
  for (const char* kind : {"mpeg4_packed.avi", "h264_from_mid_group.ts", "hevc_monochrome.mkv"}) {
    expect_as_mp4_and_matroska(make_clip(folder_, kind));
  }
  expect_as_mp4_and_matroska(
      make("dvd.vob", "-c:v mpeg2video -q:v 3 -bf 2 -flags +ildct+ilme -vf setfield=bff -aspect 16:9",
           "192x160", 30));
  expect_as_mp4_and_matroska(make("monochrome.mp4", "-pix_fmt gray"));
  expect_as_mp4_and_matroska(make_clip(folder_, "hevc_changing_size.hevc"),
                             "scale=192:2*round(96/a),pad=192:160:0:2*floor((160-ih)/4),setsar=1");
  check();
}

TEST_P(SameLook, AndEvenlyTimedFromPackedBFrames) {
  const Arguments times = probe(transcoded(make_clip(folder_, "mpeg4_packed.avi"), ".mp4"), "frame=pts_time");
  ASSERT_EQ(times.size(), 61U);
  for (int index = 0; index < 61; ++index) EXPECT_NEAR(std::stod(times[index]), index / 25.0, 0.001);
}

TEST_P(SameLook, WhenABroadcastSwitchesItsShape) {
  for (const std::string kind : {".m2v", ".h264"}) {
    const std::string wide = make("wide" + kind, "-q:v 2 -flags +low_delay -aspect 16:9");
    write_file(folder_ / ("both" + kind),
               read_file(wide) + read_file(make("narrow" + kind, "-q:v 2 -flags +low_delay -aspect 4:3")));
    expect(transcoded(folder_ / ("both" + kind), ".mp4"),
           {folder_ / ("both" + kind),
            "split[all][late];[late]scale=144:160,pad=192:160:24:0[bars];[all][bars]overlay=enable='gte(n,6)'"
            ",setsar=40/27"});
  }
  check();
}

TEST_P(SameLook, WhenColorAndDepthChangeMidStream) {
  const std::string path = folder_ / "both.h264";
  write_file(path,
             read_file(make("first.h264", "-colorspace smpte170m -color_range tv")) +
                 read_file(make("then.h264", "-pix_fmt yuv422p10le -colorspace bt709 -color_range pc")));
  expect_as_mp4_and_matroska(path);
  check();
}

TEST_P(SameLook, AndPlaysEverywhereFromAnyPixelFormat) {
  for (const char* format : {"yuv422p10le", "yuv411p", "yuva444p", "bgra", "gbrp10le", "gray16le"}) {
    const std::string source =
        make(std::string(format) + ".mkv", std::string("-c:v ffv1 -pix_fmt ") + format, "193x161");
    expect(transcoded(source, ".mp4"), {source, "crop=192:160:0:0"});
  }
  expect_as_mp4_and_matroska(make("full.avi", "-c:v mjpeg -q:v 2 -pix_fmt yuvj422p"));
  expect_as_mp4_and_matroska(make("palette.gif", "-pix_fmt rgb8"));
  // The height of NTSC's studio format, too, leaves each field half a chroma row.
  expect_as_mp4_and_matroska(
      make("fields.mov", "-c:v prores -pix_fmt yuv422p10le -flags +ildct -vf setfield=bff", "192x162"),
      "crop=192:160:0:0");
  for (const Look& look : check()) {
    EXPECT_TRUE(plays_everywhere(look)) << look.pixel_format;
  }
}

TEST_P(SameLook, DownToOnePixel) {
  for (const char* size : {"1x1", "3x3", "1x40", "17x2"}) {
    const std::string source = make(
        std::string(size) + ".nut",
        std::string("-c:v rawvideo -pix_fmt yuv444p -vf drawbox=c=orange:t=fill,scale=") + size + ",setsar=1",
        "64x64", 2);
    expect(transcoded(source, ".mp4"), {source, "scale=ceil(iw/2)*2:ceil(ih/2)*2,setsar=1"});
  }
  check();
  const std::string hevc = transcoded(folder_ / "3x3.nut", ".hevc");
  EXPECT_EQ(probe(hevc, "frame=width,height"), (Arguments{"18,18", "18,18"}));
}

TEST_P(SameLook, WithHdrKeptOrMappedToSdr) {
  const std::string source = make(
      "hdr.mp4",
      "-c:v libx265 -preset ultrafast -pix_fmt yuv420p10le -x265-params log-level=none:max-cll=1000,400:"
      "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):colorprim=bt2020:"
      "transfer=smpte2084:colormatrix=bt2020nc");
  expect(transcoded(source, ".mp4", {.writer = {.codec = Codec::hevc}}), {source});
  expect(transcoded(source, ".mkv", {.writer = {.codec = Codec::hevc}}), {source});
  expect(transcoded(source, ".mp4", {.reader = {.transform = {.tone_map = ToneMap::off}}}), {source});
  expect(transcoded(source, ".mp4"), {source});
  const std::vector<Look> looks = check();
  for (int index = 0; index < 3; ++index)
    EXPECT_NE(looks[index].hdr.find("MaxCLL=1000"), std::string::npos) << index;
  EXPECT_EQ(looks[3].transfer, "bt709");
}

TEST_P(SameLook, WithinACleanAperture) {
  // Uncompressed QuickTime always has the box, here for all of the picture.
  const std::string whole = make("whole.mov", "-c:v rawvideo -pix_fmt uyvy422");
  const std::string path = folder_ / "cropped.mov";
  write_file(path, read_file(whole));
  patch_box(path, "clap", 0, words({240, 2, 100, 1, -20, 1, 30, 3}));
  patch_box(path, "tkhd", 40, words({0, 1 << 16, 0, -(1 << 16), 0}));
  EXPECT_EQ(Demuxer(path).tracks().at(0).video.appearance.margins, (Margins{16, 40, 56, 20}));
  const LookRequest shown{whole, "crop=120:100:16:40,transpose=clock"};
  expect(transcoded(path, ".mkv"), shown);
  expect(transcoded(path, ".mp4", {.reader = {.transform = {.upright = false}}}), shown);
  check();
  EXPECT_EQ(VideoReader(path, {.context = context(), .transform = {.upright = false}}).read()->width(), 192);

  if (LIBAVFORMAT_VERSION_MAJOR == 61) return;  // FFmpeg 7.1 refuses a file with an impossible aperture.
  patch_box(path, "clap", 0, words({193, 1, 100, 0}));
  EXPECT_EQ(Demuxer(path).tracks().at(0).video.appearance.margins, Margins{});
}

TEST_P(SameLook, AsMatroskaCropsAndTurnsIt) {
  const std::string whole = make("whole.jpg", "-pix_fmt yuvj420p -q:v 2", "192x160", 1);
  const std::string crop =
      element(0x54cc, 16) + element(0x54bb, 40) + element(0x54dd, 56) + element(0x54aa, 20);
  const auto pose = [](float yaw, float roll) {
    return element(0x7670, element(0x7673, std::bit_cast<std::int32_t>(yaw)) +
                               element(0x7675, std::bit_cast<std::int32_t>(roll)));
  };
  const std::pair<std::string, std::string> cases[] = {
      {crop, "crop=120:100:16:40"},
      {crop + element(0x54b0, 240) + element(0x54ba, 100), "crop=120:100:16:40,setsar=2"},
      {crop + pose(0, 90), "crop=120:100:16:40,transpose=cclock"},
      {pose(180, -90), "hflip,transpose=clock"}};
  for (const auto& [elements, filter] : cases) {
    // As from a pipe, in which the header cannot be looked for again.
    const auto read =
        [rest = matroska_with(read_file(whole), elements)](std::span<std::uint8_t> buffer) mutable {
          const std::size_t count = rest.copy(reinterpret_cast<char*>(buffer.data()), buffer.size());
          rest.erase(0, count);
          return count;
        };
    expect(transcoded(Input::from_callbacks({read}), ".mp4"), {whole, filter});
    write_file(folder_ / "file.mkv", matroska_with(read_file(whole), elements));
    expect(transcoded(folder_ / "file.mkv", ".mp4"), {whole, filter});
  }
  check();
}

TEST_P(SameLook, InEveryContainer) {
  const std::string source = make("in.mp4", "-colorspace bt709");
  for (const char* name :
       {".MOV", ".webm", ".ts", ".m2ts", ".h264", ".264", ".hevc", ".265", ".ivf", ".obu"}) {
    expect(transcoded(source, name), {source});
  }
  expect(transcoded(source, ".mp4", {.writer = {.fragmented = true}}), {source});
  expect(transcoded(source, ".mkv", {.writer = {.encoder = "rawvideo"}}), {source});
  expect(transcoded(source, ".avi", {.writer = {.encoder = "utvideo"}}), {source});
  expect(transcoded(source, ".mp4", {.writer = {.codec = Codec::vp9}}), {source});
  check();
}

CUVIO_ON_EACH_CONTEXT(SameLook);

TEST(Looks, DifferWhereAViewerWouldSeeIt) {
  const ScratchFolder folder;
  const std::string path = folder / "a.mp4";
  encode_pattern(path, "192x160", 2, "-colorspace bt709");
  const std::vector<Look> looks = looks_of({{path},
                                            {path, "hflip"},
                                            {path, "setsar=1.1"},
                                            {path, "setfield=tff"},
                                            {path, "setparams=range=pc"},
                                            {path, "crop=180:160"},
                                            {path, "colormatrix=bt709:bt601,setparams=colorspace=bt709"}});
  EXPECT_TRUE(looks_like(looks[0], looks[0]));
  for (std::size_t index = 1; index < looks.size(); ++index)
    EXPECT_FALSE(looks_like(looks[index], looks[0])) << index;
}

}  // namespace
}  // namespace cuvio::test
