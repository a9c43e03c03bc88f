#include <gtest/gtest.h>

#include <filesystem>

#include "support/clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

class Program : public OnEachContext {
 protected:
  Outcome cuvio(Arguments arguments, const std::string& input = "/dev/null") const {
    arguments.insert(arguments.begin(), built_program("cuvio"));
    arguments.insert(arguments.end(), {"--device", context().is_gpu() ? "0" : "cpu"});
    return run(arguments, {}, input);
  }

  std::string clip(const std::string& name = "in.mkv") const {
    ffmpeg({"-f", "lavfi", "-i", "testsrc2=192x160:d=3", "-f", "lavfi", "-i", "sine=d=3", "-g", "25", "-c:v",
            "libx264", "-preset", "superfast", "-c:a", "aac", folder / name});
    return folder / name;
  }

  /// The first word of each line of `decode --md5` with these options.
  std::string numbers(const std::string& path, Arguments options) const {
    options.insert(options.begin(), {"decode", path, "--md5"});
    std::string words;
    for (const std::string& line : split(cuvio(options).out, '\n')) words += split(line, ' ').at(0) + " ";
    return words;
  }

  ScratchFolder folder;
};
CUVIO_ON_EACH_CONTEXT(Program);

/// What does not depend on the device.
using Usage = Program;
INSTANTIATE_TEST_SUITE_P(Cpu, Usage, testing::Values(Place::cpu));

void expect_one_line(const Outcome& outcome, int status, const std::string& words) {
  EXPECT_EQ(outcome.status, status) << outcome.err;
  EXPECT_EQ(split(outcome.err, '\n').size(), 1U) << outcome.err;
  EXPECT_TRUE(has(outcome.err, words)) << outcome.err;
}

