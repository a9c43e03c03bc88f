// Output to memory and callbacks, sound from samples, and flushing while frames are still being made.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "cuvio/transcode.hpp"
#include "encode/clips.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"
#include "support/pictures.hpp"
#include "transcode/playback.hpp"

namespace cuvio::test {
namespace {

std::string text_of(const Bytes& bytes) { return {bytes.begin(), bytes.end()}; }

Output appending_to(Bytes& bytes) {
  return Output::to_callbacks({.write = [&](std::span<const std::uint8_t> more) {
    bytes.insert(bytes.end(), more.begin(), more.end());
  }});
}

std::vector<Frame> frames_in(const Bytes& bytes) {
  std::vector<Frame> frames;
  for (const Frame& frame :
       VideoReader(Input::from_memory(bytes), {.context = Context::cpu(), .strict = true}))
    frames.push_back(frame);
  return frames;
}

class Serving : public OnEachContext {
 protected:
  void write(const Output& output, WriterOptions options = {}) const {
    options.compression.preset = "p1";
    VideoWriter writer(output, options);
    for (const Frame& frame : patterns(context(), small_video, 10)) writer.write(frame);
    writer.finish();
  }

  ScratchFolder folder_;
};
CUVIO_ON_EACH_CONTEXT(Serving);

TEST_P(Serving, MemoryGetsTheBytesOfAFileOnAnyNumberOfThreads) {
  write(Output(folder_ / "a.mp4"), {.backend = Backend::software});
  const std::string file = read_file(folder_ / "a.mp4");
  ASSERT_LT(file.find("moov"), file.find("mdat"));
  std::vector<std::future<Bytes>> clips(16);
  for (std::future<Bytes>& clip : clips) {
    clip = std::async(std::launch::async, [&] {
      Bytes bytes(100'000, 7);
      // A card has fewer sessions than that, and the rest would be coded in another way.
      write(Output::to_memory(bytes), {.backend = Backend::software});
      return bytes;
    });
  }
  for (std::future<Bytes>& clip : clips) EXPECT_TRUE(text_of(clip.get()) == file);
}

TEST_P(Serving, TheCudaEncoderGivesSixteenThreadsTheBytesOfOne) {
  const VideoDescription video = context().is_gpu() ? VideoDescription{1280, 720} : VideoDescription{48, 32};
  const std::vector<Frame> frames = patterns(context(), video, 16);
  const auto clip = [&](int first) {
    Bytes bytes;
    VideoWriter writer(Output::to_memory(bytes), {.encoder = "cuda"});
    writer.add_audio({8000, 1});
    writer.write_audio(std::vector<float>(4000, 0.25));
    for (int index = first; index < first + 12; ++index) writer.write(frames[index]);
    writer.finish();
    return bytes;
  };
  const std::vector<Bytes> alone{clip(0), clip(1), clip(2), clip(3)};
  ASSERT_FALSE(alone[0] == alone[1]);
  std::vector<std::future<Bytes>> clips(16);
  for (int thread = 0; thread < 16; ++thread)
    clips[thread] = std::async(std::launch::async, clip, thread % 4);
  for (int thread = 0; thread < 16; ++thread) EXPECT_TRUE(clips[thread].get() == alone[thread % 4]) << thread;
}

TEST_P(Serving, TheCudaEncoderGoesOnAfterAFlush) {
  const std::vector<Frame> frames = patterns(context(), {64, 48}, 14);
  Bytes bytes;
  VideoWriter writer(appending_to(bytes), {.encoder = "cuda", .compression = {.quality = 12}});
  int written = 0;
  for (const int end : {1, 10, 14}) {
    while (written < end) writer.write(frames[written++]);
    writer.flush();
    const std::vector<Frame> all = frames_in(bytes);
    ASSERT_TRUE(show_pattern(all, end));
    EXPECT_NEAR(all.back().seconds() - all[0].seconds(), (end - 1) / 25.0, 1e-6);
  }
}

TEST_P(Serving, CaptionsOfBothFieldsAreKeptOnce) {
  using namespace std::string_literals;
  std::string stream = field_coded_h264(6, 6);
  Bytes captions;
  const std::string start_code = "\0\0\0\1"s;
  for (std::size_t at = 0; (at = stream.find(start_code, at)) != std::string::npos; ++at) {
    if ((stream[at + 4] & 31) > 5) continue;
    const Bytes triple{0xfc, 'A', static_cast<std::uint8_t>('A' + captions.size())};
    const std::string unit = start_code + "\6\4\x0e\xb5\0\x31GA94\3\xc1\xff"s + text_of(triple) + "\xff\x80";
    stream.insert(at, unit);
    at += unit.size();
    captions.insert(captions.end(), triple.begin(), triple.end());
  }
  write_file(folder_ / "fields.h264", stream);
  Bytes bytes;
  transcode(folder_ / "fields.h264", Output::to_memory(bytes),
            {.reader = {.context = context(), .deinterlace = DeinterlaceOptions{.double_rate = true}}});
  Bytes kept;
  for (const Frame& frame : frames_in(bytes))
    kept.insert(kept.end(), frame.captions.begin(), frame.captions.end());
  EXPECT_EQ(captions.size(), 12U * 3);
  EXPECT_EQ(kept, captions);
}

TEST_P(Serving, ALargeVideosIndexIsMovedInPlace) {
  Bytes bytes;
  VideoWriter writer(Output::to_memory(bytes), {.backend = Backend::software,
                                                .compression = {.preset = "ultrafast", .lossless = true}});
  const auto picture = [](int index) { return random_bytes(640 * 480 * 3 / 2, index); };
  for (int index = 0; index < 5; ++index)
    writer.write(frame_from(context(), formats::nv12, 640, 480, picture(index)));
  writer.finish();
  ASSERT_GT(bytes.size(), 2U << 20);
  EXPECT_LT(text_of(bytes).find("moov"), 100U);
  const std::vector<Frame> frames = frames_in(bytes);
  for (int index = 0; index < 5; ++index) EXPECT_TRUE(bytes_of(frames.at(index)) == picture(index));
}

TEST_P(Serving, CallbacksGetWhatTheyCanTake) {
  Bytes bytes;
  write(appending_to(bytes));
  EXPECT_NE(text_of(bytes).find("moof"), std::string::npos);
  EXPECT_TRUE(show_pattern(frames_in(bytes), 10));

  std::string text;
  std::size_t position = 0;
  write(Output::to_callbacks({.write =
                                  [&](std::span<const std::uint8_t> more) {
                                    text.replace(position, more.size(),
                                                 std::string(more.begin(), more.end()));
                                    position += more.size();
                                  },
                              .seek = [&](std::int64_t offset) { position = offset; }}));
  EXPECT_EQ(position, text.size());
  EXPECT_GT(text.find("moov"), text.find("mdat"));
  EXPECT_TRUE(show_pattern(frames_in({text.begin(), text.end()}), 10));

  write(Output::to_memory(bytes, "clip.mkv"));
  EXPECT_EQ(Demuxer(Input::from_memory(bytes)).container(), "matroska,webm");
}

TEST_P(Serving, MistakesAndFailuresReachTheCaller) {
  Bytes bytes;
  EXPECT_THROW(write(Output::to_callbacks({.write = [](auto) { throw std::range_error("gone"); }})),
               std::range_error);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "lack `write`", [] { Output::to_callbacks({}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "the output: HLS is several files",
                     [&] { write(Output::to_memory(bytes), {.container = "hls"}); }));
  EXPECT_TRUE(throws(ErrorCode::io, "does not read back", [&] {
    write(Output::to_callbacks({.write = [](auto) {}, .seek = [](auto) {}, .read = [](auto) { return 0; }}));
  }));

  VideoWriter writer(Output::to_memory(bytes));
  const std::vector<float> three(3);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "no audio track 0", [&] { writer.write_audio(three); }));
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, "1 to 8 channels", [&] { writer.add_audio({.channels = 9}); }));
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, "sample rate", [&] { writer.add_audio({.sample_rate = 0}); }));
  EXPECT_EQ(writer.add_audio({}), 0);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "among 2 channels", [&] { writer.write_audio(three); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "holds no audio",
                     [&] { VideoWriter(folder_ / "a.h264").add_audio({}); }));
}

