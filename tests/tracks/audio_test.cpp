#include "cuvio/audio.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cuvio/video_reader.hpp"
#include "encode/clips.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"
#include "transcode/playback.hpp"

namespace cuvio::test {
namespace {

class ReadAudio : public testing::Test {
 protected:
  void make(const std::string& arguments) const { run_ffmpeg_in(folder_.path(), arguments); }

  /// When the first sample that is not quiet plays.
  static double onset_of(const AudioSamples& audio) {
    const auto loud =
        std::ranges::find_if(audio.samples, [](float sample) { return std::abs(sample) > 0.05; });
    const auto number = (loud - audio.samples.begin()) / audio.format.channels;
    return audio.start_seconds + static_cast<double>(number) / audio.format.sample_rate;
  }

  ScratchFolder folder_;
};

TEST_F(ReadAudio, AStretchIsOnTheClockOfTheFrames) {
  make(marked_inputs(6) +
       "-preset ultrafast -g 10 @a.mp4 -preset ultrafast -c:a aac @b.ts "
       "-preset ultrafast -g 10 -c:a flac @c.mkv -preset ultrafast -c:a pcm_s16le @d.avi");
  for (const char* name : {"a.mp4", "b.ts", "c.mkv", "d.avi"}) {
    // A beep begins with this frame.
    const double time = VideoReader(folder_ / name, {.context = Context::cpu()}).frame(125).seconds();
    const AudioSamples audio = read_audio(folder_ / name, {.start_seconds = time - 0.3,
                                                           .end_seconds = time + 0.2,
                                                           .sample_rate = 16000,
                                                           .channels = 2,
                                                           .strict = true});
    EXPECT_EQ(audio.format, (AudioFormat{16000, 2}));
    EXPECT_EQ(audio.samples.size(), 2 * 8000U);
    EXPECT_NEAR(onset_of(audio), time, 0.001) << name;
  }
}

TEST_F(ReadAudio, FollowsTheFramesWhereTheClockRestarts) {
  make(marked_inputs(4) + "-c:v libx264 -preset superfast -c:a aac @a.ts -c:v mpeg2video -c:a mp2 @a.mpg");
  for (const char* name : {"a.ts", "a.mpg"}) {
    const std::string part = read_file(folder_ / name);
    write_file(folder_ / name, fmt::format("{0}{0}{0}", part));
    VideoReader video(folder_ / name, {.context = Context::cpu()});
    for (const int number : {175, 275}) {
      const double time = video.index().seconds(number);
      const AudioSamples audio =
          read_audio(folder_ / name, {.start_seconds = time - 0.3, .end_seconds = time + 0.2});
      EXPECT_NEAR(onset_of(audio), time, 0.002) << name << " at frame " << number;
    }
  }
}

TEST_F(ReadAudio, AWrongTimestampStaysLocal) {
  make(marked_inputs(4) + "-vn -c:a flac -bsf:a setts=pts=PTS+20*eq(N\\,5)/TB:dts=DTS @a.mka");
  const AudioSamples audio = read_audio(folder_ / "a.mka");
  EXPECT_EQ(audio.samples.size(), 4 * 48000U);
  EXPECT_NEAR(onset_of(audio), 1, 0.002);
}

TEST_F(ReadAudio, SeesAHoleThatLeavesItsPacketsWhole) {
  make("-f lavfi -i testsrc2=64x48:d=4 -f lavfi -i sine=d=4 -c:a mp2 -b:a 32k -pes_payload_size 0 @a.ts");
  std::string bytes = read_file(folder_ / "a.ts");
  EXPECT_NO_THROW(read_audio(folder_ / "a.ts", {.strict = true}));
  write_file(folder_ / "a.ts", bytes.erase(bytes.size() / 376 * 188, 60 * 188));
  EXPECT_TRUE(throws(ErrorCode::invalid_data, "its sound is damaged",
                     [&] { read_audio(folder_ / "a.ts", {.strict = true}); }));
}

TEST_F(ReadAudio, AStretchIsAPartOfTheWholeWithSilenceAroundIt) {
  make("-f lavfi -i anoisesrc=d=3:r=8000:seed=1 @a.flac @b.wav -c:a alac @c.m4a");
  for (const char* name : {"a.flac", "b.wav", "c.m4a"}) {
    const AudioSamples whole = read_audio(folder_ / name);
    ASSERT_EQ(whole.samples.size(), 3 * 8000U) << name;
    std::vector<float> padded(8000);
    padded.insert(padded.end(), whole.samples.begin(), whole.samples.end());
    padded.resize(6 * 8000);
    for (const int start : {-500, 0, 1234, 2750, 3500}) {
      const AudioSamples part =
          read_audio(folder_ / name, {.start_seconds = start / 1e3, .end_seconds = start / 1e3 + 1});
      const auto first = padded.begin() + 8000 + 8 * start;
      EXPECT_TRUE(part.samples == std::vector(first, first + 8000)) << name << " from " << start;
    }
  }
}

TEST_F(ReadAudio, ChoosesAndMixesTracks) {
  make(
      "-f lavfi -i aevalsrc=0.1:d=0.1 -f lavfi -i aevalsrc=0.5|0.3:d=0.1 -map 0 -map 1 -c:a pcm_f32le "
      "-disposition:0 0 -disposition:1 default @a.mka");
  const auto first_samples = [&](const ReadAudioOptions& options) {
    const AudioSamples audio = read_audio(folder_ / "a.mka", options);
    return std::vector(audio.samples.begin(), audio.samples.begin() + audio.format.channels);
  };
  EXPECT_EQ(first_samples({}), (std::vector{0.5F, 0.3F}));
  EXPECT_EQ(first_samples({.track = 0}), std::vector{0.1F});
  EXPECT_NEAR(first_samples({.channels = 1}).at(0), 0.4, 1e-6);
}

TEST_F(ReadAudio, NamesDamageAndMistakes) {
  make("-f lavfi -i sine=d=4 -movflags +faststart @a.m4a");
  make("-f lavfi -i testsrc2=32x32:d=0.1 @mute.mp4");
  const std::string bytes = read_file(folder_ / "a.m4a");
  write_file(folder_ / "cut.m4a", bytes.substr(0, bytes.size() / 2));
  const LogCapture log;
  EXPECT_EQ(read_audio(folder_ / "cut.m4a", {.end_seconds = 1, .strict = true}).samples.size(), 44100U);
  EXPECT_LT(read_audio(folder_ / "cut.m4a").samples.size(), 2 * 44100U);
  EXPECT_TRUE(log.has("cut.m4a: it is cut off"));
  const auto refuses = [&](const char* name, const ReadAudioOptions& options, ErrorCode code,
                           const char* words) {
    return throws(code, words, [&] { read_audio(folder_ / name, options); });
  };
  EXPECT_TRUE(refuses("cut.m4a", {.strict = true}, ErrorCode::invalid_data, "cut.m4a: it is cut off"));
  EXPECT_TRUE(refuses("mute.mp4", {}, ErrorCode::invalid_data, "mute.mp4: it has no audio"));
  EXPECT_TRUE(refuses("a.m4a", {.start_seconds = 2, .end_seconds = 1}, ErrorCode::invalid_argument,
                      "before the start"));
  EXPECT_TRUE(refuses("a.m4a", {.end_seconds = NAN}, ErrorCode::invalid_argument, "finite"));
  EXPECT_TRUE(refuses("a.m4a", {.channels = 0}, ErrorCode::invalid_argument, "1 to 8 channels"));
  EXPECT_TRUE(refuses("a.m4a", {.end_seconds = 1e6}, ErrorCode::unsupported, "beyond the limit of 8 GiB"));
}

}  // namespace
}  // namespace cuvio::test