TEST_P(Usage, TheClosingLineTellsOfDamageAndStrictFailsInstead) {
  const std::string path = clip();
  std::string bytes = read_file(path);
  bytes.replace(bytes.size() / 2, 3000, 3000, '\0');
  write_file(path, bytes.substr(0, bytes.size() * 9 / 10));
  for (Arguments arguments : {Arguments{"decode", path}, Arguments{"transcode", path, folder / "out.mkv"}}) {
    const Outcome outcome = cuvio(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(has(split(outcome.err, '\n').back(), " lost, 1 hole, the input is cut off; ")) << outcome.err;
    std::filesystem::remove(folder / "out.mkv");
    arguments.emplace_back("--strict");
    expect_one_line(cuvio(arguments), 1, "in.mkv: it is damaged");
    EXPECT_FALSE(std::filesystem::exists(folder / "out.mkv"));
  }
}

TEST_P(Usage, VerboseShowsNoDecoderErrorForASoundFile) {
  encode_pattern(folder / "in.mp4", "192x160", 75, "-c:v libx264 -x264-params open-gop=1:keyint=20");
  const Outcome outcome = cuvio({"transcode", "-v", folder / "in.mp4", folder / "out.mp4", "--start", "1.5"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_FALSE(has(outcome.err, "[h264 @")) << outcome.err;
}

TEST_P(Usage, AContactSheetTakesANeighbourForALostFrame) {
  encode_pattern(folder / "in.mp4", "192x160", 50, "-c:v mjpeg -pix_fmt yuvj420p -movflags faststart");
  std::string bytes = read_file(folder / "in.mp4");
  bytes.replace(bytes.size() / 2, bytes.size() / 5, bytes.size() / 5, '\0');
  write_file(folder / "in.mp4", bytes);
  const Arguments command{"thumbnails", folder / "in.mp4", folder / "sheet.png", "--grid", "5x2"};
  const Outcome outcome = cuvio(command);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  const std::string tiles = ffmpeg(
      {"-i", folder / "sheet.png", "-vf", "scale=5:2:flags=area", "-pix_fmt", "gray", "-f", "rawvideo", "-"});
  ASSERT_EQ(tiles.size(), 10U);
  for (const char brightness : tiles) EXPECT_GT(static_cast<std::uint8_t>(brightness), 80);
}

TEST_P(Program, TranscodesWithItsAudioAndNamesWhatDidTheWork) {
  const Outcome outcome =
      cuvio({"transcode", clip(), folder / "out.mp4", "--size", "96x80", "--encoder", "libx264"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(has(outcome.err, "75 frames in ")) << outcome.err;
  EXPECT_TRUE(has(outcome.err, context().is_gpu() ? "decoder nvdec on " : "decoder h264 in software"))
      << outcome.err;
  EXPECT_TRUE(has(outcome.err, "encoder libx264")) << outcome.err;
  EXPECT_EQ(
      ffprobe({"-show_entries", "stream=codec_name,width,height", "-of", "csv=p=0", folder / "out.mp4"}),
      "h264,96,80\naac\n");
}

TEST_P(Program, HashesAreFfmpegsFromAFileOrAPipe) {
  const std::string path = clip();
  const std::vector<std::string> lines = split(cuvio({"decode", path, "--md5"}).out, '\n');
  const std::string last = split(ffmpeg({"-i", path, "-an", "-f", "framemd5", "-"}), '\n').back();
  ASSERT_EQ(lines.size(), 75U);
  const std::vector<std::string> words = split(lines.back(), ' ');
  EXPECT_EQ(words, (Arguments{"74", words.at(1), "192x160", last.substr(last.size() - 32)}));
  EXPECT_NEAR(std::stod(words.at(1)) - std::stod(split(lines[0], ' ').at(1)), 2.96, 1e-9);
  EXPECT_EQ(split(cuvio({"decode", "-", "--md5"}, path).out, '\n'), lines);
  EXPECT_EQ(split(cuvio({"decode", path, "--md5", "--frames", "0,17,5,5"}).out, '\n'),
            (Arguments{lines[0], lines[17], lines[5], lines[5]}));
}

TEST_P(Program, OneBadFileAmongManyFailsAlone) {
  const std::string path = clip();
  write_file(folder / "bad.mp4", "no video");
  const Outcome outcome = cuvio({"decode", path, folder / "bad.mp4", path, "--md5", "--frames", "74"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(split(outcome.out, '\n').size(), 2U);
  EXPECT_TRUE(outcome.out.ends_with(" " + path + "\n"));
  EXPECT_TRUE(has(outcome.err, "bad.mp4: it is not a video") && has(outcome.err, "; 1 failed"))
      << outcome.err;
}

TEST_P(Program, AContactSheetShowsEvenlySpacedFrames) {
  // Frame n is grey at 16 + 2n, so its tile tells its number.
  ffmpeg({"-f", "lavfi", "-i", "color=s=96x80:d=4,geq=16+2*N:128:128", "-preset", "ultrafast", "-qp", "4",
          folder / "ramp.mp4"});
  ASSERT_EQ(cuvio({"thumbnails", folder / "ramp.mp4", folder / "sheet.png", "--grid", "2x2", "--size", "48x"})
                .status,
            0);
  const std::string gray = ffmpeg({"-i", folder / "sheet.png", "-pix_fmt", "gray", "-f", "rawvideo", "-"});
  ASSERT_EQ(gray.size(), 108U * 92);
  const int frames[] = {12, 37, 62, 87};
  for (int tile = 0; tile < 4; ++tile) {
    const auto value = static_cast<unsigned char>(gray[(24 + 44 * (tile / 2)) * 108 + 28 + 52 * (tile % 2)]);
    EXPECT_NEAR(value, 2 * frames[tile] * 255 / 219.0, 1.6) << tile;
  }
  expect_one_line(cuvio({"thumbnails", folder / "ramp.mp4", folder / "sheet.png"}), 1, "sheet.png");
  EXPECT_EQ(cuvio({"thumbnails", folder / "ramp.mp4", folder / "sheet.jpg"}).status, 0);
}

TEST_P(Usage, TimesAndRatesPickFrames) {
  const std::string path = clip("late_start.ts");
  EXPECT_EQ(numbers(path, {"--start", "0:01", "--end", "1.12"}), "25 26 27 ");
  EXPECT_EQ(numbers(path, {"--fps", "1", "--start", "200ms"}), "5 30 55 ");
  EXPECT_EQ(numbers(path, {"--key-frames"}), "0 25 50 ");
  EXPECT_EQ(numbers(path, {"--frames", "73-,1-2"}), "73 74 1 2 ");
  expect_one_line(cuvio({"decode", path, "--frames", "75"}), 1, "late_start.ts: there is no frame 75");
  expect_one_line(cuvio({"decode", path, "--start", "9"}), 1, "the video lasts 3.000 s");
}

TEST_P(Usage, ABadInputOrOutputGetsOneLineAndChangesNothing) {
  const std::string path = clip();
  const std::string original = read_file(path);
  write_file(folder / "empty.mp4", "");
  write_file(folder / "old.mp4", "earlier");
  std::filesystem::create_symlink(path, folder / "link.mkv");
  // With no device named, as people run it.
  const auto transcode = [&](const std::string& in, const std::string& out,
                             const std::string& option = "--quality=30") {
    return run({built_program("cuvio"), "transcode", in, out, option});
  };
  expect_one_line(transcode(folder / "no\nfile.mp4", folder / "out.mp4"), 1,
                  "no\\x0afile.mp4: cannot open it: No such file");
  expect_one_line(transcode(folder / "empty.mp4", folder / "out.mp4"), 1, "empty.mp4: it is empty");
  expect_one_line(transcode(path, folder / "nowhere/out.mp4"), 1, "nowhere/out.mp4");
  expect_one_line(transcode(path, folder / "old.mp4"), 1, "-y");
  expect_one_line(transcode(path, folder / "link.mkv", "-y"), 1, "input");
  expect_one_line(run({built_program("cuvio"), "decode", folder / "empty.mp4"}), 1, "empty.mp4: it is empty");
  EXPECT_FALSE(std::filesystem::exists(folder / "out.mp4"));
  EXPECT_EQ(read_file(folder / "old.mp4"), "earlier");
  EXPECT_EQ(read_file(path), original);
  EXPECT_EQ(transcode(path, folder / "old.mp4", "-y").status, 0);
  EXPECT_GT(read_file(folder / "old.mp4").size(), 1000U);
}

TEST_P(Usage, WrongUsageIsStatusTwoWithAnExample) {
  expect_one_line(cuvio({"transcode", "a", "b", "--size", "big"}), 2,
                  "--size: 'big' is not a size such as 1280x720");
  expect_one_line(cuvio({"transcode", "a", "b", "--bitrate", "5"}), 2, "such as 5M");
  expect_one_line(cuvio({"transcode", "a", "b", "--codec", "h263"}), 2, "hevc");
  expect_one_line(cuvio({"transcode", "a"}), 2, "OUT is required");
  expect_one_line(cuvio({"decode", "a", "--frames", "1", "--fps", "2"}), 2, "does not go with");
  EXPECT_EQ(run({built_program("cuvio")}).status, 2);
}

TEST_P(Usage, InfoDescribesAFileAsTextAndAsJson) {
  const std::string path = clip("say \"hi\".mkv");
  const std::string text = run({built_program("cuvio"), "info", path}).out;
  EXPECT_TRUE(has(text, "track 0: video, h264, 192x160, yuv420p decoded as nv12, 25/1 fps")) << text;
  EXPECT_TRUE(has(text, "track 1: audio, aac, 44100 Hz, 1 channel")) << text;
  const std::string json = run({built_program("cuvio"), "info", path, "--json"}).out;
  EXPECT_TRUE(has(json, R"(say \"hi\".mkv",)")) << json;
  EXPECT_TRUE(has(json, R"("sample_rate": 44100)")) << json;
}

TEST_P(Usage, AProgressBarShowsOnATerminalOnly) {
  // The input stalls halfway, so that the bar is due however fast the machine is.
  const std::string path = clip();
  const std::string command = "(head -c 60000 " + path + "; sleep 1; tail -c +60001 " + path + ") | " +
                              built_program("cuvio") + " transcode - " + folder / "out.mp4" +
                              " -y --device cpu";
  const std::string shown = run({"script", "-qec", command, "/dev/null"}).out;
  EXPECT_TRUE(has(shown, "[#") && has(shown, " frames, ") && has(shown, " fps, ") && has(shown, " left"))
      << shown;
  EXPECT_FALSE(has(run({"sh", "-c", command}).err, "\r"));
}

TEST(Info, SaysWhyThereAreNoEngines) {
  const std::string doubles = built_program("../doubles/");
  const auto info = [&](const Arguments& environment) {
    return run({built_program("cuvio"), "info"}, environment).out;
  };
  const std::string all = "LD_LIBRARY_PATH=" + doubles + "cuda:" + doubles + "nvcuvid:" + doubles + "nvenc";
  EXPECT_TRUE(has(info({all}), "NVDEC: 7 engines\n    h264 ")) << info({all});
  EXPECT_TRUE(has(info({all, "CUDA_DOUBLE_DEVICES=0"}), "No GPU: the NVIDIA driver sees no GPU"));
  EXPECT_TRUE(has(info({all, "CUDA_DOUBLE_DRIVER_VERSION=11040"}),
                  "the NVIDIA driver is too old: it supports CUDA 11.4"));
  if (Context::automatic().is_gpu()) return;  // The real libraries would be found.
  EXPECT_TRUE(
      has(info({"LD_LIBRARY_PATH=" + doubles + "cuda"}), "add `video` to NVIDIA_DRIVER_CAPABILITIES"));
  EXPECT_TRUE(has(info({}), "No GPU: "));
}

}  // namespace
}  // namespace cuvio::test
