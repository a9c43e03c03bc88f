#include <algorithm>
#include <vector>

#include "contract/contract.hpp"
#include "cuvio/decoder.hpp"
#include "cuvio/error.hpp"
#include "cuvio/resources.hpp"
#include "cuvio/video_reader.hpp"
#include "nvcuvid/nvcuvid_double.hpp"

namespace cuvio::contract {
namespace {

namespace nvcuvid = doubles::nvcuvid;

Scenario decode(const std::string& path, Backend backend = Backend::automatic) {
  Demuxer demuxer(path);
  const Track track = demuxer.best_video_track();
  std::vector<Packet> packets;
  while (auto packet = demuxer.read()) packets.push_back(*packet);
  return [=] {
    Decoder decoder = CALL(Decoder(track, {.context = Context::primary(), .backend = backend, .threads = 1}));
    std::string frames;
    const auto receive = [&] {
      while (const auto frame = CALL(decoder.receive())) frames += digest(*frame);
    };
    for (const Packet& packet : packets) {
      CALL(decoder.send(packet));
      receive();
    }
    CALL(decoder.flush());
    receive();
    return frames;
  };
}

Scenario read(const std::string& path, const ReaderOptions& options, int most_frames = 1000) {
  return [=] {
    ReaderOptions on_gpu = options;
    on_gpu.context = CALL(Context::primary());
    VideoReader reader = CALL(VideoReader(path, on_gpu));
    std::string frames;
    for (int i = 0; i < most_frames; ++i) {
      const auto frame = CALL(reader.read());
      if (!frame) break;
      frames += digest(*frame);
    }
    return frames;
  };
}

TEST_F(Contract, DecoderCapabilities) {
  const auto ask = [] { return std::to_string(CALL(decoder_capabilities(Context::primary())).engines); };
  EXPECT_EQ(run(ask), "7");
  fail_each_call([&] { return ask().substr(0, 0); }, 6);  // A failure is reported as "no engines".
}

TEST_F(Contract, DecoderEnginesTakeOneQuestion) {
  const auto ask = [] { return std::to_string(CALL(decoder_engines(Context::primary()))); };
  EXPECT_EQ(run(ask), "7");
  EXPECT_EQ(nvcuvid::monitor().calls("cuvidGetDecoderCaps"), 1U);
  fail_each_call([&] { return ask().substr(0, 0); }, 6);
}

TEST_F(Contract, ADecoderThatFailedIsNotReused) {
  const Scenario decode_clip = decode(clip(2), Backend::hardware);
  const auto idle_after = [&](const std::string& failing_call) {
    return run([&] {
      const Context gpu = Context::primary();
      nvcuvid::monitor().inject({.call = failing_call});
      try {
        decode_clip();
      } catch (const Error&) {
        return "failed, " + std::to_string(resource_use(gpu).decoders) + " idle";
      }
      return std::to_string(resource_use(gpu).decoders) + " idle";
    });
  };
  EXPECT_EQ(idle_after("cuvidReconfigureDecoder"), "1 idle");  // Which this clip never needs.
  EXPECT_EQ(idle_after("cuvidDecodePicture"), "failed, 0 idle");
  EXPECT_EQ(idle_after("cuvidMapVideoFrame64"), "failed, 0 idle");
}

TEST_F(Contract, DecoderOnNvdec) {
  const std::string frames = run(decode(clip(6), Backend::hardware));
  EXPECT_EQ(nvcuvid::monitor().calls("cuvidMapVideoFrame64"), 6U);
  EXPECT_EQ(frames, run(decode(clip(6), Backend::software)));
  fail_each_call(decode(clip(6)));
}

TEST_F(Contract, DecoderWhenIndicesAreReusedAtOnce) {
  set_up_card_ = [] { nvcuvid::configure({.eager_reuse = true}); };
  EXPECT_EQ(run(decode(clip(40), Backend::hardware)), run(decode(clip(40), Backend::software)));
}

TEST_F(Contract, DecoderInSoftwareWithAnUpload) { fail_each_call(decode(clip(3, "yuv422p"))); }

TEST_F(Contract, ReaderOnSeveralEngines) {
  const std::string expected = run(read(clip(400), {.engines = 1}));
  EXPECT_EQ(std::count(expected.begin(), expected.end(), '#'), 400);
  EXPECT_EQ(run(read(clip(400), {.backend = Backend::hardware, .engines = 3})), expected);
  EXPECT_GT(nvcuvid::monitor().calls("cuvidCreateDecoder"), 1U);
  fail_each_call(read(clip(40), {.engines = 3}), 6);
}

TEST_F(Contract, ReaderWithRandomAccess) {
  const auto pick = [] {
    const Context gpu = CALL(Context::primary());
    VideoReader reader = CALL(VideoReader(clip(40), {.context = gpu, .engines = 2}));
    std::string frames;
    for (const Frame& frame : CALL(reader.frames({30, 2}))) frames += digest(frame);
    CALL(trim(gpu));
    return frames + digest(CALL(reader.frame(9)));
  };
  fail_each_call(pick, 4);
}

TEST_F(Contract, ReaderThatIsLeftEarly) {
  fail_each_call(read(clip(40), {.transform = {.width = 80}, .engines = 3}, 2), 4);
}

}  // namespace
}  // namespace cuvio::contract
