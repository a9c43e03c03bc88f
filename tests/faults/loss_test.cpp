// Whatever a file lacks is counted, is warned of, and fails strict reading.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cuvio/log.hpp"
#include "cuvio/transcode.hpp"
#include "faults/clips.hpp"
#include "faults/timed_clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

const ReaderOptions strictly{.context = Context::cpu(), .strict = true};

ReaderStatus read_through(const Input& input, const ReaderOptions& options = {.context = Context::cpu()}) {
  VideoReader reader(input, options);
  while (reader.read()) continue;
  return reader.status();
}

template <class Work>
testing::AssertionResult is_refused(Work work) {
  return throws(ErrorCode::invalid_data, "without the strict option", work);
}

void sample(const Input& input) {
  VideoReader reader(input, strictly);
  reader.frames(reader.index().evenly_spaced(2));
}

void transcode_strictly(const Input& input) {
  const ScratchFolder folder;
  transcode(input, folder / "out.mkv",
            {.reader = strictly, .writer = {.encoder = "libx264", .compression = {.preset = "ultrafast"}}});
}

/// Returns what reading through has counted.
ReaderStatus expect_warning_and_refusal(const Input& input) {
  capture_ffmpeg_log();
  int warnings = 0;
  set_log_callback([&](LogLevel level, std::string_view) { warnings += level == LogLevel::warning ? 1 : 0; });
  ReaderStatus status = read_through(input);
  set_log_callback({});
  EXPECT_GT(warnings, 0);
  EXPECT_TRUE(is_refused([&] { read_through(input, strictly); })) << "in reading through";
  EXPECT_TRUE(is_refused([&] { transcode_strictly(input); })) << "in a transcode";
  return status;
}

std::vector<Packet> pictures_of(const std::string& bytes) {
  std::vector<Packet> packets = all_packets(input_of(bytes));
  std::erase_if(packets, [](const Packet& packet) { return packet.track != 0 || packet.position < 0; });
  return packets;
}

class Loss : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, Loss,
                         testing::Values("a.asf", "a.avi", "a.flv", "a.ivf", "a.mkv", "a.mp4", "a.ogv",
                                         "a.ts", "a.webm", "fragments.mp4"),
                         name_of_clip);

TEST_P(Loss, AtTheEndIsSeenInEveryWayOfReading) {
  const std::string& whole = timed_clip(GetParam());
  EXPECT_EQ(read_through(input_of(whole), strictly).frames, timed_clip_frames);

  const std::vector<Packet> pictures = pictures_of(whole);
  const std::string cut_within_a_frame = whole.substr(0, pictures.at(pictures.size() / 2).position + 101);
  std::string half_downloaded = whole.substr(0, whole.size() / 2);
  half_downloaded.resize(whole.size());

  for (const std::string& bytes : {cut_within_a_frame, half_downloaded}) {
    SCOPED_TRACE(bytes.size() < whole.size() ? "cut within a frame" : "half downloaded");
    const ReaderStatus status = expect_warning_and_refusal(input_of(bytes));
    EXPECT_TRUE(status.truncated || status.frames + status.lost_frames == timed_clip_frames);
    EXPECT_GT(status.frames, timed_clip_frames / 3);
    EXPECT_TRUE(is_refused([&] { sample(input_of(bytes)); })) << "in sampling";
  }
}

TEST_P(Loss, InTheMiddleIsCountedTruly) {
  const std::vector<Packet> pictures = pictures_of(timed_clip(GetParam()));
  for (const std::size_t percent : {34, 57, 72}) {
    SCOPED_TRACE(fmt::format("a hole at {}%", percent));
    std::string bytes = timed_clip(GetParam());
    const std::size_t length = bytes.size() / 20;
    bytes.replace(pictures.at(pictures.size() * percent / 100).position + 50, length, length, '\0');
    const ReaderStatus status = expect_warning_and_refusal(input_of(bytes));
    EXPECT_LT(status.frames, timed_clip_frames);
    // Some containers cannot be followed past a hole.
    if (!status.truncated) {
      EXPECT_EQ(status.frames + status.lost_frames, timed_clip_frames);
    }
  }
}

/// Four segments of a second for the video, and for the sound in a playlist of its own.
class MissingSegment : public testing::TestWithParam<std::string> {
 protected:
  MissingSegment() {
    ffmpeg(split(fmt::format("-f lavfi -i testsrc2=64x48 -f lavfi -i sine=r=16000 -t 4 -map 0 -map 1 -g 25 "
                             "-c:v libx264 -preset superfast -sc_threshold 0 -c:a aac -hls_time 1 "
                             "-hls_playlist_type vod -hls_segment_type {0} -master_pl_name all.m3u8 "
                             "-var_stream_map v:0,agroup:a\ta:0,agroup:a "
                             "-hls_segment_filename {1}/%v-%d.{2} {1}/%v.m3u8",
                             GetParam() == "ts" ? "mpegts" : "fmp4", folder_.path(), GetParam()),
                 ' '));
  }

  std::string playlist() const { return folder_ / "all.m3u8"; }
  void remove(const std::string& stem) const {
    ASSERT_TRUE(std::filesystem::remove(folder_ / (stem + "." + GetParam())));
  }

 private:
  ScratchFolder folder_;
};
INSTANTIATE_TEST_SUITE_P(, MissingSegment, testing::Values("m4s", "ts"), name_of_clip);

TEST_P(MissingSegment, OfTheVideoIsCounted) {
  EXPECT_EQ(read_through(playlist(), strictly).frames, 100);
  remove("0-2");
  const ReaderStatus status = expect_warning_and_refusal(playlist());
  EXPECT_EQ(status.frames, 75);
  EXPECT_EQ(status.lost_frames, 25);
  EXPECT_EQ(status.holes, 1);
  EXPECT_TRUE(is_refused([&] { sample(playlist()); }));
}

TEST_P(MissingSegment, AtEitherEndIsSeen) {
  int missing = 0;
  for (const char* segment : {"0-3", "0-0"}) {
    remove(segment);
    const ReaderStatus status = expect_warning_and_refusal(playlist());
    EXPECT_EQ(status.holes + (status.truncated ? 1 : 0), ++missing);
  }
}

TEST_P(MissingSegment, OfTheSoundFailsAStrictTranscode) {
  capture_ffmpeg_log();
  transcode_strictly(playlist());
  remove("1-2");
  EXPECT_TRUE(is_refused([&] { transcode_strictly(playlist()); }));
}

}  // namespace
}  // namespace cuvio::test
