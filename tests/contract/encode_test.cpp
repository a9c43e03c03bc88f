#include <filesystem>

#include "contract/contract.hpp"
#include "cuvio/demuxer.hpp"
#include "cuvio/transcode.hpp"
#include "nvenc/nvenc_double.hpp"
#include "support/files.hpp"

namespace cuvio::contract {
namespace {

namespace nvenc = doubles::nvenc;

const Compression quick{.preset = "p1", .b_frames = 2};

Scenario encode(Backend backend, bool finish = true) {
  return [=] {
    const Context gpu = CALL(Context::primary());
    Encoder encoder = CALL(Encoder({.width = frame_width, .height = frame_height},
                                   {.context = gpu, .backend = backend, .compression = quick}));
    for (unsigned seed = 0; seed < 3; ++seed) CALL(encoder.send(test_frame(gpu, seed)));
    if (!finish) return std::string();
    CALL(encoder.flush());
    int packets = 0;
    while (CALL(encoder.receive())) ++packets;
    return std::to_string(packets);
  };
}

std::string count_packets(const std::string& path) {
  Demuxer demuxer(path);
  int packets = 0;
  while (demuxer.read()) ++packets;
  return std::to_string(packets);
}

Scenario write(Backend backend, bool finish = true) {
  return [=] {
    const test::ScratchFolder folder;
    const Context gpu = CALL(Context::primary());
    VideoWriter writer = CALL(VideoWriter(folder / "out.mp4", {.backend = backend, .compression = quick}));
    for (unsigned seed = 0; seed < 5; ++seed) CALL(writer.write(test_frame(gpu, seed)));
    if (!finish) return std::string();
    CALL(writer.finish());
    return count_packets(folder / "out.mp4");
  };
}

std::string transcode_a_clip() {
  const test::ScratchFolder folder;
  CALL(transcode(clip(12), folder / "out.mp4",
                 {.reader = {.transform = {.width = 192}, .engines = 2},
                  .writer = {.compression = quick},
                  .on_frame = [](Frame&) { expect_callers_stack("the start of on_frame"); }}));
  return count_packets(folder / "out.mp4");
}

TEST_F(Contract, EncoderCapabilities) {
  const auto ask = [] { return std::to_string(CALL(encoder_capabilities(Context::primary())).engines); };
  EXPECT_EQ(run(ask), "1");
  fail_each_call([&] { return ask().substr(0, 0); }, 6);  // A failure is reported as "no engines".
}

TEST_F(Contract, EncoderOnNvenc) {
  EXPECT_EQ(run(encode(Backend::hardware)), "3");
  EXPECT_EQ(nvenc::sessions().at(0).inputs.size(), 3U);
  fail_each_call(encode(Backend::automatic));
}

TEST_F(Contract, EncoderThatIsLeftEarly) { fail_each_call(encode(Backend::hardware, false), 6); }

TEST_F(Contract, EncoderOnACardWithoutNvenc) {
  set_up_card_ = [] { nvenc::configure({.has_encoder = false}); };
  EXPECT_EQ(run(encode(Backend::automatic)), "3");
  fail_each_call(encode(Backend::automatic));
}

TEST_F(Contract, Writer) {
  for (const Backend backend : {Backend::hardware, Backend::software}) {
    EXPECT_EQ(run(write(backend)), "5");
    fail_each_call(write(backend), 4);
    run(write(backend, false));
  }
}

TEST_F(Contract, Transcode) {
  EXPECT_EQ(run(transcode_a_clip), "12");
  EXPECT_EQ(nvenc::sessions().at(0).inputs.size(), 12U);
  fail_each_call(transcode_a_clip, 4);
}

using ContractDeathTest = Contract;

TEST_F(ContractDeathTest, NvencDoesNotStart) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const char* function : {"NvEncodeAPIGetMaxSupportedVersion", "NvEncodeAPICreateInstance"}) {
    EXPECT_EXIT((fail_always(encode(Backend::automatic), function), std::exit(HasFailure())),
                testing::ExitedWithCode(0), "")
        << function;
  }
}

}  // namespace
}  // namespace cuvio::contract
