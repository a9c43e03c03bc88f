#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iomanip>
#include <sstream>

#include "cuvio/muxer.hpp"
#include "cuvio/transcode.hpp"
#include "encode/clips.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

/// Seven seconds at 10 fps with a change of scene at 0.7 s, two audio tracks and subtitles.
const std::string& source() {
  static const ScratchFolder folder;
  static const std::string path = [] {
    write_file(folder / "in.srt", "1\n00:00:01,000 --> 00:00:02,500\nÇa va?\n");
    Arguments arguments = split(
        "-f lavfi -i testsrc2=320x180:10:7,negate=enable='gte(t,0.7)' -f lavfi -i sine=d=7:r=16000 -i", ' ');
    arguments.push_back(folder / "in.srt");
    for (const std::string& word :
         split("-map 0 -map 1 -map 1 -map 2 -c:a:0 aac -c:a:1 flac -preset ultrafast "
               "-metadata:s:a:0 language=eng -metadata:s:s language=fra -metadata:s:a:1",
               ' ')) {
      arguments.push_back(word);
    }
    arguments.insert(arguments.end(), {"title=\"Mix\",URI=\"x\"\n#2", folder / "in.mkv"});
    ffmpeg(arguments);
    return folder / "in.mkv";
  }();
  return path;
}

/// The times of the video's packets, or of its key frames alone, in ascending order and in milliseconds.
std::vector<long> times_of(const std::string& path, bool key_frames_only) {
  std::vector<long> times;
  for (const std::string& line : probe(path, "packet=pts_time,flags", "v:0")) {
    if (!key_frames_only || line.find('K') != std::string::npos)
      times.push_back(std::lround(std::stod(line) * 1000));
  }
  std::ranges::sort(times);
  return times;
}

std::vector<long> from_first(std::vector<long> times) {
  const long first = times.at(0);
  for (long& time : times) time -= first;
  return times;
}

Lines lines_with(const std::string& path, const std::string& start) {
  Lines lines = split(read_file(path), '\n');
  std::erase_if(lines, [&](const std::string& line) { return !line.starts_with(start); });
  return lines;
}

std::string attribute(const std::string& line, const std::string& name) {
  const std::size_t at = std::min(line.find(':' + name + '='), line.find(',' + name + '='));
  if (at == std::string::npos) return "";
  const std::size_t value = at + name.size() + 2;
  if (line[value] == '"') return line.substr(value + 1, line.find('"', value + 1) - value - 1);
  return line.substr(value, line.find(',', value) - value);
}

class Renditions : public OnEachContext {
 protected:
  TranscodeOptions options() const {
    return {.reader = {.context = context()},
            .writer = {.compression = {.preset = "p2"}},
            .renditions = {{.height = 180}, {.height = 100}, {.width = 96, .height = 54}}};
  }

  ScratchFolder folder_;
};

TEST_P(Renditions, AreFilesWithTheSameFramesAndKeyFramesAndAllTracks) {
  TranscodeOptions chosen = options();
  chosen.renditions[1].path = folder_ / "middle.mp4";
  int calls = 0;
  chosen.on_frame = [&](Frame& frame) { calls += frame.height() == 180 ? 1 : 0; };
  const TranscodeResult result = transcode(source(), folder_ / "a%d.mkv", chosen);
  EXPECT_EQ(result.input.frames, 70);
  EXPECT_EQ(calls, 70);
  ASSERT_EQ(files_in(folder_.path()), (Lines{"a%d_180p.mkv", "a%d_96x54.mkv", "middle.mp4"}));

  const Lines sizes{"320,180", "178,100", "96,54"};
  ASSERT_EQ(result.outputs.size(), sizes.size());
  for (std::size_t rung = 0; rung < sizes.size(); ++rung) {
    const std::string& path = result.outputs[rung].name;
    SCOPED_TRACE(path);
    EXPECT_EQ(result.outputs[rung].frames, 70);
    EXPECT_EQ(probe(path, "stream=width,height", "v").at(0), sizes[rung]);
    EXPECT_EQ(probe(path, "stream=codec_type"), (Lines{"video", "audio", "audio", "subtitle"}));
    EXPECT_EQ(from_first(times_of(path, true)), (std::vector<long>{0, 2000, 4000, 6000}));
    const std::string decibels = ffmpeg(
        {"-i", path, "-i", source(), "-lavfi",
         "[1:v][0:v]scale2ref[b][a];[a]settb=1,setpts=N[c];[b]settb=1,setpts=N[d];[c][d]psnr=stats_file=-",
         "-an", "-f", "null", "-"});
    const Lines frames = split(decibels, '\n');
    EXPECT_GE(frames.size(), 70U);
    for (const std::string& line : frames) {
      if (line.empty()) continue;
      EXPECT_GT(std::stod(line.substr(line.find("psnr_y:") + 7)), 26) << line;
    }
  }
}