TEST_P(Serving, WebmHasTheSameBytesEachTime) {
  const std::vector<Frame> frames = patterns(context(), {48, 32}, 2);
  Bytes clips[2];
  for (Bytes& bytes : clips) {
    VideoWriter writer(Output::to_memory(bytes), {.compression = {.preset = "p1"}, .container = "webm"});
    for (const Frame& frame : frames) writer.write(frame);
    writer.finish();
  }
  EXPECT_TRUE(clips[0] == clips[1]);
}

TEST_P(Serving, SamplesThatAreChangedAreNamed) {
  const LogCapture log;
  Bytes bytes;
  VideoWriter writer(Output::to_memory(bytes));
  writer.add_audio({8000, 4});
  writer.write_audio(std::vector<float>(400, 20000));
  writer.flush();
  EXPECT_TRUE(log.has("channels are changed from 4.0 to 5.0"));
  EXPECT_TRUE(log.has("100% of the audio samples lie outside -1 to 1"));
}

TEST_P(Serving, NumberedFilesEachShowTheirCues) {
  write_file(folder_ / "in.srt",
             "1\n00:00:00,200 --> 00:00:01,600\nlong\n\n2\n00:00:03,200 --> 00:00:03,400\nlate\n");
  run_ffmpeg_in(folder_.path(),
                "-f lavfi -i color=s=64x48:d=4 -i @in.srt -preset ultrafast -c:s srt @in.mkv");
  const std::string expected[] = {"00:00:00,200 --> 00:00:01,", "00:00:00,000 --> 00:00:00,600\nlong", "",
                                  "00:00:00,200 --> 00:00:00,400\nlate"};
  for (const std::string extension : {".mp4", ".mkv"}) {
    transcode(folder_ / "in.mkv", folder_ / ("%d" + extension),
              {.reader = {.context = context()},
               .writer = {.compression = {.preset = "p1"}, .segment_seconds = 1, .numbered_files = true}});
    for (const int number : {0, 1, 3}) {
      run_ffmpeg_in(folder_.path(), fmt::format("-y -i @{}{} @out.srt", number, extension));
      const std::string text = read_file(folder_ / "out.srt");
      EXPECT_TRUE(text.starts_with("1\n" + expected[number])) << number << extension << ": " << text;
    }
  }
}

