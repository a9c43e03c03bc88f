#include <algorithm>

#include "encode/clips.hpp"
#include "h264/coding.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

/// A decoder's buffer that starts 90% full, fills at `rate` while there is room, and loses each packet at its
/// decoding time.
testing::AssertionResult never_runs_dry(const std::vector<Packet>& packets, double rate, double size) {
  double held = 0.9 * size;
  std::int64_t last = packets.front().dts;
  for (const Packet& packet : packets) {
    held = std::min(size, held + rate * static_cast<double>(packet.dts - last) * packet.time_base.value());
    held -= 8.0 * static_cast<double>(packet.data().size());
    last = packet.dts;
    if (held < -1e-6)
      return testing::AssertionFailure() << "frame " << packet.pts << " lacks " << -held << " bits";
  }
  return testing::AssertionSuccess();
}

double bitrate_of(const std::vector<Packet>& packets) {
  return 8.0 * 25 * static_cast<double>(bytes_in(packets)) / static_cast<double>(packets.size());
}

class Rate : public OnEachContext {
 protected:
  /// The host is slow, so its pictures are small. Rates are in proportion.
  Scene scene(Content content, int frames) const {
    return context().is_gpu() ? Scene{content, frames, 320, 192} : Scene{content, frames, 32, 32};
  }
  std::int64_t usual_rate() const { return context().is_gpu() ? 300'000 : 20'000; }
};
CUVIO_ON_EACH_CONTEXT(Rate);

TEST_P(Rate, OfTwentySecondsIsWithinFivePercent) {
  for (const Tuning tuning : {Tuning::quality, Tuning::low_latency}) {
    for (const bool constant : {false, true}) {
      const Compression compression{.preset = "p1",
                                    .tuning = tuning,
                                    .bitrate = usual_rate(),
                                    .constant_bitrate = constant,
                                    .buffer_bits = constant && tuning == Tuning::quality ? usual_rate() : 0};
      const Coded coded =
          encode(context(), scene(constant ? Content::fade : Content::moving, 500), compression);
      EXPECT_NEAR(bitrate_of(coded.packets) / static_cast<double>(usual_rate()), 1, 0.05)
          << static_cast<int>(tuning) << constant;
    }
  }
}

TEST_P(Rate, NeverEmptiesTheBufferAtCutsFromBlackToNoise) {
  const std::int64_t rate = usual_rate();
  for (const Tuning tuning : {Tuning::quality, Tuning::low_latency}) {
    for (const std::int64_t buffer : {std::max<std::int64_t>(1000, rate / 25), rate / 4, 2 * rate}) {
      for (Compression compression : {Compression{.quality = 15, .max_bitrate = rate},
                                      {.bitrate = rate, .constant_bitrate = true},
                                      {.bitrate = rate / 2, .max_bitrate = rate, .scene_cuts = false}}) {
        compression.preset = "p1";
        compression.tuning = tuning;
        compression.buffer_bits = buffer;
        const Coded coded = encode(context(), scene(Content::flashes, 45), compression);
        EXPECT_TRUE(never_runs_dry(coded.packets, static_cast<double>(rate), static_cast<double>(buffer)))
            << buffer << " " << compression.bitrate;
      }
    }
  }
}

TEST_P(Rate, WithoutACapWouldEmptyThatBuffer) {
  const auto rate = static_cast<double>(usual_rate());
  EXPECT_FALSE(never_runs_dry(encode(context(), scene(Content::flashes, 20), {.quality = 15}).packets, rate,
                              2 * rate));
}

TEST_P(Rate, IsHeldWhenFramesComeInBursts) {
  const Scene noise = scene(Content::noise, 40);
  std::vector<Frame> frames = noise.on(context());
  for (int index = 0; index < noise.frames; ++index) {
    frames[index].pts = index / 10 * 1000 + index % 10 * 20;
    frames[index].time_base = {1, 1000};
  }
  Encoder encoder = open_encoder(
      context(), noise, {.preset = "p1", .max_bitrate = usual_rate(), .buffer_bits = usual_rate() / 2},
      {.time_base = {1, 1000}});
  const auto rate = static_cast<double>(usual_rate());
  EXPECT_TRUE(never_runs_dry(encode(encoder, frames).packets, rate, rate / 2));
}

TEST_P(Rate, FollowsSetBitrate) {
  const Scene moving = scene(Content::moving, 300);
  Encoder encoder = open_encoder(context(), moving, {.preset = "p1", .bitrate = usual_rate()});
  for (int index = 0; const Frame& frame : moving.on(context())) {
    if (index++ == 100) encoder.set_bitrate(3 * usual_rate());
    encoder.send(frame);
  }
  const std::vector<Packet> packets = encode(encoder, {}).packets;
  EXPECT_NEAR(bitrate_of({packets.begin(), packets.begin() + 100}) / static_cast<double>(usual_rate()), 1,
              0.2);
  EXPECT_NEAR(bitrate_of({packets.begin() + 100, packets.end()}) / static_cast<double>(usual_rate()), 3, 0.3);
}

TEST_P(Rate, FallsWithTheQuality) {
  const Scene moving = scene(Content::moving, 12);
  const Coded fine = encode(context(), moving, {.quality = 15});
  const Coded coarse = encode(context(), moving, {.quality = 33});
  EXPECT_GT(bytes_in(fine.packets), 3 * bytes_in(coarse.packets));
  EXPECT_GT(worst_psnr(moving, fine), std::max(35.0, worst_psnr(moving, coarse) + 6));
}

TEST_P(Rate, ThatNoPictureFitsIsWarnedOf) {
  const LogCapture log;
  encode(context(), scene(Content::noise, 30), {.max_bitrate = 1000, .buffer_bits = 1000});
  EXPECT_TRUE(log.has("even the smallest pictures do not fit"));
}

}  // namespace
}  // namespace cuvio::test