TEST_P(Renditions, AreTheVariantsOfAMasterPlaylist) {
  TranscodeOptions chosen = options();
  chosen.writer.segment_seconds = 3;
  const std::string master = folder_ / "é 100%#.M3U8";
  transcode(source(), master, chosen);
  const std::string media = folder_ / "é 100%#.hls/";
  ASSERT_EQ(files_in(folder_.path()), (Lines{"é 100%#.M3U8", "é 100%#.hls"}));
  const std::string uri = "%C3%A9%20100%25%23.hls/";
  EXPECT_EQ(lines_with(master, "%"), (Lines{uri + "video0.m3u8", uri + "video1.m3u8", uri + "video2.m3u8"}));

  const Lines others = lines_with(master, "#EXT-X-MEDIA:");
  ASSERT_EQ(others.size(), 3U);
  EXPECT_EQ(attribute(others[0], "LANGUAGE"), "en");
  EXPECT_EQ(attribute(others[0], "DEFAULT"), "YES");
  EXPECT_EQ(attribute(others[1], "NAME"), "'Mix',URI='x' #2");
  EXPECT_EQ(attribute(others[2], "URI"), uri + "subtitles0.m3u8");
  EXPECT_EQ(lines_with(media + "subtitles0.vtt", "Ç"), Lines{"Ça va?"});
  const double cue = std::stod(probe(media + "subtitles0.vtt", "packet=pts_time").at(0));

  // FFmpeg's own reader cannot open those names from a disk.
  const std::string plain = folder_ / "plain/";
  fs::rename(media, plain);
  const Lines variants = lines_with(master, "#EXT-X-STREAM-INF:");
  ASSERT_EQ(variants.size(), 3U);
  EXPECT_EQ(attribute(variants[2], "RESOLUTION"), "96x54");
  for (std::size_t rung = 0; rung < variants.size(); ++rung) {
    const std::string stem = plain + "video" + std::to_string(rung);
    SCOPED_TRACE(stem);
    EXPECT_EQ(lines_with(stem + ".m3u8", "#EXTINF").size(), 3U);
    EXPECT_EQ(from_first(times_of(stem + ".m3u8", false)), from_first(times_of(source(), false)));
    EXPECT_EQ(from_first(times_of(stem + ".m3u8", true)), (std::vector<long>{0, 1500, 3000, 4500, 6000}));

    std::ostringstream codecs;
    codecs << "avc1.6400" << std::hex << std::setw(2) << std::setfill('0')
           << std::stoi(probe(stem + ".m3u8", "stream=level").at(0)) << ",mp4a.40.2";
    EXPECT_EQ(attribute(variants[rung], "CODECS"), codecs.str());
    const auto bits = 8 * (fs::file_size(stem + "_00001.m4s") + fs::file_size(plain + "audio1_00001.m4s"));
    EXPECT_GE(std::stoul(attribute(variants[rung], "BANDWIDTH")), bits / 3 * 95 / 100);
    EXPECT_LE(std::stoul(attribute(variants[rung], "BANDWIDTH")), bits / 3 * 2);
  }

  const double source_cue = std::stod(probe(source(), "packet=pts_time", "s").at(0));
  EXPECT_NEAR(cue * 1000 - static_cast<double>(times_of(plain + "video0.m3u8", true).at(0)),
              source_cue * 1000 - static_cast<double>(times_of(source(), true).at(0)), 2);

  // A player starts at any segment.
  write_file(folder_ / "second.mp4",
             read_file(plain + "video1_init.mp4") + read_file(plain + "video1_00001.m4s"));
  EXPECT_EQ(probe(folder_ / "second.mp4", "frame=width").size(), 30U);
}

