#include "cuvio/limits.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <future>

#include "cuvio/decoder.hpp"
#include "cuvio/demuxer.hpp"
#include "cuvio/muxer.hpp"
#include "cuvio/video_writer.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

std::string big_endian(std::uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

std::string movie_of_empty_tracks(int count) {
  std::string tracks;
  for (int track = 0; track < count; ++track) tracks += big_endian(8) + "trak";
  return big_endian(tracks.size() + 8) + "moov" + tracks;
}

class Limits : public testing::Test {
 protected:
  /// The program, with at most so much memory. The sanitizers' own would count too, so they get no cap.
  static Outcome capped([[maybe_unused]] std::size_t mebibytes, Arguments arguments) {
    arguments.insert(arguments.begin(), built_program("cuvio"));
    arguments.insert(arguments.end(), {"--device", "cpu"});
#ifndef SANITIZED
    // Each thread's stack counts in full, and FFmpeg starts threads by the number of cores.
    arguments.insert(arguments.begin(),
                     {"prlimit", fmt::format("--data={}", mebibytes * mebibyte), "--stack=1048576"});
#endif
    return run(arguments);
  }

  static testing::AssertionResult is_refused(const std::string& path, const std::string& words,
                                             std::size_t mebibytes = 400) {
    const Outcome outcome = capped(mebibytes, {"decode", path});
    if (outcome.status == 1 && outcome.err.find(words) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "status " << outcome.status << ": " << outcome.err;
  }

  std::string file(const std::string& name, const std::string& contents) const {
    write_file(folder / name, contents);
    return folder / name;
  }

  ScratchFolder folder;
};

TEST_F(Limits, EightKPasses) {
  ffmpeg({"-f", "lavfi", "-i", "color=s=8192x4320", "-frames:v", "1", "-preset", "ultrafast",
          folder / "8k.mp4"});
  const Outcome outcome = capped(
      1000, {"transcode", folder / "8k.mp4", folder / "out.mp4", "--preset", "p1", "--tune", "low-latency"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(Demuxer(folder / "out.mp4").best_video_track().video.width, 8192);
}

TEST_F(Limits, LargerPicturesAreRefusedBeforeTheyTakeMemory) {
  const std::string words = "its pictures are 16000x16000, beyond the limit of 134217728 pixels";
  EXPECT_TRUE(is_refused(file("a.y4m", "YUV4MPEG2 W16000 H16000 F25:1\nFRAME\n..."), words));
  EXPECT_TRUE(is_refused(file("b.y4m", "YUV4MPEG2 W99999 H99999 F25:1\nFRAME\n..."), "beyond the limit"));
  EXPECT_TRUE(is_refused(file("c.y4m", "YUV4MPEG2 W40000 H2 F25:1\nFRAME\n..."), "32768 a side"));

  // Here only the picture itself tells its size.
  encode_pattern(folder / "small.jpg", "64x64", 1, "-pix_fmt yuvj420p");
  std::string picture = read_file(folder / "small.jpg");
  picture.replace(picture.find("\xff\xc0") + 5, 4, big_endian(16000 << 16 | 16000));
  picture.insert(picture.size() - 2, 2 * mebibyte, '\0');
  EXPECT_TRUE(is_refused(file("large.jpg", picture), words));

  // A sequence header for 1000x1000 macroblocks, in place of a clip's second.
  encode_pattern(folder / "small.h264", "64x64", 150, "-preset ultrafast -g 140");
  std::string video = read_file(folder / "small.h264");
  const std::size_t header = video.rfind(std::string("\0\0\1\x67", 4)) + 4;
  video.replace(header, video.find(std::string("\0\0\1", 3), header) - header,
                std::string("\x42\xc0\x3e\xda\x00\x3e\x80\x07\xd1\x90", 10));
  EXPECT_TRUE(is_refused(file("grows.h264", video), words, 600));

  const Track track{.kind = TrackKind::video, .codec = "h264", .video = {.width = 16000, .height = 16000}};
  EXPECT_TRUE(throws(ErrorCode::unsupported, words, [&] { Decoder(track, {.context = Context::cpu()}); }));
}

TEST_F(Limits, MoreTracksAreRefused) {
  EXPECT_TRUE(is_refused(file("a.mov", movie_of_empty_tracks(limits::max_tracks)), "it has no video track"));
  EXPECT_TRUE(
      is_refused(file("b.mov", movie_of_empty_tracks(1001)), "1001 tracks, beyond the limit of 1000"));
  EXPECT_TRUE(is_refused(file("c.mov", movie_of_empty_tracks(1'000'000)), "beyond the limit of 1000"));
}

TEST_F(Limits, ALargerPacketIsRefused) {
  const std::string words = "a packet beyond the limit of 256 MiB";
  encode_pattern(folder / "a.ivf", "64x64", 1, "-c:v libvpx");
  write_file(folder / "a.ivf", read_file(folder / "a.ivf").replace(32, 4, std::string("\0\0\0\x14", 4)));
  std::filesystem::resize_file(folder / "a.ivf", 400 * mebibyte);  // A hole, which takes no room.
  EXPECT_TRUE(is_refused(folder / "a.ivf", words, 600));
  EXPECT_TRUE(is_refused(folder / "a.ivf", "256 MiB", 200));

  // A frame that never ends, from a source that never does.
  encode_pattern(folder / "a.h264", "64x64", 20, "-preset ultrafast");
  const std::string start = read_file(folder / "a.h264");
  std::size_t given = 0;
  const auto read = [&](std::span<std::uint8_t> buffer) {
    std::memset(buffer.data(), 0xff, buffer.size());
    if (given < start.size()) start.copy(reinterpret_cast<char*>(buffer.data()), buffer.size(), given);
    given += buffer.size();
    return buffer.size();
  };
  EXPECT_TRUE(throws(ErrorCode::unsupported, words, [&] {
    Demuxer demuxer(Input::from_callbacks({read}));
    while (demuxer.read()) continue;
  }));
  EXPECT_LT(given, limits::max_packet_bytes + 2 * mebibyte);
}

TEST_F(Limits, PacketsDoNotWaitWithoutEndForTheFirstFrame) {
  ffmpeg({"-f", "lavfi", "-i", "sine=d=0.1", folder / "sound.mp2"});
  VideoWriter writer(folder / "out.mkv", {.context = Context::cpu()});
  ASSERT_TRUE(writer.add_track(Demuxer(folder / "sound.mp2").tracks().at(0)));
  Packet packet(std::vector<std::uint8_t>(mebibyte, 0));
  packet.time_base = {1, 1000};
  EXPECT_TRUE(throws(ErrorCode::unsupported, "wait for the first frame are beyond the limit of 256 MiB", [&] {
    for (int count = 0; count < 2000; ++count) writer.write(packet);
  }));
}

TEST_F(Limits, InterleavingDoesNotWaitWithoutEndForASilentTrack) {
  ffmpeg({"-f", "lavfi", "-i", "sine=d=0.1", folder / "sound.mp2"});
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  auto received = std::async(std::launch::async, [&] { return run({"wc", "-c", folder / "pipe"}).out; });
  {
    Muxer muxer(folder / "pipe", {.container = "matroska"});
    muxer.add_track({.kind = TrackKind::video, .codec = "vp9", .video = {.width = 64, .height = 64}});
    Packet packet(std::vector<std::uint8_t>(mebibyte, 0));
    packet.track = muxer.add_track(Demuxer(folder / "sound.mp2").tracks().at(0));
    packet.time_base = {1, 1000};
    for (packet.pts = 0; packet.pts < 260; ++packet.pts) muxer.write(packet);
  }
  EXPECT_GT(std::stoul(received.get()), 240 * mebibyte) << "that much was written before finish()";
}

}  // namespace
}  // namespace cuvio::test
