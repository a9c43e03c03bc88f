#include <algorithm>

#include "cuvio/demuxer.hpp"
#include "encode/clips.hpp"
#include "h264/coding.hpp"
#include "h264/decoders.hpp"
#include "h264/headers.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"

namespace cuvio::test {
namespace {

using Times = std::vector<std::int64_t>;

class CudaEncoder : public OnEachContext {
 protected:
  Encoder open(const VideoDescription& video, const Compression& compression = {}) const {
    return Encoder(video, {.context = context(), .encoder = "cuda", .compression = compression});
  }
};
CUVIO_ON_EACH_CONTEXT(CudaEncoder);

TEST_P(CudaEncoder, NamesItselfAndSaysThatTheHostIsSlow) {
  const LogCapture log;
  const BackendInfo backend = open(small_video).backend();
  EXPECT_EQ(backend.name, "cuda");
  EXPECT_EQ(backend.hardware, context().is_gpu());
  EXPECT_EQ(static_cast<bool>(log.has("very slow")), !context().is_gpu());
}

TEST_P(CudaEncoder, DeclinesWithTheReason) {
  const auto declines = [&](const char* words, const VideoDescription& video,
                            const Compression& compression = {}) {
    return throws(ErrorCode::unsupported, words, [&] { open(video, compression); });
  };
  EXPECT_TRUE(declines("8-bit 4:2:0 only, and the video is p010", {64, 64, formats::p010}));
  EXPECT_TRUE(declines("8-bit 4:2:0 only, and the video is yuv444p", {64, 64, formats::yuv444p}));
  EXPECT_TRUE(declines("interlaced",
                       {.width = 64, .height = 64, .appearance = {.field_order = FieldOrder::top_first}}));
  EXPECT_TRUE(declines("lossless", small_video, {.lossless = true}));
  EXPECT_TRUE(declines("options for libavcodec", small_video, {.libavcodec_options = {{"refs", "1"}}}));
  EXPECT_TRUE(declines("even sides", {65, 64}));
  for (const VideoDescription& video : {VideoDescription{14, 64}, {4098, 64}, {2306, 2306}})
    EXPECT_TRUE(declines("from 16x16 to 4096x2304", video));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "encodes h264, not hevc", [&] {
    Encoder(small_video, {.context = context(), .codec = Codec::hevc, .encoder = "cuda"});
  }));
}

TEST_P(CudaEncoder, PutsKeyFramesAtTheGopAtCutsAndOnRequest) {
  const Scene cuts{Content::cuts, 20, 96, 64};
  EXPECT_EQ(key_frames(encode(context(), cuts, {.preset = "p1"}).packets), (Times{0, 7, 14}));
  EXPECT_EQ(key_frames(encode(context(), cuts, {.preset = "p1", .gop = 9, .scene_cuts = false}).packets),
            (Times{0, 9, 18}));

  const Scene moving{.frames = 12};
  Encoder encoder = open_encoder(context(), moving, {}, {.repeat_headers = true});
  for (int index = 0; const Frame& frame : moving.on(context())) {
    if (index++ == 5) encoder.request_key_frame();
    encoder.send(frame);
  }
  const std::vector<Packet> packets = encode(encoder, {}).packets;
  EXPECT_EQ(key_frames(packets), (Times{0, 5}));
  EXPECT_EQ(decode_with_libavcodec({}, {packets.begin() + 5, packets.end()}).size(), 7U);
}

TEST_P(CudaEncoder, TakesNeitherNoiseNorAFadeForACut) {
  EXPECT_EQ(key_frames(encode(context(), {Content::noise, 12}, {.preset = "p1"}).packets), Times{0});
  EXPECT_EQ(key_frames(encode(context(), {Content::fade, 22}, {.preset = "p1"}).packets), Times{0});
}

TEST_P(CudaEncoder, KeepsToTheMostBFrames) {
  for (const int most : {0, 2, 7}) {
    std::int64_t latest = 0;
    std::int64_t longest = 0;
    for (const Packet& packet : encode(context(), {Content::black, 18, 32, 32}, {.b_frames = most}).packets) {
      longest = std::max(longest, packet.pts - latest - 1);
      latest = std::max(latest, packet.pts);
    }
    EXPECT_EQ(longest, most);
  }
}

