#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cuvio/build_info.hpp"
#include "encode/clips.hpp"
#include "ffmpeg/av.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

Outcome cuvio_with(const std::string& words, const Arguments& environment = {}) {
  Arguments command = split(words, ' ');
  command.insert(command.begin(), built_program("cuvio"));
  return run(command, environment);
}

std::string on_doubles() {
  const std::string folder = built_program("../doubles/");
  return "LD_LIBRARY_PATH=" + folder + "cuda:" + folder + "nvcuvid:" + folder + "nvenc";
}

testing::AssertionResult says(const std::string& text, const std::string& words) {
  return text.find(words) != std::string::npos ? testing::AssertionSuccess()
                                               : testing::AssertionFailure() << text;
}

const std::string short_selftest = "selftest --size 192x144 --frames 6";

TEST(Selftest, WithoutAGpuTriesTheSoftwareCodecsAndSaysSo) {
  const Outcome outcome = cuvio_with(short_selftest + " --device cpu");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_TRUE(says(outcome.out, "NVENC is not tested"));
  EXPECT_TRUE(says(outcome.out, "hevc  nv12     libx265"));
}

TEST(Selftest, TriesEveryFormatOfTheCardAndFailsWithIt) {
  const Outcome outcome = cuvio_with(short_selftest, {on_doubles()});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  for (const char* line : {"h264  nv12     nvenc", "h264  yuv444p  nvenc", "hevc  p010     nvenc"}) {
    EXPECT_TRUE(says(outcome.out, line));
  }
  const Outcome broken = cuvio_with(short_selftest, {on_doubles(), "NVENC_DOUBLE_FAIL=nvEncLockBitstream"});
  EXPECT_EQ(broken.status, 1);
  EXPECT_TRUE(says(broken.out, "FAILED: NVENC cannot deliver a packet"));
}

TEST(Selftest, AsJsonHasTheMachineAndEachResult) {
  const auto report = [](const std::string& flags, const Arguments& environment, int status) {
    const Outcome outcome = cuvio_with(short_selftest + " --json" + flags, environment);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  };
  const nlohmann::json good = report("", {on_doubles(), "NVENC_DOUBLE_HEVC=0", "NVENC_DOUBLE_AV1=0"}, 0);
  EXPECT_EQ(good["passed"], true);
  EXPECT_EQ(good["driver_cuda_version"], "13.0");
  EXPECT_TRUE(good.contains("driver_version") && good["gpus"][0]["name"].is_string());
  EXPECT_EQ(good["build"]["ffmpeg"], av_version_info());
  EXPECT_EQ(good["checks"][2]["encoder"], "nvenc");
  EXPECT_GT(good["checks"][2]["worst_psnr"], 32);

  const nlohmann::json bad = report(" --device 0", {on_doubles(), "CUDA_DOUBLE_DEVICES=0"}, 1);
  EXPECT_EQ(bad["passed"], false);
  EXPECT_TRUE(says(bad["checks"][0]["fault"], "sees no GPU"));
}

TEST(Selftest, RunsOnEveryDriverOfTheKernelsMajorVersion) {
  const int major = std::stoi(build_info().at("kernels_cuda"));
  const auto with_driver = [](int version) {
    return cuvio_with(short_selftest + " --device 0",
                      {on_doubles(), "NVENC_DOUBLE_HEVC=0", "NVENC_DOUBLE_AV1=0",
                       fmt::format("CUDA_DOUBLE_DRIVER_VERSION={}", version)});
  };
  EXPECT_EQ(with_driver(major * 1000).status, 0);
  EXPECT_TRUE(says(with_driver(major * 1000 - 920).out,
                   fmt::format("this build needs CUDA {}; install driver", major)));
}

class EncodingFlags : public testing::Test {
 protected:
  EncodingFlags() { ffmpeg({"-f", "lavfi", "-i", "testsrc2=192x128:d=0.2", folder_ / "in.mp4"}); }

