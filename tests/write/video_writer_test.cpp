#include "cuvio/video_writer.hpp"

#include "cuvio/video_reader.hpp"
#include "encode/clips.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {
namespace {

using Lines = std::vector<std::string>;

class Writer : public OnEachContext {
 protected:
  std::string write(const std::string& name, const std::vector<Frame>& frames,
                    WriterOptions options = {}) const {
    options.compression.preset = "p1";
    VideoWriter writer(folder_ / name, options);
    for (const Frame& frame : frames) writer.write(frame);
    writer.finish();
    EXPECT_EQ(writer.status().frames, std::ssize(frames));
    return folder_ / name;
  }

  std::vector<Frame> frames(const VideoDescription& video, int count = 3) const {
    return patterns(context(), video, count);
  }

  static std::vector<Frame> read(const std::string& path) {
    std::vector<Frame> all;
    for (const Frame& frame : VideoReader(path, {.context = Context::cpu()})) all.push_back(frame);
    return all;
  }

  ScratchFolder folder_;
};

TEST_P(Writer, TimesUntimedFramesByTheFrameRate) {
  const std::string path = write("a.mp4", frames(small_video, 20), {.frame_rate = {30000, 1001}});
  EXPECT_TRUE(show_pattern(read(path), 20));
  EXPECT_EQ(probe(path, "stream=codec_name,avg_frame_rate,start_time"), Lines{"h264,30000/1001,0.000000"});
}

TEST_P(Writer, MakesWhatPlaysEverywhereFromAnyFormat) {
  const PixelFormat floats{Layout::rgb_planar, Sample::f32};
  for (const PixelFormat format :
       {formats::yuv444p, formats::yuv422p, formats::p010, formats::rgb, formats::bgra, floats}) {
    const std::string path = write("a.mkv", frames({192, 128, format}), {.overwrite = true});
    const std::vector<Frame> decoded = read(path);
    EXPECT_EQ(decoded.at(0).format(), formats::nv12) << to_string(format);
    EXPECT_TRUE(show_pattern(decoded, 3)) << to_string(format);
  }
  EXPECT_EQ(read(write("b.mkv", frames({192, 128, formats::gray}))).at(0).format(), formats::nv12);
}

TEST_P(Writer, KeepsDepthInNewerCodecsAndAnyFormatOnRequest) {
  EXPECT_EQ(read(write("a.mp4", frames({192, 128, formats::p012}), {.codec = Codec::hevc})).at(0).format(),
            formats::p010);
  EXPECT_EQ(read(write("b.mp4", frames(small_video), {.format = formats::yuv444p})).at(0).format(),
            formats::yuv444p);
  const VideoDescription odd{161, 121, formats::yuv444p};
  EXPECT_EQ(bytes_of(read(write("c.mp4", frames(odd), {.compression = {.lossless = true}})).at(2)),
            bytes_of(pattern(odd, 2)));
}

TEST_P(Writer, MakesOddAndTinySizesEven) {
  EXPECT_TRUE(show_pattern(read(write("a.mp4", frames({161, 121}))), 3));
  EXPECT_EQ(probe(folder_ / "a.mp4", "stream=width,height"), Lines{"160,120"});
  EXPECT_EQ(probe(write("b.mp4", frames({1, 1})), "stream=width,height"), Lines{"2,2"});
}

TEST_P(Writer, FitsLaterFramesOfAnotherShapeBetweenBars) {
  const std::vector<Frame> decoded = read(
      write("a.mp4", {frames(small_video)[0], frames({32, 64, formats::rgb})[1], frames(small_video)[2]}));
  ASSERT_EQ(decoded.size(), 3U);
  const Bytes fitted = bytes_of(decoded[1]);
  EXPECT_NEAR(fitted[64 * 192 + 20], 16, 3);
  EXPECT_GT(fitted[64 * 192 + 96], 60);
  EXPECT_GT(psnr(bytes_of(decoded[2]), bytes_of(pattern(small_video, 2))), 32);
}

TEST_P(Writer, ARotatedPictureLooksTheSameFromEveryContainer) {
  VideoDescription video = small_video;
  video.appearance.orientation = {90, true};
  const Frame upright = Transform(Context::cpu(), {}).apply(pattern(video, 0), nullptr);
  for (const char* name : {"a.mp4", "a.mkv", "a.ts"}) {
    EXPECT_GT(psnr(bytes_of(read(write(name, frames(video))).at(0)), bytes_of(upright)), 32) << name;
  }
}

TEST_P(Writer, ChoosesACodecThatTheContainerHolds) {
  EXPECT_EQ(probe(write("a.webm", frames(small_video)), "stream=codec_name"), Lines{"vp9"});
  EXPECT_EQ(probe(write("a.h265", frames(small_video)), "stream=codec_name"), Lines{"hevc"});
}

TEST_P(Writer, PassesOnRequestsInOrderWithTheFrames) {
  VideoWriter writer(folder_ / "a.mp4", {.compression = {.preset = "p1", .bitrate = 50'000}});
  writer.set_bitrate(100'000);
  for (int index = 0; const Frame& frame : frames(small_video, 12)) {
    if (index++ == 9) {
      writer.request_key_frame();
      writer.set_bitrate(500'000);
    }
    writer.write(frame);
  }
  writer.finish();
  const std::vector<Frame> decoded = read(folder_ / "a.mp4");
  for (int index = 0; index < 12; ++index) EXPECT_EQ(decoded.at(index).key_frame, index % 9 == 0) << index;
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "finished", [&] { writer.write(decoded[0]); }));
}

TEST_P(Writer, RefusesEarlyAndLeavesNoFile) {
  const auto open = [&](const char* name, const WriterOptions& options) {
    VideoWriter(folder_ / name, options);
  };
  EXPECT_TRUE(throws(ErrorCode::unsupported, "a.webm: the webm container cannot hold hevc",
                     [&] { open("a.webm", {.codec = Codec::hevc}); }));
  EXPECT_TRUE(
      throws(ErrorCode::unsupported, "no video encoder", [&] { open("a.mp4", {.encoder = "none"}); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "named like an audio file", [&] { open("a.m4a", {}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "quality",
                     [&] { open("a.mp4", {.compression = {.quality = 99}}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "a.mp4: there is no frame", [&] { write("a.mp4", {}); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "a.mp4: libx264 cannot code", [&] {
    write("a.mp4", frames(small_video, 20), {.backend = Backend::software, .format = formats::p012});
  }));
  {
    VideoWriter abandoned(folder_ / "a.mp4");
    for (const Frame& frame : frames(small_video, 10)) abandoned.write(frame);
  }
  EXPECT_EQ(files_in(folder_.path()), Lines{});
}

CUVIO_ON_EACH_CONTEXT(Writer);

}  // namespace
}  // namespace cuvio::test