TEST_P(CudaEncoder, GivesEachPacketAtOnceAtLowLatency) {
  const Scene scene;
  Encoder encoder = open_encoder(context(), scene, {.tuning = Tuning::ultra_low_latency, .bitrate = 50'000});
  for (std::int64_t index = 0; const Frame& frame : scene.on(context())) {
    encoder.send(frame);
    const Packet packet = encoder.receive().value_or(Packet());
    EXPECT_EQ(packet.pts, index);
    EXPECT_EQ(packet.dts, index++);
  }
}

TEST_P(CudaEncoder, HoldsFewFramesWithAShortLookahead) {
  const Scene scene{Content::black, 12, 32, 32};
  for (const int lookahead : {2, 12}) {
    Encoder encoder = open_encoder(context(), scene, {.b_frames = 0, .lookahead = lookahead});
    send_all(encoder, scene.on(context()));
    EXPECT_EQ(encoder.receive().has_value(), lookahead == 2);
  }
}

TEST_P(CudaEncoder, ChangesWithAdaptiveQuantisation) {
  EXPECT_NE(encode(context(), {}, {.adaptive_quantization = false}).bytes(), encode(context(), {}).bytes());
}

TEST_P(CudaEncoder, FollowsFastMotion) {
  const Coded coded =
      encode(context(), {Content::fast, 3, 256, 128}, {.preset = "p1", .qp = 28, .b_frames = 0});
  EXPECT_LT(2 * coded.packets[2].data().size(), coded.packets[0].data().size());
}

TEST_P(CudaEncoder, FollowsMotionThroughAFade) {
  const auto bytes = [&](Content content) {
    return bytes_in(encode(context(), {content, 13, 128, 96}, {.qp = 28}).packets);
  };
  EXPECT_LT(bytes(Content::fade), 2 * bytes(Content::moving));
}

TEST_P(CudaEncoder, KeepsTheTimesOfAVariableRate) {
  const Scene scene{.frames = 20};
  std::vector<Frame> frames = scene.on(context());
  Times expected;
  for (Frame& frame : frames) {
    frame.pts = expected.emplace_back(std::ssize(expected) * (std::ssize(expected) + 3));
    frame.time_base = {1, 1000};
  }
  Encoder encoder = open_encoder(context(), scene, {}, {.time_base = {1, 1000}});
  Times shown;
  std::int64_t decoded = INT64_MIN;
  for (const Packet& packet : encode(encoder, frames).packets) {
    EXPECT_GT(packet.dts, decoded);
    EXPECT_LE(decoded = packet.dts, shown.emplace_back(packet.pts));
  }
  std::ranges::sort(shown);
  EXPECT_EQ(shown, expected);
}

TEST_P(CudaEncoder, DescribesTheVideoInItsOwnHeaders) {
  const ScratchFolder folder;
  const Scene scene{.frames = 9};
  const Color color{ColorMatrix::bt2020, ColorPrimaries::bt2020, ColorTransfer::pq, ColorRange::full,
                    ChromaSiting::top_left};
  const Appearance appearance{
      .color = color, .pixel_aspect = {4, 3}, .hdr = {.content_light = ContentLight{900, 300}}};
  Encoder encoder = open({scene.width, scene.height, formats::nv12, {30000, 1001}, appearance});
  const Coded coded = encode(encoder, scene.on(context()));
  Bytes stream = coded.track.extradata;
  std::ranges::copy(coded.bytes(), std::back_inserter(stream));
  const std::string path = folder / "raw.h264";
  write_file(path, std::string(stream.begin(), stream.end()));

  EXPECT_EQ(probe(path,
                  "stream=profile,width,height,has_b_frames,sample_aspect_ratio,level,color_range,"
                  "color_space,color_transfer,color_primaries,chroma_location"),
            std::vector<std::string>{"High,56,38,3,4:3,10,pc,bt2020nc,smpte2084,bt2020,topleft"});
  EXPECT_EQ(Demuxer(path).best_video_track().video.frame_rate, (Rational{30000, 1001}));
  EXPECT_EQ(decode_all(coded.track, coded.packets).front().appearance.hdr, appearance.hdr);
}

TEST(CudaEncoderLevel, IsTheLowestThatHolds) {
  const auto level = [](int width, int height, int rate, double bitrate = 0) {
    return detail::h264::level_for(
               {.video = {width, height, formats::nv12, {rate, 1}}, .rates = {0, bitrate, bitrate}})
        .number;
  };
  EXPECT_EQ(level(176, 144, 15), 10);
  EXPECT_EQ(level(1280, 720, 30), 31);
  EXPECT_EQ(level(1920, 1080, 30), 40);
  EXPECT_EQ(level(1920, 1080, 30, 40e6), 41);
  EXPECT_EQ(level(1920, 1080, 60), 42);
  EXPECT_EQ(level(2304, 4096, 30), 52);
  EXPECT_EQ(level(4096, 16, 1), 40);
}

TEST_P(CudaEncoder, ThrowsWhenItIsStoppedAndKeepsWholePackets) {
  const Scene scene{.frames = 30};
  std::stop_source stop;
  Encoder encoder =
      open_encoder(context(), scene, {.b_frames = 1, .lookahead = 2}, {.stop = stop.get_token()});
  send_all(encoder, scene.on(context()));
  stop.request_stop();
  EXPECT_TRUE(throws(ErrorCode::cancelled, "stopped", [&] { encoder.flush(); }));
  std::vector<Packet> packets;
  receive_all(encoder, packets);
  EXPECT_GE(packets.size(), 10U);
  EXPECT_EQ(decode_with_libavcodec(encoder.track(), packets).size(), packets.size());
}

}  // namespace
}  // namespace cuvio::test