  Outcome transcode(const std::string& flags, const Arguments& environment = {}) const {
    return cuvio_with("transcode -y " + folder_ / "in.mp4 " + folder_ / "out.mp4 " + flags, environment);
  }

  void expect_fields(const std::string& flags, const Tags& expected) const {
    const Outcome outcome = transcode(flags, {on_doubles(), "NVENC_DOUBLE_DUMP=" + folder_ / "dump"});
    EXPECT_TRUE(says(outcome.err, "encoder nvenc"));
    const std::string dump = read_file(folder_ / "dump");
    for (const auto& [name, value] : expected) {
      EXPECT_NE(dump.find(fmt::format(".{}={}\n", name, value)), std::string::npos) << flags << ": " << name;
    }
  }

  ScratchFolder folder_;
};

TEST_F(EncodingFlags, ReachNvenc) {
  expect_fields(
      "--codec H265 --preset P6 --quality 30 --max-bitrate 3M --gop 50 --b-frames 1 --lookahead 5 --aq on",
      {{"encodeGUID", "HEVC"},
       {"presetGUID", "P6"},
       {"targetQuality", "30"},
       {"maxBitRate", "3000000"},
       {"gopLength", "50"},
       {"frameIntervalP", "2"},
       {"lookaheadDepth", "5"},
       {"enableAQ", "1"}});
  expect_fields("--tune low-latency --bitrate 800k --cbr --buffer-size 100k", {{"tuningInfo", "2"},
                                                                               {"rateControlMode", "2"},
                                                                               {"averageBitRate", "800000"},
                                                                               {"vbvBufferSize", "100000"}});
  expect_fields("--qp 31", {{"constQP.qpInterP", "31"}});
  expect_fields("--lossless", {{"tuningInfo", "4"}});
}

TEST_F(EncodingFlags, ReachLibavcodecAndTheMuxer) {
  const Outcome outcome =
      transcode("--encoder software --encoder-option profile=baseline --container mkv", {on_doubles()});
  EXPECT_TRUE(says(outcome.err, "encoder libx264"));
  EXPECT_EQ(probe(folder_ / "out.mp4", "stream=profile:format=format_name"),
            (Arguments{"Constrained Baseline", "\"matroska,webm\""}));
}

TEST_F(EncodingFlags, OptionsForLibavcodecChooseItOverNvenc) {
  const Outcome outcome =
      transcode("--encoder-option profile:v=main --encoder-option b:v=77k --fragmented", {on_doubles()});
  EXPECT_TRUE(says(outcome.err, "encoding with libx264: options for libavcodec were given"));
  EXPECT_EQ(probe(folder_ / "out.mp4", "stream=profile"), Arguments{"Main"});
  for (const char* words : {" bitrate=77 ", "moof"})
    EXPECT_NE(read_file(folder_ / "out.mp4").find(words), std::string::npos) << words;
  const Outcome listed = transcode("--encoder-option x264-params=reff=1 --encoder-option x264-params=ref=5");
  EXPECT_TRUE(says(listed.err, "'reff = 1'"));
  EXPECT_NE(read_file(folder_ / "out.mp4").find(" ref=5 "), std::string::npos);
  EXPECT_TRUE(says(transcode("--encoder-option crff=1").err, "libx264 has no option 'crff'"));
  EXPECT_TRUE(says(transcode("--encoder-option video_size=4000x4000").err, "cannot change the size"));
}

TEST_F(EncodingFlags, WrongOnesAreWrongUsage) {
  EXPECT_TRUE(says(cuvio_with("transcode in.mp4 -out.mp4").err, "goes last, after --"));
  for (const char* flags : {"--tune film", "--aq maybe", "--encoder-option crf", "--qp 20 --bitrate 1M",
                            "--preset p9", "--container mp5"}) {
    EXPECT_EQ(transcode(flags).status, 2) << flags;
  }
}

}  // namespace
}  // namespace cuvio::test