TEST_P(Serving, LateSoundKeepsItsPlaceInAvi) {
  run_ffmpeg_in(folder_.path(), marked_inputs() + "-preset ultrafast @a.mp4");
  run_ffmpeg_in(folder_.path(), "-i @a.mp4 -itsoffset 0.6 -i @a.mp4 -map 0:v -map 1:a -c copy @late.mkv");
  transcode(folder_ / "late.mkv", folder_ / "out.avi",
            {.reader = {.context = context()}, .writer = {.compression = {.preset = "p1"}}});
  EXPECT_NEAR(play(folder_ / "out.avi").counted_beeps().at(0), 1.6, 0.05);
}

TEST_P(Serving, ATranscodeGoesToMemory) {
  run_ffmpeg_in(folder_.path(), marked_inputs() + "-preset ultrafast @in.mp4");
  const TranscodeOptions options{.reader = {.context = context()},
                                 .writer = {.compression = {.preset = "p1"}}};
  Bytes bytes;
  for (const std::string name : {"out.mp4", "out.m4a"}) {
    transcode(folder_ / "in.mp4", folder_ / name, options);
    transcode(folder_ / "in.mp4", Output::to_memory(bytes, name), options);
    EXPECT_TRUE(text_of(bytes) == read_file(folder_ / name)) << name;
  }
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "renditions are several files", [&] {
    transcode(folder_ / "in.mp4", Output::to_memory(bytes), {.renditions = {{.width = 32}}});
  }));
}

