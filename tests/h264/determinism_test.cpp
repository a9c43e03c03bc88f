#include <fmt/format.h>

#include <future>
#include <thread>

#include "context/application.hpp"
#include "cuvio/resources.hpp"
#include "cuvio/stream.hpp"
#include "h264/coding.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

using namespace std::chrono_literals;
using GpuBytes = GpuTest;

constexpr Scene large{Content::cuts, 60, 640, 360};

/// Tight enough for groups to be coded again.
Compression constant_rate() { return {.bitrate = 500'000, .constant_bitrate = true, .buffer_bits = 100'000}; }

TEST_F(GpuBytes, AreTheHosts) {
  for (int level = 1; level <= 7; ++level) {
    const Scene scene{all_contents[level - 1], 14, 150, 100};
    for (Compression compression :
         {Compression{}, {.qp = 6 * level}, {.tuning = Tuning::low_latency, .bitrate = 200'000}}) {
      compression.preset = fmt::format("p{}", level);
      EXPECT_EQ(encode(context(), scene, compression).bytes(),
                encode(Context::cpu(), scene, compression).bytes())
          << level;
    }
  }
}

TEST_F(GpuBytes, AreTheSameWith32EncodersAtOnce) {
  const std::vector<Frame> frames = large.on(context());
  const auto run = [&] {
    Encoder encoder = open_encoder(context(), large, constant_rate());
    return encode(encoder, frames).bytes();
  };
  const Bytes alone = run();
  std::vector<std::future<Bytes>> results(32);
  for (auto& result : results) result = std::async(std::launch::async, run);
  for (auto& result : results) EXPECT_EQ(result.get(), alone);
}

TEST_F(GpuBytes, AreTheSameBesideAKernelThatFillsTheCard) {
  const std::vector<Frame> frames = large.on(context());
  Encoder alone = open_encoder(context(), large, constant_rate());
  const Bytes expected = encode(alone, frames).bytes();

  const Stream stream(context());
  std::jthread application([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      keep_busy(context(), stream, 1ms, 2000);
      stream.synchronize();
    }
  });
  Encoder crowded = open_encoder(context(), large, constant_rate());
  EXPECT_EQ(encode(crowded, frames).bytes(), expected);
}

TEST_F(GpuBytes, AreTheSameInLittleMemory) {
  const std::vector<Frame> frames = large.on(context());
  const std::size_t others = resource_use(context()).frame_bytes;
  const auto run = [&](std::size_t& most) {
    Encoder encoder = open_encoder(context(), large, {.bitrate = 500'000, .lookahead = 8});
    send_all(encoder, frames);
    Bytes bytes = encode(encoder, {}).bytes();
    most = resource_use(context()).frame_bytes - others;
    return bytes;
  };
  std::size_t plenty = 0;
  const Bytes expected = run(plenty);
  trim(context());
  set_resource_limits(context(), {.memory_bytes = resource_use(context()).total_bytes() + plenty * 2 / 3});
  std::size_t little = 0;
  EXPECT_EQ(run(little), expected);
  EXPECT_LT(little, plenty);
  set_resource_limits(context(), {});
}

}  // namespace
}  // namespace cuvio::test
