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

/// Where each fragment begins.
std::vector<std::size_t> fragments_in(const std::string& bytes) {
  std::vector<std::size_t> starts;
  for (std::size_t at = bytes.find("moof"); at != std::string::npos; at = bytes.find("moof", at + 1))
    starts.push_back(at - 4);
  return starts;
}

TEST(Fragments, OneThatIsMissingIsCounted) {
  const ScratchFolder folder;
  encode_pattern(
      folder / "a.mp4", "64x48", 150,
      "-preset superfast -g 25 -sc_threshold 0 -movflags frag_keyframe+empty_moov+default_base_moof");
  std::string bytes = read_file(folder / "a.mp4");
  const std::vector<std::size_t> starts = fragments_in(bytes);
  bytes.erase(starts.at(3), starts.at(4) - starts.at(3));
  const ReaderStatus status = expect_warning_and_refusal(input_of(bytes));
  EXPECT_EQ(status.lost_frames, 25);
  EXPECT_EQ(status.holes, 1);
}

TEST(Fragments, ThoseBeforeABrokenHeaderAreRead) {
  const std::string& whole = timed_clip("fragments.mp4");
  const std::size_t start = fragments_in(whole).at(3);
  for (const std::string& bytes :
       {whole.substr(0, start + 6), whole.substr(0, start + 40), whole.substr(0, start + 100),
        std::string(whole).replace(start, 64, 64, 'U')}) {
    SCOPED_TRACE(bytes.size() - start);
    const ReaderStatus status = expect_warning_and_refusal(input_of(bytes));
    EXPECT_EQ(status.frames, 75);
    EXPECT_TRUE(status.truncated);
  }
}

TEST(Losses, OfAFewSmallTagsOfFlvIsSeen) {
  const ScratchFolder folder;
  ffmpeg(split("-f lavfi -i color=s=32x32:d=2 " + folder / "a.flv", ' '));
  std::string bytes = read_file(folder / "a.flv");
  const std::vector<Packet> pictures = pictures_of(bytes);
  bytes.erase(pictures.at(30).position + 13, pictures.at(34).position - pictures.at(30).position - 3);
  expect_warning_and_refusal(input_of(bytes));
}

TEST(Losses, AtTheEndOfGifAndMxfIsSeen) {
  const ScratchFolder folder;
  for (const char* name : {"a.gif", "a.mxf"}) {
    ffmpeg(split("-f lavfi -i testsrc2=64x48:d=1 " + folder / name, ' '));
    const std::string whole = read_file(folder / name);
    EXPECT_EQ(read_through(input_of(whole), strictly).frames, 25) << name;
    const std::string cut = whole.substr(0, pictures_of(whole).at(12).position + 40);
    EXPECT_TRUE(expect_warning_and_refusal(input_of(cut)).truncated) << name;
  }
}

TEST(Losses, IsNotCountedWhereFilesAreJoined) {
  const std::string bytes = timed_clip("a.ts") + timed_clip("a.ts");
  const ReaderStatus status = read_through(input_of(bytes));
  EXPECT_EQ(status.frames, 2 * timed_clip_frames);
  EXPECT_EQ(status.lost_frames, 0);
}

TEST(Losses, OfVideoAndSoundInOneSegmentAreOneHole) {
  const ScratchFolder folder;
  write_file(folder / "a.mkv", timed_clip("a.mkv"));
  ffmpeg({"-i", folder / "a.mkv", "-c", "copy", "-hls_time", "1", "-hls_playlist_type", "vod",
          folder / "a.m3u8"});
  ASSERT_TRUE(std::filesystem::remove(folder / "a7.ts"));
  const ReaderStatus status = read_through(folder / "a.m3u8");
  EXPECT_EQ(status.lost_frames, 25);
  EXPECT_EQ(status.holes, 1);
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
  std::string file(const std::string& name) const { return folder_ / name; }
  std::string segment(const std::string& stem) const { return file(stem + "." + GetParam()); }
  void remove(const std::string& stem) const { ASSERT_TRUE(std::filesystem::remove(segment(stem))); }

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

TEST_P(MissingSegment, ThatIsBrokenCostsNoOther) {
  const std::string whole = read_file(segment("0-1"));
  for (const std::string& bytes :
       {whole.substr(0, whole.size() / 376 * 188), std::string("<html>404</html>")}) {
    // Only continuity counters show a cut in MPEG-TS, and one time in 16 they run on.
    if (GetParam() == "ts" && bytes.starts_with('G')) continue;
    write_file(segment("0-1"), bytes);
    const ReaderStatus status = expect_warning_and_refusal(playlist());
    EXPECT_GE(status.frames, 74);
    EXPECT_EQ(status.frames + status.lost_frames, 100);
  }
}

TEST_P(MissingSegment, IsNoneAfterADiscontinuity) {
  std::string text = read_file(file("0.m3u8"));
  const std::size_t start = text.find("#EXTINF");
  const std::size_t end = text.find("#EXT-X-ENDLIST");
  write_file(file("0.m3u8"), text.insert(end, "#EXT-X-DISCONTINUITY\n" + text.substr(start, end - start)));
  const ReaderStatus status = read_through(file("0.m3u8"));
  EXPECT_EQ(status.frames, 200);
  EXPECT_EQ(status.lost_frames, 0);
}

TEST_P(MissingSegment, AtEitherEndIsSeen) {
  int missing = 0;
  for (const char* stem : {"0-3", "0-0"}) {
    remove(stem);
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