TEST_P(Serving, SamplesPlayWithTheirFrames) {
  run_ffmpeg_in(folder_.path(), marked_inputs() + "-an -preset ultrafast @marked.mp4");
  struct Job {
    const char* name;
    AudioFormat format;
    bool is_streamed = false;
    const char* codec = "";
    std::size_t frames_to_a_flush = 7;
    Tuning tuning = Tuning::quality;
  };
  for (const Job& job : {Job{"a.mp4", {48000, 2}},
                         {"b.mp4", {44100, 1}, true},
                         {"c.mkv", {48000, 6}},
                         {"d.webm", {24000, 2}},
                         {"e.mp4", {96000, 1}},
                         {"f.ts", {48000, 1}, true},
                         {"g.mkv", {16000, 1}, false, "flac"},
                         {"h.mp4", {16000, 1}, true, "", 2},
                         {"i.flv", {48000, 1}, true, "", 1, Tuning::low_latency}}) {
    const auto [rate, channels] = job.format;
    // A beep of 0.1 s begins with frame 25.
    std::vector<float> floats(std::size_t{2} * rate * channels);
    for (int sample = 0; sample < rate / 10 * channels; ++sample) {
      const int time = sample / channels;
      floats[rate * channels + sample] = static_cast<float>(std::sin(2 * M_PI * 1000 * time / rate) / 2);
    }
    floats[100] = NAN;
    std::vector<std::int16_t> words(floats.size());
    for (std::size_t index = 101; index < words.size(); ++index)
      words[index] = static_cast<std::int16_t>(floats[index] * 32767);

    Bytes bytes;
    VideoWriter writer(job.is_streamed ? appending_to(bytes) : Output::to_memory(bytes),
                       {.compression = {.preset = "p1", .tuning = job.tuning},
                        .container = job.name + 2,
                        .audio_codec = job.codec});
    writer.add_audio(job.format);
    const std::size_t step = floats.size() / 50;
    std::size_t done = 0;
    for (const Frame& frame : VideoReader(folder_ / "marked.mp4", {.context = context()})) {
      channels == 2 ? writer.write_audio(std::span(words).subspan(done, step))
                    : writer.write_audio(std::span(floats).subspan(done, step));
      writer.write(frame);
      done += step;
      if (job.is_streamed && done % (job.frames_to_a_flush * step) == 0) writer.flush();
    }
    writer.finish();
    write_file(folder_ / job.name, text_of(bytes));
    const Playback playback = play(folder_ / job.name);
    ASSERT_EQ(playback.beeps().size(), 1U) << job.name;
    EXPECT_NEAR(playback.beeps()[0], playback.flashes().at(0), 0.001) << job.name;
    EXPECT_EQ(probe(folder_ / job.name, "stream=channels", "a").at(0), std::to_string(channels));
  }
}

TEST_P(Serving, AFlushMakesAllFramesSoFarPlayable) {
  const std::vector<Frame> frames = patterns(context(), small_video, 24);
  for (const char* container : {"mp4", "mkv", "ts"}) {
    for (const Tuning tuning : {Tuning::quality, Tuning::low_latency}) {
      SCOPED_TRACE(container + std::to_string(static_cast<int>(tuning)));
      Bytes bytes;
      VideoWriter writer(appending_to(bytes),
                         {.compression = {.preset = "p3", .tuning = tuning}, .container = container});
      writer.flush();
      int written = 0;
      for (const int end : {1, 10, 12, 12, 24}) {
        while (written < end) writer.write(frames[written++]);
        writer.flush();
        EXPECT_EQ(writer.status().frames, end);
        // Probing needs more than one frame of a transport stream.
        if (end == 1 && container == std::string("ts")) continue;
        EXPECT_TRUE(show_pattern(frames_in(bytes), end));
      }
      writer.finish();
      const std::vector<Frame> all = frames_in(bytes);
      for (int index = 0; index < 24; ++index)
        EXPECT_NEAR(all.at(index).seconds() - all[0].seconds(), index / 25.0, 1e-6);
      EXPECT_EQ(std::ranges::count(all, true, &Frame::key_frame), tuning == Tuning::quality ? 4 : 1);
    }
  }
}

}  // namespace
}  // namespace cuvio::test
