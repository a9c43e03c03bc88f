// Inputs that are lost and come back, and outputs whose peer stalls.

#include <sys/socket.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "base/url.hpp"
#include "cuvio/decoder.hpp"
#include "cuvio/limits.hpp"
#include "cuvio/muxer.hpp"
#include "cuvio/transcode.hpp"
#include "io/network.hpp"

namespace cuvio::test {
namespace {

class Live : public Network {
 protected:
  /// The raw frames of a clip.
  Strings parts_of(const std::string& path) const {
    Strings parts;
    for (Demuxer demuxer(path); const std::optional<Packet> packet = demuxer.read();)
      parts.emplace_back(packet->data().begin(), packet->data().end());
    return parts;
  }
};
INSTANTIATE_TEST_SUITE_P(Cpu, Live, testing::Values(Place::cpu));

/// Sends the bytes as an HTTP response of no stated length, which looks live.
void respond(const Socket& client, const std::string& bytes) {
  client.receive_request();
  client.send("HTTP/1.1 200 OK\r\n\r\n" + bytes);
}

TEST_P(Live, AnInputIsFollowedThroughEndsRefusalsAndSilence) {
  const std::string video = read_file(clip("a.ts"));
  std::atomic<int> visits = 0;
  const Server camera([&](const Socket& client) {
    const int visit = visits++;
    // The third begins within a group of pictures, and then falls silent.
    if (visit == 1) return;
    respond(client, visit == 2 ? video.substr(video.size() / 188 / 6 * 188) : video);
    if (visit == 2) stay_silent(client);
  });
  VideoReader reader(
      Input::from_url(camera.url("http", ""), {.timeout_seconds = 1.5, .reconnect_seconds = 60}),
      {.context = context()});
  Strings expected = hashes_of(folder / "a.ts");
  const Strings once = expected;
  expected.insert(expected.end(), once.begin() + 10, once.end());
  expected.insert(expected.end(), once.begin(), once.begin() + 10);
  Strings hashes;
  std::vector<double> times;
  while (hashes.size() < expected.size()) {
    const Frame frame = reader.read().value();
    hashes.push_back(md5(frame, reader.track()));
    times.push_back(frame.seconds());
  }
  EXPECT_EQ(hashes, expected);
  EXPECT_GT(times[30] - times[29], 0.3);  // Two pauses.
  EXPECT_GT(times[50] - times[49], 1.5);  // The time-out.
  EXPECT_NEAR(times[59] - times[50], 9 / 25.0, 1e-6);
  EXPECT_EQ(reader.status().holes, 2);
  EXPECT_GE(reader.status().outages, 2);
}

using LiveBacklog = Network;
INSTANTIATE_TEST_SUITE_P(Gpu, LiveBacklog, testing::Values(Place::gpu));

TEST_P(LiveBacklog, GetsOneDecoderUnlessThatIsTooSlowOrMoreAreAskedFor) {
  if (decoder_engines(context()) < 2) GTEST_SKIP() << "this GPU has one NVDEC engine";
  const auto engines_for = [&](const std::string& path, int engines) {
    const std::string video = read_file(path);
    const Server camera([&](const Socket& client) { respond(client, video); });
    VideoReader reader(Input::from_url(camera.url("http", "")), {.context = context(), .engines = engines});
    while (reader.read()) {
    }
    EXPECT_EQ(reader.status().frames, 900);
    return reader.status().engines;
  };
  encode_pattern(folder / "usual.ts", "1280x720", 900, "-c:v libx264 -preset ultrafast -g 30");
  EXPECT_EQ(engines_for(folder / "usual.ts", 0), 1);
  EXPECT_GT(engines_for(folder / "usual.ts", 3), 1);
  encode_pattern(folder / "fast.ts", "1280x720", 900, "-c:v libx264 -preset ultrafast -g 30 -r 900");
  EXPECT_GT(engines_for(folder / "fast.ts", 0), 1);
}

TEST_P(Live, ACameraThatHangsUpIsCalledAgain) {
  const Strings frames = parts_of(clip("a.h264", "-x264-params slice-max-size=1000"));
  Broadcast stream(frames);
  stream.allow_all();
  const Server camera([&](const Socket& client) { stream.serve_rtsp(client); });
  std::stop_source stop;
  TranscodeOptions options{.reader = {.context = context(), .low_latency = true}, .stop = stop.get_token()};
  options.writer.compression.tuning = Tuning::low_latency;
  options.on_progress = [&](const TranscodeProgress& progress) {
    if (progress.frames == 55) stop.request_stop();
  };
  const Input input =
      Input::from_url(camera.url("rtsp", ""), {.timeout_seconds = 1.5, .reconnect_seconds = 60});
  EXPECT_GE(transcode(input, folder / "out.mp4", options).input.outages, 1);
  EXPECT_GT(hashes_of(folder / "out.mp4").size(), 30U);
  const Strings seconds =
      split(ffprobe({"-show_entries", "stream=duration", "-of", "csv=p=0", folder / "out.mp4"}), '\n');
  EXPECT_NEAR(std::stod(seconds.at(0)), std::stod(seconds.at(1)), 0.2) << "the sound goes on too";
}

TEST_P(Live, AnInputThatStaysAwayEndsWithItsCause) {
  const std::string video = read_file(clip("a.ts"));
  std::atomic<int> visits = 0;
  const Server camera([&](const Socket& client) {
    if (visits++ > 0) return;
    respond(client, video);
    stay_silent(client);
  });
  const Input input =
      Input::from_url(camera.url("http", ""), {.timeout_seconds = 1.5, .reconnect_seconds = 1});
  EXPECT_TRUE(throws(ErrorCode::timed_out,
                     "silent for 1.5 s, and it has not come back within 1 s; the output is playable",
                     [&] { transcode(input, folder / "out.mp4", {.reader = {.context = context()}}); }));
  EXPECT_EQ(hashes_of(folder / "out.mp4").size(), 30U);
  EXPECT_LE(visits, 5) << "the pauses grow";
}

TEST_P(Live, AStopEndsTheTriesAndAnotherCodecIsRefused) {
  const Strings videos{read_file(clip("a.ts")), read_file(clip("b.ts", "-c:v mpeg2video"))};
  std::atomic<int> visits = 0;
  const Server changing([&](const Socket& client) { respond(client, videos[std::min(visits++, 1)]); });
  const UrlOptions for_ever{.reconnect_seconds = INFINITY};
  Demuxer first(Input::from_url(changing.url("http", ""), for_ever));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "come back without its h264 video", [&] {
    while (first.read()) continue;
  }));

