// What a file has beside its frames is kept, wherever it is stored, or a message names it.

#include <fmt/format.h>

#include "cuvio/transcode.hpp"
#include "demux/subtitle_index.hpp"
#include "encode/clips.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"
#include "support/pictures.hpp"
#include "support/process.hpp"
#include "transcode/playback.hpp"

namespace cuvio::test {
namespace {

class Marks : public testing::Test {
 protected:
  void make(const std::string& arguments) const { run_ffmpeg_in(folder_.path(), arguments); }

  std::string convert(const std::string& input, const std::string& output,
                      TranscodeOptions options = {}) const {
    options.reader.context = Context::cpu();
    options.writer.compression.preset = "p1";
    options.writer.overwrite = true;
    transcode(folder_ / input, folder_ / output, options);
    return folder_ / output;
  }

  static Frame first_frame(const std::string& path, PixelFormat format) {
    return VideoReader(path, {.context = Context::cpu(), .transform = {.format = format}}).read().value();
  }

  static Appearance look_of(const std::string& path) {
    return Demuxer(path).best_video_track().video.appearance;
  }

  ScratchFolder folder_;
  LogCapture log_;
};

TEST_F(Marks, AnExcerptGetsSoundThatIsStoredFarFromItsFrames) {
  make(
      "-f lavfi -i testsrc2=32x32:r=2:d=200 -f lavfi -i sine=d=200:r=8000 -preset ultrafast -g 4 @plain.mkv");
  for (const std::string order : {"-map 0:v -map 0:a", "-map 0:a -map 0:v"}) {
    make("-y -i @plain.mkv -c copy " + order + " -chunk_duration 100000000 -max_interleave_delta 0 @in.mkv");
    for (const double start : {50.0, 95.0, 150.0}) {
      const std::string path =
          convert("in.mkv", "out.mp4", {.start_seconds = start, .end_seconds = start + 10});
      EXPECT_NEAR(std::stod(probe(path, "stream=duration", "a").at(0)), 10, 0.15)
          << order << " from " << start;
    }
  }
}

TEST_F(Marks, AnExcerptGetsACueThatBeganLongBeforeIt) {
  write_file(folder_ / "in.srt",
             "1\n00:00:50,000 --> 00:02:30,000\nlong\n\n2\n00:00:55,000 --> 00:00:56,000\nover\n\n"
             "3\n00:02:24,000 --> 00:02:26,000\nshort\n");
  // The second file has no index of its subtitles.
  make(
      "-f lavfi -i testsrc2=32x32:r=2:d=155 -i @in.srt -preset ultrafast -g 4 -c:s srt @in.mkv "
      "-preset ultrafast -g 4 -c:s srt -live 1 @streamed.mkv");
  for (const char* name : {"in.mkv", "streamed.mkv"}) {
    const std::string path = convert(name, "out.mkv", {.start_seconds = 145, .end_seconds = 149});
    const std::string cues = ffmpeg({"-i", path, "-map", "0:s", "-f", "srt", "-"});
    EXPECT_NE(cues.find("00:00:00,000 --> 00:00:04,000\nlong"), std::string::npos) << cues;
    EXPECT_NE(cues.find("short"), std::string::npos) << cues;
    EXPECT_EQ(cues.find("over"), std::string::npos) << cues;
  }
  // The index tells how far back to read, and no further.
  const std::string bytes = read_file(folder_ / "in.mkv");
  EXPECT_EQ(detail::start_of_matroska_subtitles_at(detail::reading_from(bytes), 145'000), 50'000);
  EXPECT_EQ(detail::start_of_matroska_subtitles_at(detail::reading_from(bytes), 152'000), 152'000);
}

TEST_F(Marks, SoundThatStartsLateIsKeptInStep) {
  make(marked_inputs(14) + "-preset ultrafast -c:a aac -af atrim=12 @in.ts");
  for (const char* name : {"out.mkv", "out.m3u8"}) {
    const Playback playback = play(convert("in.ts", name));
    ASSERT_EQ(playback.beeps().size(), 1U) << name;
    EXPECT_NEAR(playback.beeps()[0], playback.flashes().back(), 0.005) << name;
  }
  // A player of HLS goes by the playlists, in which all tracks start together.
  EXPECT_NEAR(std::stod(probe(folder_ / "out.hls/audio0.m3u8", "format=duration").at(0)), 14, 0.1);
}

TEST_F(Marks, ChangedChannelsAndUnknownCodecsAreNamed) {
  make(
      "-f lavfi -i testsrc2=32x32:d=0.2 -f lavfi -i sine=d=0.2 -af aformat=channel_layouts=quad -c:a flac "
      "@in.mkv");
  convert("in.mkv", "out.mp4");
  EXPECT_TRUE(log_.has("converted to aac with its channels changed from quad to 5.0"));

  std::string bytes = read_file(folder_ / "in.mkv");
  write_file(folder_ / "odd.mkv", bytes.replace(bytes.find("A_FLAC"), 6, "A_WHAT"));
  convert("odd.mkv", "out.mp4");
  EXPECT_TRUE(log_.has("(unknown codec) is left out: FFmpeg does not know its codec"));
}

TEST_F(Marks, ATurnInsideThePicturesIsMadeAsFfmpegMakesIt) {
  make("-f lavfi -i testsrc2=96x64:d=0.12 -qp 4 -pix_fmt yuv420p -c:v libx264 @plain.ts");
  for (const auto& [name, turn] : {std::pair<std::string, std::string>("a.mp4", "rotate=90"),
                                   {"b.ts", "rotate=-90"},
                                   {"c.h264", "rotate=180"},
                                   {"d.mkv", "flip=horizontal"},
                                   {"e.mp4", "rotate=90:flip=vertical"}}) {
    make(fmt::format("-i @plain.ts -c copy -bsf:v h264_metadata=display_orientation=insert:{} @{}", turn,
                     name));
    const auto shown = [](const std::string& path) {
      const std::string pgm = ffmpeg({"-i", path, "-frames:v", "1", "-c:v", "pgm", "-f", "image2pipe", "-"});
      return Bytes(pgm.begin(), pgm.end());
    };
    const std::string path = convert(name, "out.mp4", {.writer = {.compression = {.qp = 4}}});
    EXPECT_GT(psnr(shown(path), shown(folder_ / name)), 40) << turn;
  }
}

TEST_F(Marks, AJpegIsTurnedAsItsExifSays) {
  using namespace std::string_literals;
  make("-f lavfi -i testsrc2=96x64 -frames:v 1 @plain.jpg");
  const std::string quarter_turn =
      "\xff\xe1\0\x22"s + "Exif\0\0MM\0\x2a\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0\0\0\0\0"s;
  write_file(folder_ / "in.jpg", read_file(folder_ / "plain.jpg").insert(2, quarter_turn));
  EXPECT_EQ(look_of(folder_ / "in.jpg").orientation, (Orientation{90}));
  EXPECT_EQ(first_frame(folder_ / "in.jpg", formats::rgb).width(), 64);
}

TEST_F(Marks, SphereAndStereoAreKeptOrNamed) {
  VideoDescription video = small_video;
  video.appearance.stereo = StereoViews{StereoPacking::top_bottom};
  video.appearance.sphere = Sphere{.yaw = 45, .pitch = -30};
  VideoWriter writer(folder_ / "in.mp4", {.context = Context::cpu()});
  writer.write(pattern(video, 0));
  writer.finish();
  for (const char* name : {"out.mp4", "out.mkv", "out.webm"}) {
    const std::string path = convert("in.mp4", name, {.reader = {.transform = {.width = 96}}});
    const std::string said = ffprobe({"-show_streams", path});
    for (const char* words : {"type=top and bottom", "projection=equirectangular", "yaw=45", "pitch=-30"})
      EXPECT_NE(said.find(words), std::string::npos) << name << " lacks " << words;
  }
  const Appearance streamed = look_of(convert("in.mp4", "fragments.mp4", {.writer = {.fragmented = true}}));
  EXPECT_EQ(streamed.stereo, video.appearance.stereo);
  EXPECT_EQ(streamed.sphere, video.appearance.sphere);
  EXPECT_FALSE(log_.has("left out"));

  convert("in.mp4", "out.ts");
  EXPECT_TRUE(log_.has("out.ts: the mark of 360-degree video is left out: the mpegts container"));
  const Appearance cropped =
      look_of(convert("out.mkv", "half.mkv", {.reader = {.transform = {.crop = Rect{0, 0, 96, 32}}}}));
  EXPECT_FALSE(cropped.stereo || cropped.sphere);
  EXPECT_TRUE(log_.has("half.mkv: the mark of 360-degree video is left out: the picture is cropped"));

  make("-f lavfi -i testsrc2=64x32:d=0.12 -x264-params frame-packing=3 @packed.h264");
  EXPECT_EQ(look_of(convert("packed.h264", "out.mkv")).stereo, StereoViews{StereoPacking::side_by_side});
  make("-f lavfi -i testsrc2=64x32:d=0.12 -metadata:s:v stereo_mode=right_left @swapped.mkv");
  EXPECT_EQ(look_of(convert("swapped.mkv", "out.webm")).stereo,
            (StereoViews{StereoPacking::side_by_side, true}));
  EXPECT_FALSE(look_of(convert("swapped.mkv", "out.mp4")).stereo);
  EXPECT_TRUE(log_.has("out.mp4: the mark of stereoscopic video is left out: the mp4 container"));
}

TEST_F(Marks, TagsAndMetadataThatHaveNoPlaceAreNamed) {
  using namespace std::string_literals;
  make("-f lavfi -i testsrc2=32x32:d=0.12 -metadata title=Walk -metadata artist=Ann @in.mp4 @in.h264");
  convert("in.mp4", "out.ts");
  EXPECT_TRUE(log_.has("out.ts: these tags are left out, as mpegts has no place for them: artist"));
  write_file(folder_ / "plus.h264", "\0\0\0\1\6\4\7\xb5\0\x3c\0\1\4\1\x80"s + read_file(folder_ / "in.h264"));
  convert("plus.h264", "out.mp4");
  EXPECT_TRUE(log_.has("the HDR10+ metadata inside its video are left out"));
}

TEST_F(Marks, AlphaReachesAnOutputThatHasAlpha) {
  make(
      "-f lavfi -i color=0x20c040@0.5:64x64:d=0.12,format=rgba,scale=out_color_matrix=bt709,format=yuva420p "
      "-colorspace bt709 -c:v libvpx-vp9 @vp9.webm -colorspace bt709 -c:v libvpx -auto-alt-ref 0 @vp8.webm "
      "-colorspace bt709 -c:v ffv1 @ffv1.mkv");
  const auto expect_half_green = [](const std::string& path) {
    const Bytes pixels = bytes_of(first_frame(path, formats::rgba));
    const Bytes expected{0x20, 0xc0, 0x40, 0x7f};
    for (int channel = 0; channel < 4; ++channel)
      EXPECT_NEAR(pixels.at(channel), expected[channel], 4) << path;
  };
  for (const std::string name : {"vp9.webm", "vp8.webm", "ffv1.mkv"}) {
    expect_half_green(folder_ / name);
  }
  expect_half_green(convert("vp8.webm", "out.webm"));
  expect_half_green(convert("ffv1.mkv", "out.mkv",
                            {.reader = {.transform = {.width = 32}}, .writer = {.codec = Codec::vp9}}));
  for (const auto& [encoder, name] : {std::pair("png", "out.mov"),
                                      {"prores_ks", "out.mov"},
                                      {"qtrle", "out.mov"},
                                      {"ffv1", "out.mkv"},
                                      {"libvpx", "out.webm"}}) {
    SCOPED_TRACE(encoder);
    expect_half_green(convert("vp9.webm", name, {.writer = {.encoder = encoder}}));
  }
  for (const std::string name : {"out.png", "out.rgba"}) {
    ASSERT_EQ(
        run({built_program("cuvio"), "decode", folder_ / "vp9.webm", "--frames", "0", "-o", folder_ / name})
            .status,
        0);
  }
  expect_half_green(folder_ / "out.png");
  EXPECT_NEAR(static_cast<unsigned char>(read_file(folder_ / "out.rgba").at(3)), 0x7f, 4);
  EXPECT_FALSE(log_.has("left out"));
  convert("vp9.webm", "out.mp4", {.writer = {.codec = Codec::vp9}});
  EXPECT_TRUE(log_.has("vp9.webm: its transparency is left out"));
}

}  // namespace
}  // namespace cuvio::test
