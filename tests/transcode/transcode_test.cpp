#include "cuvio/transcode.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "encode/clips.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"
#include "support/pictures.hpp"
#include "support/process.hpp"
#include "transcode/look.hpp"
#include "transcode/playback.hpp"

namespace cuvio::test {
namespace {

using Lines = std::vector<std::string>;

std::vector<Frame> read_all(const std::string& path) {
  std::vector<Frame> frames;
  for (const Frame& frame : VideoReader(path, {.context = Context::cpu()})) frames.push_back(frame);
  return frames;
}

class Transcode : public OnEachContext {
 protected:
  /// Two seconds that turn from black to white, and from silence to a tone, after the first.
  std::string make_source(const std::string& name, const std::string& options) const {
    Arguments arguments = split(
        "-f lavfi -i color=black:192x128:25:2,drawbox=c=white:t=fill:enable='gte(t,1)' "
        "-f lavfi -i aevalsrc='gte(t,1)*cos(3000*t)/2':s=44100:d=2 " +
            options,
        ' ');
    arguments.push_back(folder_ / name);
    ffmpeg(arguments);
    return folder_ / name;
  }

  TranscodeOptions options() const {
    return {.reader = {.context = context()}, .writer = {.compression = {.preset = "p2"}}};
  }

  ScratchFolder folder_;
};

TEST_P(Transcode, ResizesAndReportsWhatItDid) {
  const std::string source = make_source("in.mp4", "-metadata title=Été -metadata:s:a language=fra");
  TranscodeOptions chosen = options();
  chosen.reader.transform.width = 160;
  std::vector<std::int64_t> counts;
  chosen.on_progress = [&](const TranscodeProgress& progress) {
    counts.push_back(progress.frames);
    EXPECT_EQ(progress.expected_frames, 50);
    EXPECT_GT(progress.elapsed_seconds, 0);
  };
  const TranscodeResult result = transcode(source, folder_ / "out.mkv", chosen);
  EXPECT_EQ(counts.size(), 50U);
  EXPECT_EQ(counts.back(), 50);
  EXPECT_EQ(result.input.frames, 50);
  EXPECT_EQ(result.outputs[0].frames, 50);
  EXPECT_NE(result.outputs[0].encoder.name, "");
  EXPECT_FALSE(result.stopped);
  EXPECT_EQ(
      probe(folder_ / "out.mkv", "stream=codec_name,width,height:stream_tags=language:format_tags=title"),
      (Lines{"h264,160,106", "aac,fra", "Été"}));
  const auto audio = [](const std::string& path) {
    return ffmpeg({"-i", path, "-vn", "-c", "copy", "-f", "md5", "-"});
  };
  EXPECT_EQ(audio(folder_ / "out.mkv"), audio(source));
}

TEST_P(Transcode, ConvertsSubtitlesAndNamesWhatItLeavesOut) {
  write_file(folder_ / "text.srt", "1\n00:00:00,500 --> 00:00:01,250\nÇa va\n");
  const std::string source =
      make_source("in.mkv", "-i " + folder_ / "text.srt" + " -map 0 -map 1 -map 2 -map 0 -c:a pcm_s16le");
  const LogCapture log;
  transcode(source, folder_ / "out.mp4", options());
  transcode(folder_ / "out.mp4", folder_ / "back.mkv", options());
  const std::string text = ffmpeg({"-i", folder_ / "back.mkv", "-f", "srt", "-"});
  EXPECT_NE(text.find("Ça va"), std::string::npos) << text;
  EXPECT_TRUE(log.has("audio track 1 (pcm_s16le) is converted to aac"));
  EXPECT_TRUE(log.has("video track 3 (h264) is left out"));
  transcode(source, folder_ / "out.h264", options());
  // Newer versions of ffprobe give the rate of fields.
  EXPECT_LE(std::stoi(probe(folder_ / "out.h264", "stream=r_frame_rate").at(0)), 50);
  EXPECT_TRUE(log.has("out.h264: audio track 1 (pcm_s16le) is left out: the h264 container cannot hold it"));
}

TEST_P(Transcode, AStopFinishesAPlayableFile) {
  const std::string source = make_source("in.mp4", "-an");
  std::stop_source stop;
  TranscodeOptions chosen = options();
  chosen.stop = stop.get_token();
  chosen.on_progress = [&](const TranscodeProgress& progress) {
    if (progress.frames == 7) stop.request_stop();
  };
  const TranscodeResult result = transcode(source, folder_ / "out.mp4", chosen);
  EXPECT_TRUE(result.stopped);
  EXPECT_LE(result.outputs.at(0).frames, 7);  // Fewer on a machine too busy to code them in a moment.
  EXPECT_EQ(std::ssize(read_all(folder_ / "out.mp4")), result.outputs.at(0).frames);
  EXPECT_TRUE(
      throws(ErrorCode::cancelled, "in.mp4", [&] { transcode(source, folder_ / "none.mp4", chosen); }));
  EXPECT_EQ(files_in(folder_.path()), (Lines{"in.mp4", "out.mp4"}));
}

TEST_P(Transcode, TheApplicationMayReplaceFramesOrFail) {
  const std::string source = make_source("in.mp4", "-an -frames:v 8");
  TranscodeOptions chosen = options();
  int index = 0;
  chosen.on_frame = [&](Frame& frame) {
    if (index == 12) throw std::runtime_error("the application's own");
    Frame own = pattern(small_video, index++).to(context());
    own.set_properties(frame);
    frame = own;
  };
  transcode(source, folder_ / "out.mp4", chosen);
  chosen.writer.overwrite = true;
  EXPECT_THROW(transcode(source, folder_ / "out.mp4", chosen), std::runtime_error);
  EXPECT_TRUE(show_pattern(read_all(folder_ / "out.mp4"), 8));
  EXPECT_EQ(files_in(folder_.path()), (Lines{"in.mp4", "out.mp4"}));
}

TEST_P(Transcode, NeverReplacesItsInput) {
  const std::string source = make_source("in.mp4", "-an -frames:v 2");
  const std::string before = read_file(source);
  std::filesystem::create_symlink("in.mp4", folder_ / "soft.mp4");
  std::filesystem::create_hard_link(source, folder_ / "hard.mp4");
  TranscodeOptions chosen = options();
  chosen.writer.overwrite = true;
  for (const char* name : {"in.mp4", "./in.mp4", "soft.mp4", "hard.mp4"}) {
    EXPECT_TRUE(throws(ErrorCode::io, "is the input", [&] { transcode(source, folder_ / name, chosen); }));
  }
  EXPECT_EQ(read_file(source), before);
}

CUVIO_ON_EACH_CONTEXT(Transcode);

constexpr int corpus_parts = 8;

/// How loud each millisecond is, from a time on.
std::vector<double> loudness(const std::vector<std::int16_t>& sound, double from) {
  constexpr int step = Playback::sample_rate / 1000;
  std::vector<double> levels(5000);
  const auto first = static_cast<std::ptrdiff_t>(from * Playback::sample_rate);
  for (std::ptrdiff_t index = std::max<std::ptrdiff_t>(first, 0);
       index < std::min(std::ssize(sound), first + std::ssize(levels) * step); ++index) {
    levels[(index - first) / step] += std::abs(sound[index]);
  }
  return levels;
}

/// Whether no shift of the sound against the first frame fits the source better than one of 15 ms or less.
testing::AssertionResult is_in_sync(const Playback& output, const Playback& source) {
  constexpr int reach = 200;
  const std::vector<double> wanted = loudness(source.sound, source.times.at(0));
  const std::vector<double> found = loudness(output.sound, output.times.at(0) - reach / 1000.0);
  std::vector<double> errors(2 * reach + 1);
  for (std::size_t shift = 0; shift < errors.size(); ++shift) {
    for (std::size_t index = 0; index + errors.size() < wanted.size(); index += 3) {
      errors[shift] += std::abs(found[index + shift] - wanted[index]);
    }
  }
  const auto best = std::ranges::min_element(errors);
  const double near = *std::min_element(errors.begin() + reach - 15, errors.begin() + reach + 16);
  if (near <= *best * 1.05 && !output.sound.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the sound is " << best - errors.begin() - reach << " ms late";
}

/// The parameters are whether to use the GPU, and which part of the corpus.
class CorpusTranscode : public GpuTest, public testing::WithParamInterface<std::tuple<bool, int>> {
 protected:
  void SetUp() override {
    if (std::get<0>(GetParam())) use_gpu();
  }

  void check(const CorpusFile& file) const {
    const ScratchFolder folder;
    const Demuxer demuxer(file.path);
    const auto count_audio = [](const Demuxer& of) {
      return std::ranges::count(of.tracks(), TrackKind::audio, &Track::kind);
    };
    const bool has_audio = count_audio(demuxer) > 0;
    const Playback source = play(file.path, has_audio, std::to_string(demuxer.best_video_track().index));
    ASSERT_EQ(std::ssize(source.times), file.frames) << file.name;
    for (const char* name : {"out.mp4", "out.mkv"}) {
      SCOPED_TRACE(file.name + " to " + name);
      transcode(file.path, folder / name,
                {.reader = {.context = context()},
                 .writer = {.compression = {.preset = "ultrafast", .b_frames = 2}}});
      const Playback output = play(folder / name, has_audio);
      ASSERT_EQ(std::ssize(output.times), file.frames);
      double worst_time = 0;
      for (std::size_t index = 0; index < output.times.size(); ++index) {
        const double shift = output.times[index] - source.times[index];
        worst_time = std::max(worst_time, std::abs(shift - (output.times[0] - source.times[0])));
      }
      EXPECT_LE(worst_time, 0.0011);
      EXPECT_EQ(count_audio(Demuxer(folder / name)), count_audio(demuxer));
      EXPECT_TRUE(!has_audio || is_in_sync(output, source)) << is_in_sync(output, source).message();
    }
    expect_the_look_of(file, {folder / "out.mp4", folder / "out.mkv"});
  }
};

TEST_P(CorpusTranscode, KeepsEveryFrameItsTimeItsSoundAndItsLook) {
  if (corpus().empty()) GTEST_SKIP() << "CUVIO_CORPUS is not set";
  for (std::size_t index = std::get<1>(GetParam()); index < corpus().size(); index += corpus_parts) {
    const CorpusFile& file = corpus()[index];
    try {
      check(file);
    } catch (const Error& error) {
      ADD_FAILURE() << file.name << ": " << error.what();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, CorpusTranscode,
                         testing::Combine(testing::Values(false), testing::Range(0, corpus_parts)));
INSTANTIATE_TEST_SUITE_P(Gpu, CorpusTranscode,
                         testing::Combine(testing::Values(true), testing::Range(0, corpus_parts)));

}  // namespace
}  // namespace cuvio::test