  visits = 0;
  Server gone([&](const Socket& client) { respond(client, visits++ == 0 ? videos[0] : ""); });
  Demuxer second(Input::from_url(gone.url("http", ""), for_ever));
  [[maybe_unused]] const auto stopping = std::async(std::launch::async, [&] {
    gone.connections.wait_for(3);
    second.interrupt();
  });
  EXPECT_TRUE(throws(ErrorCode::cancelled, "interrupted", [&] {
    while (second.read()) continue;
  }));
}

/// A peer that reads nothing until it is allowed to, and a muxer that sends it large packets.
class StalledPeer : public testing::Test {
 protected:
  Muxer connect(SendOptions options) const {
    options.real_time = false;
    Muxer muxer(Output::to_url(server_.url("tcp", ""), options), {.container = "mpeg2video"});
    muxer.add_track({.codec = "mpeg2video", .time_base = {1, 25}, .video = {64, 64}});
    return muxer;
  }

  /// Each byte is the packet's number, and every fifth is a key frame.
  void send_next(Muxer& muxer) {
    Packet packet(std::vector<std::uint8_t>(packet_bytes, static_cast<std::uint8_t>(sent_)));
    packet.pts = packet.dts = sent_;
    packet.time_base = {1, 25};
    packet.key_frame = sent_++ % 5 == 0;
    muxer.write(packet);
  }

  void TearDown() override { allowed_.raise_to(1); }

