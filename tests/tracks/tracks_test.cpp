// What transcode() does with time, and with all that is not the picture. The ffmpeg program is the judge.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cuvio/transcode.hpp"
#include "encode/clips.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "transcode/playback.hpp"

namespace cuvio::test {
namespace {

using Lines = std::vector<std::string>;

std::vector<int> numbers(int first, int end) {
  std::vector<int> all(end - first);
  std::iota(all.begin(), all.end(), first);
  return all;
}

/// Counts the bytes that are read, and cannot seek if it is to be a pipe.
Input input_of(const std::string& path, bool seekable, std::size_t* bytes_read = nullptr) {
  const auto bytes = std::make_shared<std::string>(read_file(path));
  const auto position = std::make_shared<std::size_t>();
  InputCallbacks callbacks{.read = [=](std::span<std::uint8_t> buffer) {
    const std::size_t count = bytes->copy(reinterpret_cast<char*>(buffer.data()), buffer.size(),
                                          std::min(*position, bytes->size()));
    *position += count;
    if (bytes_read != nullptr) *bytes_read += count;
    return count;
  }};
  if (seekable) {
    callbacks.seek = [=](std::int64_t offset) { *position = offset; };
    callbacks.size = bytes->size();
  }
  return Input::from_callbacks(callbacks);
}

class Tracks : public testing::Test {
 protected:
  void make(const std::string& arguments) const { run_ffmpeg_in(folder_.path(), arguments); }

  std::string convert(const Input& input, const std::string& output, TranscodeOptions options = {}) {
    options.reader.context = Context::cpu();
    options.writer.compression.preset = "p1";
    options.writer.overwrite = true;
    result_ = transcode(input, folder_ / output, options);
    return folder_ / output;
  }

  Playback played(const std::string& input, const std::string& output, const TranscodeOptions& options = {}) {
    return play(convert(folder_ / input, output, options));
  }

  void join(const std::string& name, const Lines& parts) const {
    std::string bytes;
    for (const std::string& part : parts) bytes += read_file(folder_ / part);
    write_file(folder_ / name, bytes);
  }

  static void expect_in_step(const std::vector<double>& beeps, const std::vector<double>& flashes,
                             std::size_t count, double tolerance) {
    ASSERT_EQ(flashes.size(), count);
    ASSERT_EQ(beeps.size(), count);
    for (std::size_t index = 0; index < count; ++index) EXPECT_NEAR(beeps[index], flashes[index], tolerance);
  }

  static void expect_sync(const Playback& playback, std::size_t count = 1, double tolerance = 0.002) {
    expect_in_step(playback.beeps(), playback.flashes(), count, tolerance);
  }