TEST_P(Renditions, LeaveAnEarlierOutputAsItWasUntilTheyAreWhole) {
  TranscodeOptions chosen = options();
  chosen.writer.segment_seconds = 1;
  const std::string master = folder_ / "out.m3u8";
  transcode(source(), master, chosen);
  const std::string earlier = read_file(master);
  const Lines earlier_files = files_in(folder_ / "out.hls");
  EXPECT_TRUE(
      throws(ErrorCode::already_exists, "exists already", [&] { transcode(source(), master, chosen); }));

  chosen.writer.overwrite = true;
  chosen.renditions.resize(1);
  chosen.on_progress = [](const TranscodeProgress& progress) {
    if (progress.frames == 65) throw Error(ErrorCode::cuda, "the application's own");
  };
  EXPECT_TRUE(throws(ErrorCode::cuda, "own", [&] { transcode(source(), master, chosen); }));
  EXPECT_TRUE(throws(ErrorCode::io, "a part of this output",
                     [&] { transcode(folder_ / "out.hls/video0.m3u8", master, chosen); }));
  write_file(folder_ / "out.hls/notes.txt", "mine");
  EXPECT_TRUE(throws(ErrorCode::io, "holds notes.txt", [&] { transcode(source(), master, chosen); }));
  fs::remove(folder_ / "out.hls/notes.txt");
  EXPECT_EQ(files_in(folder_.path()), (Lines{"out.hls", "out.m3u8"}));
  EXPECT_EQ(files_in(folder_ / "out.hls"), earlier_files);
  EXPECT_EQ(read_file(master), earlier);

  std::stop_source stop;
  chosen.stop = stop.get_token();
  chosen.on_progress = [&](const TranscodeProgress& progress) {
    if (progress.frames == 25) stop.request_stop();
  };
  const TranscodeResult result = transcode(source(), master, chosen);
  EXPECT_TRUE(result.stopped);
  EXPECT_EQ(files_in(folder_.path()), (Lines{"out.hls", "out.m3u8"}));
  EXPECT_FALSE(fs::exists(folder_ / "out.hls/video1.m3u8"));
  EXPECT_EQ(std::ssize(times_of(master, false)), result.outputs[0].frames);
}

CUVIO_ON_EACH_CONTEXT(Renditions);

TEST(Hls, KeepsVariableRatesAndTheAudiosPlace) {
  const ScratchFolder folder;
  Arguments arguments = split(
      "-f lavfi -i testsrc2=192x128:25:3,select='lt(mod(n,11),6)' -itsoffset 0.5 -f lavfi "
      "-i sine=d=2:r=48000 -fps_mode vfr -preset ultrafast -c:a aac",
      ' ');
  arguments.push_back(folder / "in.mkv");
  ffmpeg(arguments);
  transcode(folder / "in.mkv", folder / "out.m3u8",
            {.reader = {.context = Context::cpu()},
             .writer = {.compression = {.preset = "p3"}, .segment_seconds = 0.5}});
  const std::vector<long> times = times_of(folder / "out.m3u8", false);
  EXPECT_EQ(times.at(0), 10000);
  EXPECT_EQ(from_first(times), times_of(folder / "in.mkv", false));
  // Silence leads up to the first packet, so the last one shows the place.
  const auto audio_end = [](const std::string& path) {
    return std::stod(probe(path, "packet=pts_time", "a").back());
  };
  EXPECT_NEAR(audio_end(folder / "out.m3u8"), audio_end(folder / "in.mkv") + 10, 0.002);

  double seconds = 0;
  for (const std::string& line : lines_with(folder / "out.hls/video0.m3u8", "#EXTINF:"))
    seconds += std::stod(line.substr(8));
  EXPECT_NEAR(seconds, static_cast<double>(times_of(folder / "in.mkv", false).back()) / 1000 + 0.04, 0.002);
}