  static constexpr std::size_t packet_bytes = 1 << 20;
  static constexpr int most_packets =
      limits::max_unsent_bytes / packet_bytes + 40;  // With the system's buffers.
  int sent_ = 0;
  Counter allowed_;
  Counter ended_;
  std::vector<int> received_;
  Server server_{[this](const Socket& client) {
    allowed_.wait_for(1);
    std::vector<std::uint8_t> packet(packet_bytes);
    while (recv(client.descriptor(), packet.data(), packet.size(), MSG_WAITALL) == std::ssize(packet))
      received_.push_back(packet.back());
    ended_.raise_to(1);
  }};
};

TEST_F(StalledPeer, IsAnErrorAfterABoundedQueue) {
  Muxer muxer = connect({.timeout_seconds = 0.5, .max_delay_seconds = 1000});
  EXPECT_TRUE(throws(ErrorCode::timed_out, "its peer has taken nothing for 0.5 s", [&] {
    while (sent_ < most_packets) send_next(muxer);
  }));
}

TEST_F(StalledPeer, LosesCountedFramesUpToAKeyFrameIfAsked) {
  Muxer muxer = connect({.timeout_seconds = 0, .max_delay_seconds = 0.2, .drop_frames = true});
  while (muxer.dropped_frames() < 7 && sent_ < most_packets) send_next(muxer);
  ASSERT_EQ(muxer.dropped_frames(), 7);
  allowed_.raise_to(1);
  for (std::int64_t dropped = 0; dropped != muxer.dropped_frames() && sent_ < 256;) {
    dropped = muxer.dropped_frames();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    send_next(muxer);
  }
  muxer.finish();
  ASSERT_TRUE(ended_.wait_for(1));
  EXPECT_EQ(std::ssize(received_) + muxer.dropped_frames(), sent_);
  EXPECT_EQ(received_.back(), sent_ - 1);
  for (std::size_t index = 1; index < received_.size(); ++index)
    EXPECT_TRUE(received_[index] == received_[index - 1] + 1 || received_[index] % 5 == 0) << index;
}

TEST_F(StalledPeer, DoesNotHoldUpAStop) {
  Muxer muxer = connect({.timeout_seconds = 0, .drop_frames = true});
  while (sent_ < 40) send_next(muxer);
  muxer.stop();
  EXPECT_TRUE(throws(ErrorCode::cancelled, "its peer took no more", [&] { muxer.finish(); }));
}

TEST_P(Live, TheProgramSendsAndKeepsSecrets) {
  Counter done;
  const Server peer([&](const Socket& client) {
    std::string bytes(1 << 20, '\0');
    bytes.resize(recv(client.descriptor(), bytes.data(), bytes.size(), MSG_WAITALL));
    write_file(folder / "received.ts", bytes);
    done.raise_to(1);
  });
  const Outcome sent = cuvio({"transcode", clip("a.mp4"), peer.url("tcp", "?token=hunter2"), "--real-time",
                              "off", "--drop-frames", "--max-delay", "60", "--reconnect", "forever"});
  EXPECT_EQ(sent.status, 0) << sent.err;
  ASSERT_TRUE(done.wait_for(1));
  EXPECT_EQ(hashes_of(folder / "received.ts").size(), 30U);

  const Server rude([](const Socket&) {});
  const std::string url = rude.url("rtmp", "live/hunter2", "me:hunter2");
  const Outcome refused = cuvio({"transcode", "-v", folder / "a.mp4", url});
  EXPECT_TRUE(has(refused.err, "/live/***: cannot connect")) << refused.err;
  EXPECT_FALSE(has(sent.err + refused.err, "hunter2")) << sent.err << refused.err;
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, "/live/***: it is taken for a file's name", [&] { Muxer{url}; }));
  EXPECT_EQ(detail::with_urls_masked("to rtmps://a.b/app/key?x failed, srt://a.b:1?streamid=c,d too"),
            "to rtmps://a.b/app/*** failed, srt://a.b:1?streamid=*** too");
}

}  // namespace
}  // namespace cuvio::test