  ScratchFolder folder_;
  LogCapture log_;
  TranscodeResult result_;
};

TEST_F(Tracks, CaptionsAndTransparencyThatAreLostAreNamed) {
  make(
      "-f lavfi -i testsrc2=64x64:d=0.12,format=rgba -pix_fmt yuv420p @plain.h264 -c:v png @alpha.mov "
      "-pix_fmt yuva420p -deadline realtime @alpha.webm");
  convert(folder_ / "plain.h264", "out.mp4");
  convert(folder_ / "alpha.mov", "out.mov", {.writer = {.encoder = "png"}});
  EXPECT_EQ(probe(folder_ / "out.mov", "stream=pix_fmt"), Lines{"rgba"});
  EXPECT_FALSE(log_.has("left out"));

  using namespace std::string_literals;
  const std::string captions = "\0\0\0\1\6\4\x0e\xb5\0\x31GA94\3\xc1\xff\xfc\x94\x2c\xff\x80"s;
  write_file(folder_ / "captions.h264", captions + read_file(folder_ / "plain.h264"));
  ASSERT_NE(ffprobe({"-show_frames", folder_ / "captions.h264"}).find("A53"), std::string::npos);
  convert(folder_ / "captions.h264", "out.mp4");
  EXPECT_FALSE(log_.has("left out"));
  convert(folder_ / "captions.h264", "out.mkv", {.writer = {.encoder = "ffv1"}});
  EXPECT_TRUE(log_.has("the frames' closed captions are left out of ffv1"));

  for (const std::string name : {"alpha.mov", "alpha.webm"}) {
    EXPECT_EQ(probe(convert(folder_ / name, "out.mkv"), "stream=pix_fmt:stream_tags=alpha_mode"),
              Lines{"yuv420p"});
    EXPECT_TRUE(log_.has(name + ": its transparency is left out"));
  }
}

TEST_F(Tracks, AudioStaysInSyncWhetherCopiedOrConverted) {
  make(marked_inputs(2, 44100) +
       "@a.mp4 -c:a aac -output_ts_offset 100 @b.ts -c:a pcm_s16le -ac 6 -af atrim=0.5 @late_audio.mkv "
       "-c:a flac -vf trim=0.6 -fps_mode vfr @late_video.mkv -c:a wmav2 @c.asf -c:a libopus @d.mkv "
       "-c:a pcm_s16le -af aselect='not(between(t,0.3,0.7))' @gap.mkv -af aselect='not(between(t,0.3,0.7))' "
       "@gap.mp4");
  make("-ss 0.52 -i @a.mp4 -c copy @edited.mp4");
  for (const auto& [source, output, codec] : {std::tuple{"a.mp4", "a.mkv", "aac"},
                                              {"b.ts", "b.mp4", "aac"},
                                              {"late_audio.mkv", "la.mp4", "aac"},
                                              {"late_video.mkv", "lv.webm", "opus"},
                                              {"c.asf", "c.mkv", "aac"},
                                              {"d.mkv", "d.mp4", "aac"},
                                              {"gap.mkv", "gap.ts", "aac"},
                                              {"edited.mp4", "e.mkv", "aac"}}) {
    SCOPED_TRACE(source);
    const Playback playback = played(source, output);
    expect_sync(playback, 1, 0.015);
    EXPECT_EQ(Demuxer(folder_ / output).tracks().at(1).codec, codec);
    EXPECT_LT(playback.times.at(0), source == std::string("late_video.mkv") ? 0.65 : 0.1);
  }
  EXPECT_TRUE(log_.has("audio track 1 (opus) is converted to aac: only that plays everywhere in MP4"));
  const Playback filled = played("gap.mp4", "filled.mp4");
  expect_in_step(filled.counted_beeps(), filled.flashes(), 1, 0.015);
}

TEST_F(Tracks, ClockJumpsAndWrapsAreClosedWithAudioInSync) {
  const std::string coding = "-c:v libx264 -c:a aac -g 10 ";
  make(marked_inputs() + coding + "@a.ts " + coding +
       "-ac 6 -ar 44100 -output_ts_offset 1000 -mpegts_start_pid 500 @far.ts " + coding +
       "-output_ts_offset 95441.5 @wraps.ts -bf 2 -q:v 2 @m.ts -bf 2 -q:v 2 -ac 2 -ar 32000 @n.ts");
  join("aac.ts", {"a.ts", "a.ts", "far.ts", "a.ts", "wraps.ts"});
  join("mp2.ts", {"m.ts", "n.ts", "m.ts"});
  for (const auto& [source, parts] : {std::pair{"wraps.ts", 1}, {"aac.ts", 5}, {"mp2.ts", 3}}) {
    SCOPED_TRACE(source);
    const Playback playback = played(source, "out.mp4", {.reader = {.strict = true}});
    ASSERT_EQ(std::ssize(playback.times), 50 * parts);
    EXPECT_NEAR(playback.times.back(), 2 * parts, 0.04 * parts);
    expect_sync(playback, parts, 0.016);
    expect_in_step(playback.counted_beeps(), playback.flashes(), parts, 0.03);
  }
  EXPECT_TRUE(log_.has("aac.ts: its clock jumps from 3.400 to 1.400 s"));
  const Playback part = played("aac.ts", "part.mkv", {.start_seconds = 4.5, .end_seconds = 7.5});
  EXPECT_EQ(part.numbers.at(0), 10);
  expect_sync(part, 2, 0.016);
}

TEST_F(Tracks, GapsInTheVideoStayEvenWhereTheContainerHasNoTimesToShowIt) {
  make(marked_inputs() +
       "-an -vf setpts=(N+floor(N/7)*3)/25/TB -fps_mode passthrough -c:v libx264 -g 20 @in.avi");
  const Playback playback = play(convert(folder_ / "in.avi", "out.mkv"), false);
  ASSERT_EQ(playback.numbers, numbers(0, 50));
  // AVI has lost the gap before the last frame.
  for (int frame = 0; frame < 48; ++frame) {
    const int gaps = frame / 7;
    EXPECT_NEAR(playback.times[frame], (frame + gaps * 3) * 0.04, 0.001) << frame;
  }
}

TEST_F(Tracks, AnExcerptIsExactToTheFrameAndTheSample) {
  make(marked_inputs() +
       "-g 10 @aac.mp4 -g 10 -c:a pcm_s16le @pcm.mov -c:v libx265 -x265-params log-level=none:keyint=10 -c:a "
       "flac "
       "@flac.mkv -g 10 -bf 2 -q:v 2 -c:a pcm_s16le @mpeg4.avi -g 10 -c:v libx264 -c:a aac @aac.ts");
  const TranscodeOptions cut{.start_seconds = 0.61, .end_seconds = 1.47};
  for (const auto& [source, output] : {std::pair{"aac.mp4", "a.mp4"},
                                       {"aac.mp4", "a.mkv"},
                                       {"pcm.mov", "p.mkv"},
                                       {"pcm.mov", "p.mp4"},
                                       {"flac.mkv", "f.mkv"}}) {
    SCOPED_TRACE(std::string(source) + " to " + output);
    const Playback playback = played(source, output, cut);
    EXPECT_EQ(playback.numbers, numbers(15, 37));
    EXPECT_NEAR(playback.times.at(21) - playback.times.at(0), 0.84, 1e-6);
    const bool is_mp4 = std::string(output).ends_with("mp4");
    expect_sync(playback, 1, is_mp4 ? 1.5 / Playback::sample_rate : 0.001);
    // The ffmpeg program plays MP4's last packet to its end.
    const double end = is_mp4 ? *Demuxer(folder_ / output).tracks().at(1).duration_seconds
                              : static_cast<double>(playback.sound.size()) / Playback::sample_rate;
    EXPECT_NEAR(end - playback.times.at(0), 0.88, 0.001);
  }
  EXPECT_FALSE(log_.has("a.mp4: audio track 1 (aac) is converted"));
  EXPECT_TRUE(log_.has("f.mkv: audio track 1 (flac) is converted to flac"));
  EXPECT_EQ(play(folder_ / "p.mkv").counted_sound.size(), 22U * 1920);

  // Their video starts after a frame that the decoder holds back, and after the audio's priming.
  EXPECT_EQ(played("mpeg4.avi", "out.mp4", cut).numbers, numbers(14, 36));
  const Playback piped = play(convert(input_of(folder_ / "aac.ts", false), "out.mp4", cut));
  EXPECT_EQ(piped.numbers, numbers(14, 37));
  expect_sync(piped);

  EXPECT_TRUE(throws(ErrorCode::out_of_range, "past the end: the video lasts 2.000 s",
                     [&] { played("aac.mp4", "none.mp4", {.start_seconds = 2}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "not after the start",
                     [&] { played("aac.mp4", "none.mp4", {.start_seconds = 1, .end_seconds = 1}); }));
}

TEST_F(Tracks, WhatComesBeforeTheStartIsNotDecodedNorEvenReadWhereThereIsAnIndex) {
  make(marked_inputs(2, 8000) +
       "-c:v libx264 -x264-params keyint=20:open-gop=1:scenecut=0 -c:a pcm_s16le @short.mov");
  make("-stream_loop 99 -i @short.mov -c copy @long.mov");
  make(
      "-i @long.mov -c copy @long.mkv -c:v copy -c:a aac -t 50 @long.ts "
      "-c copy -an @long.h264");
  for (const auto& [name, start] :
       {std::pair{"long.mov", 190}, {"long.mkv", 190}, {"long.ts", 40}, {"long.h264", 190}}) {
    SCOPED_TRACE(name);
    const Demuxer source(folder_ / name);
    const bool has_audio = source.tracks().size() > 1;
    const double delay =
        has_audio ? *source.tracks()[0].start_seconds - *source.tracks()[1].start_seconds : 0;
    std::size_t bytes = 0;
    const Playback playback =
        play(convert(input_of(folder_ / name, true, &bytes), "out.mp4",
                     {.start_seconds = start + 0.76 + delay, .end_seconds = start + 1.2 + delay}),
             has_audio);
    EXPECT_EQ(playback.numbers, numbers(19, 30));
    if (has_audio) expect_sync(playback);
    EXPECT_LT(result_.input.frames, 100);
    if (start == 190 && has_audio) {
      EXPECT_LT(bytes, read_file(folder_ / name).size() / 2);
    }
  }
}

TEST_F(Tracks, AnExcerptFromAPipeWaitsForAudioThatIsStoredLongAfterItsFrames) {
  make(marked_inputs(12, 8000) + "-movflags frag_keyframe+empty_moov -sc_threshold 0 @in.mp4");
  const Playback playback = play(
      convert(input_of(folder_ / "in.mp4", false), "out.mp4", {.start_seconds = 0.6, .end_seconds = 3.5}));
  expect_sync(playback, 2);
  expect_in_step(playback.counted_beeps(), playback.flashes(), 2, 0.002);
}

TEST_F(Tracks, AStrayTimestampMovesNothingAndOtherProgramsAreLeftOut) {
  make(marked_inputs(6) + "-map 0 -map 1 -map 0 -map 1 -program st=0:st=1 -program st=2:st=3 -q:v 2 @two.ts");
  std::string bytes = read_file(folder_ / "two.ts");
  // The 40th PES packet of the first video gets a high bit in both of its timestamps.
  int seen = 0;
  for (std::size_t at = 0; at < bytes.size(); at += 188) {
    if (bytes.compare(at, 3, std::string("\x47\x41\x00", 3)) != 0 || ++seen != 40) continue;
    const std::size_t header = bytes.find(std::string("\0\0\1\xe0", 4), at);
    bytes.at(header + 10) |= 0x10;
    bytes.at(header + 15) |= 0x10;
  }
  write_file(folder_ / "two.ts", bytes);
  const Playback playback = played("two.ts", "out.mkv");
  EXPECT_EQ(playback.times.size(), 150U);
  EXPECT_NEAR(playback.times.back() - playback.times.at(0), 5.96, 0.001);
  expect_sync(playback, 3);
  EXPECT_TRUE(log_.has("audio track 3 (mp2) is left out: it belongs to another program"));
}

TEST_F(Tracks, AFrameThatIsOnShowForLongIsItselfCut) {
  make(marked_inputs(4) + "-vf select='not(mod(n,25))' -fps_mode vfr -c:a pcm_s16le @slides.mov");
  const Playback playback = played("slides.mov", "out.mkv", {.start_seconds = 0.5, .end_seconds = 2.5});
  EXPECT_EQ(playback.times, (std::vector<double>{0, 0.5, 1.5}));
  EXPECT_EQ(playback.sound.size(), 2U * Playback::sample_rate);
  expect_sync(playback);
}

TEST_F(Tracks, AStopEndsTheAudioWithTheVideo) {
  make(marked_inputs(6) + "-c:v libx264 -c:a aac @in.ts");
  std::stop_source stop;
  const auto stop_at_frame_40 = [&](const TranscodeProgress& progress) {
    if (progress.frames == 40) stop.request_stop();
  };
  const Playback playback =
      played("in.ts", "out.mkv", {.on_progress = stop_at_frame_40, .stop = stop.get_token()});
  EXPECT_NEAR(static_cast<double>(playback.sound.size()) / Playback::sample_rate,
              playback.times.back() + 0.04, 0.04);
}

class Retiming : public OnEachContext {};

TEST_P(Retiming, AConstantRateDropsAndRepeatsFramesThatEachHaveTheirOwnPixels) {
  const ScratchFolder folder;
  run_ffmpeg_in(folder.path(), marked_inputs() + "-vf select='not(between(n,5,9))' -fps_mode vfr @in.mkv");
  for (const Rational rate : {Rational{50, 1}, Rational{30000, 1001}, Rational{5, 1}}) {
    std::vector<Frame> seen;
    transcode(folder / "in.mkv", folder / "out.mp4",
              {.reader = {.context = context()},
               .writer = {.compression = {.preset = "p1", .qp = 10}, .overwrite = true},
               .frame_rate = rate,
               .on_frame = [&](const Frame& frame) { seen.push_back(frame); }});
    const Playback playback = play(folder / "out.mp4");
    ASSERT_EQ(std::ssize(playback.times), std::lround(2 * rate.value()));
    for (std::size_t index = 0; index < seen.size(); ++index) {
      const double time = static_cast<double>(index) / rate.value();
      EXPECT_NEAR(playback.times.at(index), time, 0.0001);
      EXPECT_NEAR(playback.numbers[index], time > 0.17 && time < 0.385 ? 4 : time * 25, 0.6) << time;
      EXPECT_TRUE(index == 0 || seen[index].access().plane(0).data != seen[index - 1].access().plane(0).data);
    }
    EXPECT_NEAR(playback.beeps().at(0), playback.flashes().at(0), 0.02);
  }
}

TEST_P(Retiming, AnExcerptOfARawStreamWithOpenGroupsBeginsAtTheRightFrame) {
  const ScratchFolder folder;
  run_ffmpeg_in(
      folder.path(),
      marked_inputs(6) + "-pix_fmt yuv420p -x265-params log-level=none:keyint=12:scenecut=0 @in.hevc");
  const TranscodeResult result = transcode(folder / "in.hevc", folder / "out.mp4",
                                           {.reader = {.context = context()},
                                            .writer = {.compression = {.preset = "p1"}},
                                            .start_seconds = 4.76,
                                            .end_seconds = 5.2});
  EXPECT_EQ(play(folder / "out.mp4", false).numbers, numbers(19, 30));
  EXPECT_LT(result.input.frames, 70);
}

CUVIO_ON_EACH_CONTEXT(Retiming);

TEST_F(Tracks, AudioOfAnyChannelsAndRateIsConverted) {
  make(marked_inputs(2, 96000) +
       "-map 0 -map 1 -map 1 -map 1 -map 1 -c:a pcm_s24le -filter:a:0 pan=0x3ff|c0=c0|c1=c0|c8=c0|c9=0.9*c0 "
       "-filter:a:1 pan=2.1|c0=c0|c1=c0 -filter:a:2 pan=quad|c0=c0 -ar:a:3 6000 -f matroska @in.mkv");
  for (const char* codec : {"aac", "opus", "flac"}) {
    SCOPED_TRACE(codec);
    const std::string output = convert(folder_ / "in.mkv", "out.mkv", {.writer = {.audio_codec = codec}});
    const auto track = [&](const char* channels) { return std::string(codec) + "," + channels; };
    EXPECT_EQ(probe(output, "stream=codec_name,channels", "a"),
              (Lines{track("8"), track("3"), track(codec == std::string("flac") ? "4" : "5"), track("1")}));
    expect_sync(play(output), 1, 0.01);
  }
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "use aac, opus, flac or copy",
                     [&] { played("in.mkv", "out.mkv", {.writer = {.audio_codec = "mp9"}}); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "cannot hold aac audio",
                     [&] { played("in.mkv", "out.webm", {.writer = {.audio_codec = "aac"}}); }));
}

/// A film with all that a file can have.
class Film : public Tracks {
 protected:
  void SetUp() override {
    write_file(folder_ / "text.srt",
               "1\n00:00:00,100 --> 00:00:00,300\nEarly\n\n2\n00:00:00,400 --> 00:00:01,200\nÇa va\n\n"
               "3\n00:00:01,000 --> 00:00:01,800\nOui\n");
    write_file(folder_ / "meta.txt",
               ";FFMETADATA1\ntitle=Été\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=4\ntitle=One\n[CHAPTER]\n"
               "TIMEBASE=1/10\nSTART=4\nEND=12\ntitle=Deux "
               "☀\n[CHAPTER]\nTIMEBASE=1/10\nSTART=12\nEND=20\ntitle=3\n");
    write_file(folder_ / "font.ttf", "glyphs");
    make(
        marked_inputs() +
        "-i @text.srt -i @meta.txt -map 0 -frames:v 1 @cover.png -map 0 -map 1 -map 1 -map 2 -map_metadata 3 "
        "-c:a pcm_s16le -metadata:s:a:0 language=ger -metadata:s:a:1 language=fr -metadata:s:a:1 title=Voix "
        "-disposition:a:0 0 -disposition:a:1 default -metadata:s:s language=fre -disposition:s forced "
        "-c:s srt -disposition:v default -metadata SHOT=Take_7 -metadata:s:v timecode=01:00:00:20 -attach "
        "@font.ttf "
        "-metadata:s:t mimetype=application/x-truetype-font @in.mkv");
  }

  static std::string subtitles_of(const std::string& path) {
    std::string text = ffmpeg({"-copyts", "-i", path, "-map", "0:s", "-c:s", "text", "-f", "srt", "-"});
    std::erase(text, '\r');
    return text;
  }

  static std::string described(const std::string& path) {
    std::string text;
    for (const std::string& line :
         probe(path,
               "stream=codec_name:stream_tags=language,timecode,filename:stream_disposition=default,forced:"
               "chapter=start_time,end_time:chapter_tags:format_tags=title,shot")) {
      text += line + " ";
    }
    return text;
  }
};

TEST_F(Film, KeepsItsTracksChaptersAndTags) {
  const std::string source = folder_ / "in.mkv";
  EXPECT_EQ(described(convert(source, "out.mkv")), described(source));
  EXPECT_EQ(subtitles_of(folder_ / "out.mkv"), subtitles_of(source));
  EXPECT_EQ(Demuxer(folder_ / "out.mkv").tracks().back().extradata.size(), 6U);

  const Lines shared{"0.000000,0.400000,One",
                     "0.400000,1.200000,Deux ☀",
                     "1.200000,2.000000,3",
                     "Été",
                     "Take_7",
                     "01:00:00:20",
                     "aac,0,0,deu aac,1,0,fra",
                     ",0,1,fra"};
  const std::string in_mp4 = described(convert(source, "out.mp4"));
  for (const std::string& part : shared) EXPECT_NE(in_mp4.find(part), std::string::npos) << in_mp4;
  EXPECT_TRUE(log_.has("attachment track 4 (ttf, font.ttf) is left out"));
  EXPECT_EQ(subtitles_of(folder_ / "out.mp4"),
            "1\n00:00:00,100 --> 00:00:00,300\nEarly\n\n2\n00:00:00,400 --> 00:00:01,000\nÇa va\n\n"
            "3\n00:00:01,000 --> 00:00:01,200\nÇa va\nOui\n\n4\n00:00:01,200 --> 00:00:01,800\nOui\n\n");
  const LogCapture second_log;
  const std::string back = described(convert(folder_ / "out.mp4", "back.mkv"));
  for (const std::string& part : shared) EXPECT_NE(back.find(part), std::string::npos) << back;
  EXPECT_FALSE(second_log.has("left out"));

  convert(source, "out.ts");
  EXPECT_TRUE(second_log.has("out.ts: the chapters are left out"));
  EXPECT_TRUE(second_log.has("out.ts: subtitle track 3 (subrip, fre) is left out"));
}

TEST_F(Film, ItsCoverGoesFromMp4ToMatroskaAndBack) {
  make("-i @in.mkv -i @cover.png -map 0:v -map 1 -c copy -disposition:v:1 attached_pic @in.mp4");
  convert(convert(folder_ / "in.mp4", "out.mkv", {.start_seconds = 1}), "back.mp4");
  EXPECT_EQ(ffmpeg({"-i", folder_ / "back.mp4", "-map", "0:v:1", "-c", "copy", "-f", "rawvideo", "-"}),
            read_file(folder_ / "cover.png"));
}

TEST_F(Film, TheProgramCutsItAndChoosesItsTracks) {
  const auto cuvio = [&](const std::string& options) {
    Arguments command = split("transcode --device cpu --preset p1 -y " + options, ' ');
    command.insert(command.begin(), built_program("cuvio"));
    command.insert(command.end(), {folder_ / "in.mkv", folder_ / "out.mkv"});
    return run(command);
  };
  const std::string output = folder_ / "out.mkv";
  ASSERT_EQ(cuvio("--start 0:00.6 --duration 800ms --audio FRA --no-attachments").status, 0);
  EXPECT_EQ(described(output),
            "h264,1,0,01:00:01:10 pcm_s16le,1,0,fr subrip,0,1,fre "
            "0.000000,0.600000,Deux ☀ 0.600000,0.800000,3 Été,Take_7 ");
  EXPECT_EQ(subtitles_of(output),
            "1\n00:00:00,000 --> 00:00:00,600\nÇa va\n\n2\n00:00:00,400 --> 00:00:00,800\nOui\n\n");

  ASSERT_EQ(cuvio("--fps 29.97 --audio de,2 --no-subtitles --no-chapters --audio-bitrate 48k").status, 0);
  EXPECT_EQ(probe(output, "stream=codec_name,avg_frame_rate:chapter=id"),
            (Lines{"h264,30000/1001", "aac,0/0", "aac,0/0", "ttf,0/0"}));

  const Outcome unknown = cuvio("--audio jpn");
  EXPECT_NE(unknown.err.find("no audio track 'jpn'; it has 1 (ger), 2 (fr)"), std::string::npos)
      << unknown.err;
  for (const char* wrong : {"--audio 1,7", "--audio english", "--start 2 --end 1", "--fps 0"}) {
    EXPECT_EQ(cuvio(wrong).status, 2) << wrong;
  }
}

}  // namespace
}  // namespace cuvio::test
