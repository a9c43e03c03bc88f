#include "cuvio/demuxer.hpp"

#include <sys/stat.h>

#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <stdexcept>

#include "support/clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

std::vector<std::string> packets_of(Demuxer& demuxer) {
  std::vector<std::string> packets;
  while (const std::optional<Packet> packet = demuxer.read())
    packets.emplace_back(packet->data().begin(), packet->data().end());
  return packets;
}

std::vector<std::string> packets_of(const Input& input) {
  Demuxer demuxer(input);
  return packets_of(demuxer);
}

class Demuxing : public testing::Test {
 protected:
  std::string clip(const std::string& name, const std::string& options = "") const {
    encode_pattern(folder / name, "64x48", 20, "-c:v libx264 -preset superfast -g 10 " + options);
    return folder / name;
  }

  ScratchFolder folder;
};

TEST_F(Demuxing, BadInputsAreNamedWithTheirCause) {
  write_file(folder / "empty.mp4", "");
  write_file(folder / "notes.txt", std::string(2000, 'a') + "\n");
  write_file(folder / "cut.mp4", read_file(clip("whole.mp4")).substr(0, 600));
  ffmpeg({"-f", "lavfi", "-i", "sine=d=0.1", folder / "sound.wav"});
  const auto open = [&](const std::string& name) {
    return [=, this] { Demuxer(folder / name).best_video_track(); };
  };
  EXPECT_TRUE(throws(ErrorCode::io, "missing.mp4: cannot open it: No such file", open("missing.mp4")));
  EXPECT_TRUE(throws(ErrorCode::io, "it is a folder", open(".")));
  EXPECT_TRUE(throws(ErrorCode::invalid_data, "empty.mp4: it is empty", open("empty.mp4")));
  EXPECT_TRUE(throws(ErrorCode::invalid_data, "notes.txt: it is not a video file", open("notes.txt")));
  EXPECT_TRUE(throws(ErrorCode::invalid_data, "cut.mp4: it is not a video file", open("cut.mp4")));
  EXPECT_TRUE(throws(ErrorCode::invalid_data, "sound.wav: it has no video track", open("sound.wav")));
}

TEST_F(Demuxing, AnyNameIsJustAName) {
  const std::vector<std::string> expected = packets_of(clip("plain.mp4"));
  ASSERT_EQ(expected.size(), 20U);
  for (const char* name : {"rtsp:a b.mp4", "100%d.mp4", "видео 映像.MP4", "no extension", "what?#.mkv"}) {
    std::filesystem::copy_file(folder / "plain.mp4", folder / name);
    EXPECT_EQ(packets_of(folder / name), expected) << name;
  }
}

TEST_F(Demuxing, AnMp4TrackIsDescribedFromItsHeaders) {
  const std::string tags = "-pix_fmt yuv422p10le -vf setsar=4/3 -colorspace bt2020nc -color_range pc";
  const std::string path = clip("tagged.mp4", tags);
  testing::internal::CaptureStderr();
  const VideoDescription video = Demuxer(path).best_video_track().video;
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(std::pair(video.width, video.height), std::pair(64, 48));
  EXPECT_EQ(video.format, (PixelFormat{Layout::nv16, Sample::u10_msb}));
  EXPECT_EQ(video.frame_rate, (Rational{25, 1}));
  EXPECT_EQ(video.appearance.pixel_aspect, (Rational{4, 3}));
  EXPECT_EQ(video.appearance.color.matrix, ColorMatrix::bt2020);
  EXPECT_EQ(video.appearance.color.range, ColorRange::full);
}

TEST_F(Demuxing, MemoryAndCallbacksGiveTheFilesPackets) {
  const std::string path = clip("index_at_the_end.mp4");
  const std::string bytes = read_file(path);
  EXPECT_EQ(
      packets_of(Input::from_memory({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()})),
      packets_of(path));

  std::size_t at = 0;
  const auto read = [&](std::span<std::uint8_t> buffer) {
    const std::size_t count = std::min({buffer.size(), bytes.size() - at, std::size_t{100}});
    std::memcpy(buffer.data(), bytes.data() + at, count);
    at += count;
    return count;
  };
  Demuxer demuxer(Input::from_callbacks(
      {read, [&](std::int64_t offset) { at = std::min<std::size_t>(offset, bytes.size()); }}));
  EXPECT_EQ(packets_of(demuxer), packets_of(path));
  demuxer.rewind();
  EXPECT_EQ(packets_of(demuxer), packets_of(path));
}

TEST_F(Demuxing, WhatACallbackThrowsReachesTheCaller) {
  const auto fail = [](std::span<std::uint8_t>) -> std::size_t {
    throw std::domain_error("the application's own");
  };
  EXPECT_THROW(Demuxer(Input::from_callbacks({fail})), std::domain_error);
}

TEST_F(Demuxing, APipeCannotSeekAndAWaitOnItCanBeInterrupted) {
  const std::string bytes = read_file(clip("clip.mkv"));
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  std::fstream writer(folder / "pipe", std::ios::in | std::ios::out | std::ios::binary);
  writer << bytes << std::flush;
  Demuxer demuxer(folder / "pipe");
  EXPECT_TRUE(throws(ErrorCode::unsupported, "cannot seek in a pipe", [&] { demuxer.rewind(); }));
  auto reading = std::async(std::launch::async, [&] { packets_of(demuxer); });
  EXPECT_EQ(reading.wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
  demuxer.interrupt();
  EXPECT_TRUE(throws(ErrorCode::cancelled, "interrupted", [&] { reading.get(); }));
}

TEST(CorpusTracks, KeepHowTheyAreShown) {
  if (corpus().empty()) GTEST_SKIP() << "CUVIO_CORPUS is not set";
  const auto look = [](const char* name) {
    return Demuxer(corpus_path(name).value()).best_video_track().video.appearance;
  };
  EXPECT_EQ(look("media3_dolbyVision-hdr.MOV").orientation, (Orientation{90, false}));
  EXPECT_EQ(look("media3_dolbyVision-hdr.MOV").color.transfer, ColorTransfer::hlg);
  EXPECT_EQ(look("vali_test_rot_90_deg.mp4").orientation, (Orientation{270, false}));
  EXPECT_TRUE(look("media3_sample_rotate_and_reflect.mp4").orientation.mirror);
  EXPECT_EQ(look("mediabunny_sar_2x1.mp4").pixel_aspect, (Rational{2, 1}));
  EXPECT_EQ(look("opf_xdcam-hd-1080i60.mov").field_order, FieldOrder::top_first);
  EXPECT_EQ(look("torchcodec_bt601_full_range.mp4").color.range, ColorRange::full);
  EXPECT_TRUE(look("media3_sample_with_colr_mdcv_and_clli.mp4").hdr.mastering_display);
}

}  // namespace
}  // namespace cuvio::test
