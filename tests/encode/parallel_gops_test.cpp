// The layer that codes GOPs side by side, over sessions that the test controls and over libavcodec.

#include "encode/parallel_gops.hpp"

#include <latch>
#include <random>

#include "encode/clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

using detail::EncodeSettings;
using detail::PacketQueue;

/// Returns each frame's duration as its packet's size, a few frames late.
class EchoSession final : public detail::EncodeSession {
 public:
  EchoSession(std::size_t held, std::function<void(const Frame&)> on_send)
      : held_(held), on_send_(std::move(on_send)) {}

  const Track& track() const noexcept override { return track_; }
  BackendInfo backend() const override { return {"echo"}; }
  PixelFormat input_format() const noexcept override { return formats::nv12; }
  bool takes_host_frames() const noexcept override { return true; }
  int reorder_delay() const noexcept override { return 0; }
  void set_rates(const detail::Rates& /*rates*/, PacketQueue& /*packets*/) override {}

  void send(const Frame& frame, PacketQueue& packets) override {
    // The gaps that the other sessions leave are closed.
    EXPECT_EQ(frame.pts, sent_);
    on_send_(frame);
    Packet& packet = waiting_.emplace_back(std::vector<std::uint8_t>(frame.duration));
    packet.pts = sent_++;
    packet.key_frame = frame.key_frame;
    if (waiting_.size() > held_) flush_some(packets);
  }

  bool flush_some(PacketQueue& packets) override {
    if (waiting_.empty()) return false;
    packets.push_back(waiting_.front());
    waiting_.pop_front();
    return true;
  }

 private:
  std::size_t held_;
  std::function<void(const Frame&)> on_send_;
  Track track_{.codec = "h264"};
  PacketQueue waiting_;
  std::int64_t sent_ = 0;
};

std::unique_ptr<detail::EncodeSession> open_echoes(const EncoderOptions& options, std::size_t held,
                                                   const std::function<void(const Frame&)>& on_send) {
  const auto open = [&](const EncodeSettings&) { return std::make_unique<EchoSession>(held, on_send); };
  return detail::open_parallel_gops(detail::settings_for(small_video, options), open, open);
}

Frame numbered_frame(int number) {
  Frame frame(Context::cpu(), formats::nv12, 2, 2);
  frame.pts = number;
  frame.duration = number + 1;
  return frame;
}

TEST(ParallelGops, KeepTheOrderWhateverTheGopsTheRequestsAndTheDelay) {
  std::mt19937 random(17);
  const auto up_to = [&](unsigned most) { return static_cast<int>(random() % most) + 1; };
  for (int round = 0; round < 100; ++round) {
    const int gop = up_to(20);
    const int count = up_to(100);
    const auto session =
        open_echoes({.context = Context::cpu(), .compression = {.gop = gop, .parallel_gops = up_to(5)}},
                    up_to(30) - 1, [](const Frame&) {});
    PacketQueue packets;
    std::vector<bool> keys;
    for (int number = 0, last_key = -gop; number < count; ++number) {
      Frame frame = numbered_frame(number);
      frame.key_frame = up_to(9) == 1;
      keys.push_back(frame.key_frame || number - last_key == gop);
      if (keys.back()) last_key = number;
      session->send(frame, packets);
    }
    while (session->flush_some(packets)) {
    }
    ASSERT_EQ(std::ssize(packets), count) << "round " << round;
    for (int number = 0; number < count; ++number) {
      const Packet& packet = packets[number];
      ASSERT_EQ(std::tuple(packet.pts, std::ssize(packet.data()), packet.key_frame),
                std::tuple(number, number + 1, static_cast<bool>(keys[number])))
          << "round " << round;
    }
  }
}

TEST(ParallelGops, AreCodedAtTheSameTime) {
  // No session takes its first frame until all three have one.
  std::latch all_have_begun(3);
  const auto session = open_echoes({.context = Context::cpu(), .compression = {.gop = 8, .parallel_gops = 3}},
                                   0, [&](const Frame& frame) {
                                     if (frame.key_frame) all_have_begun.arrive_and_wait();
                                   });
  PacketQueue packets;
  for (int number = 0; number < 24; ++number) session->send(numbered_frame(number), packets);
  while (session->flush_some(packets)) {
  }
  EXPECT_EQ(packets.size(), 24U);
}

TEST(ParallelGops, AStopEndsTheWaitForAStuckSession) {
  std::stop_source stop;
  std::latch released(1);
  const auto session = open_echoes(
      {.context = Context::cpu(), .compression = {.gop = 8, .parallel_gops = 2}, .stop = stop.get_token()}, 0,
      [&](const Frame& frame) {
        if (frame.pts < 3) return;
        stop.request_stop();
        released.wait();
      });
  PacketQueue packets;
  EXPECT_TRUE(throws(ErrorCode::cancelled, "stopped", [&] {
    for (int number = 0; number < 100; ++number) session->send(numbered_frame(number), packets);
  }));
  session->poll(packets);
  EXPECT_LE(packets.size(), 3U);
  released.count_down();
}

TEST(ParallelGops, ChangeTheirBitrateTogether) {
  Encoder encoder(
      small_video,
      {.context = Context::cpu(),
       .compression = {
           .preset = "p1", .bitrate = 20'000, .max_bitrate = 20'000, .gop = 10, .parallel_gops = 2}});
  const std::vector<Frame> frames = patterns(Context::cpu(), small_video, 60);
  for (int index = 0; index < 20; ++index) encoder.send(frames[index]);
  encoder.set_bitrate(200'000);
  for (int index = 20; index < 60; ++index) encoder.send(frames[index]);
  encoder.drain();  // The sessions that follow get the new rate too.
  const std::vector<Packet> packets = encode_all(encoder, {frames.begin(), frames.begin() + 10});
  ASSERT_EQ(packets.size(), 70U);
  const auto bytes_from = [&](int first) {
    return bytes_in({packets.begin() + first, packets.begin() + first + 10});
  };
  EXPECT_GT(bytes_from(40), bytes_from(0) * 3 / 2);
  EXPECT_GT(bytes_from(50), bytes_from(10) * 3 / 2);
  EXPECT_GT(bytes_from(60), bytes_from(0) * 3 / 2);
}

TEST(ParallelGops, AreRefusedWhereTheyCannotWork) {
  const auto open = [](const char* encoder, Compression compression) {
    compression.parallel_gops = 2;
    return Encoder(small_video, {.context = Context::cpu(), .encoder = encoder, .compression = compression});
  };
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "rule out low latency",
                     [&] { open("", {.tuning = Tuning::low_latency}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "a constant bitrate",
                     [&] { open("", {.bitrate = 100'000, .constant_bitrate = true}); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "not for ffv1", [&] { open("ffv1", {}); }));
}

}  // namespace
}  // namespace cuvio::test