TEST(Hls, NamesEachCodecWithItsProfileAndLevel) {
  const auto codecs = [](Codec codec, PixelFormat format) {
    const ScratchFolder folder;
    VideoWriter writer(folder / "out.m3u8",
                       {.codec = codec, .compression = {.preset = "p1"}, .format = format});
    for (const Frame& frame : patterns(Context::cpu(), small_video, 2)) writer.write(frame);
    writer.finish();
    EXPECT_EQ(times_of(folder / "out.m3u8", false), (std::vector<long>{10000, 10040}));
    return attribute(lines_with(folder / "out.m3u8", "#EXT-X-STREAM-INF:").at(0), "CODECS");
  };
  EXPECT_EQ(codecs(Codec::hevc, formats::nv12), "hvc1.1.6.L60.90");
  EXPECT_EQ(codecs(Codec::hevc, formats::p010), "hvc1.2.4.L60.90");
  EXPECT_EQ(codecs(Codec::av1, formats::p010), "av01.0.00M.10");
}

TEST(Hls, LeavesNoFolderWhenTheProgramIsTerminated) {
  const ScratchFolder folder;
  const Outcome outcome = run({"bash", "-c", R"sh(
    cd "$2"; mkfifo in; exec 3<>in
    "$0" transcode in out.m3u8 --device cpu --low-latency --tune low-latency --segment 1 & program=$!
    head -c -1000 "$1" >&3
    until compgen -G '.*.cuvio-part/video0_00000.m4s'; do kill -0 $program || exit; sleep 0.02; done
    kill $program; wait $program)sh",
                               built_program("cuvio"), source(), folder.path()});
  EXPECT_EQ(outcome.status, 143) << outcome.err;
  EXPECT_EQ(files_in(folder.path()), Lines{"in"});
}

TEST(RenditionErrors, SayWhatIsWrongAndLeaveNothing) {
  const ScratchFolder folder;
  const auto refused = [&](const std::string& words, const std::string& output, TranscodeOptions options) {
    options.reader.context = Context::cpu();
    EXPECT_TRUE(throws(ErrorCode::invalid_argument, words, [&] { transcode(source(), output, options); }));
  };
  refused("cannot share a pipe", "/dev/null", {.renditions = {{.height = 90}}});
  refused("HLS is several files", "-", {.writer = {.container = "HLS"}});
  refused("a segment must last", folder / "a.m3u8", {.writer = {.segment_seconds = 0}});
  refused("two renditions have this file", folder / "a.mp4",
          {.renditions = {{.height = 90}, {.path = folder / "./a_90p.mp4"}}});
  EXPECT_TRUE(throws(ErrorCode::unsupported, "cannot hold vp9",
                     [&] { VideoWriter(folder / "a.m3u8", {.codec = Codec::vp9}); }));
  EXPECT_EQ(files_in(folder.path()), Lines{});
}

TEST(RenditionFlags, GiveEachSizeItsRateAndAllTheGop) {
  const ScratchFolder folder;
  const Arguments command{
      built_program("cuvio"), "transcode", source(), folder / "OUT.MP4", "--device", "cpu", "--preset", "p2"};
  const auto with = [&](const Arguments& flags) {
    Arguments all = command;
    all.insert(all.end(), flags.begin(), flags.end());
    return run(all);
  };
  const Outcome outcome = with({"--renditions", "180P@400k, 180p@100K", "--gop", "30"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_NE(outcome.err.find("OUT_180p_2.MP4"), std::string::npos) << outcome.err;
  for (const auto& [name, bitrate] : {std::pair("OUT_180p.MP4", 400e3), std::pair("OUT_180p_2.MP4", 100e3)}) {
    EXPECT_NEAR(std::stod(probe(folder / name, "stream=bit_rate", "v").at(0)), bitrate, bitrate / 4);
    EXPECT_EQ(from_first(times_of(folder / name, true)), (std::vector<long>{0, 3000, 6000}));
  }
  EXPECT_EQ(with({"--renditions", "90p,60p", "--bitrate", "1M"}).status, 2);
  EXPECT_EQ(with({"--renditions", "90p@fast"}).status, 2);
}

}  // namespace
}  // namespace cuvio::test
