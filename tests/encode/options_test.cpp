#include <sched.h>

#include <cmath>

#include "encode/clips.hpp"
#include "encode/compression_options.hpp"
#include "encode/frame_times.hpp"
#include "support/contexts.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {
namespace {

Encoder open(EncoderOptions options, const VideoDescription& video = small_video) {
  options.context = Context::cpu();
  return Encoder(video, options);
}

TEST(EncoderOptions, CodecsAreReadAsPeopleTypeThem) {
  for (const char* name : {"h264", "H264", "H.264", "avc"}) EXPECT_EQ(parse_codec(name), Codec::h264);
  for (const char* name : {"hevc", "H265", "h.265"}) EXPECT_EQ(parse_codec(name), Codec::hevc);
  EXPECT_EQ(parse_codec("AV1"), Codec::av1);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "h264, hevc, av1", [] { parse_codec("h266"); }));
}

TEST(EncoderOptions, NonsenseIsRefusedByName) {
  const std::pair<Compression, const char*> cases[] = {
      {{.preset = "p8"}, "p1 (fastest) to p7"},
      {{.quality = 52}, "quality cannot be 52: it must be from 1 to 51"},
      {{.quality = std::nan("")}, "quality cannot be nan"},
      {{.qp = -1}, "qp cannot be -1"},
      {{.bitrate = 5}, "bitrate cannot be 5"},
      {{.quality = 20, .bitrate = 100'000}, "only one of"},
      {{.constant_bitrate = true}, "needs a bitrate"},
      {{.bitrate = 200'000, .max_bitrate = 100'000}, "less than bitrate"},
      {{.qp = 20, .max_bitrate = 100'000}, "max_bitrate goes with"},
      {{.gop = 0}, "gop cannot be 0"},
      {{.tuning = Tuning::low_latency, .b_frames = 2}, "low latency rules out"},
  };
  for (const auto& refused : cases) {
    EXPECT_TRUE(
        throws(ErrorCode::invalid_argument, refused.second, [&] { open({.compression = refused.first}); }));
  }
}

TEST(EncoderOptions, WithNoGpuItFallsBackUnlessThatIsForbidden) {
  const BackendInfo backend = open({}).backend();
  EXPECT_EQ(backend.name, "libx264");
  EXPECT_NE(backend.fallback_reason, "");
  EXPECT_EQ(open({.backend = Backend::software}).backend().fallback_reason, "");
  EXPECT_TRUE(throws(ErrorCode::unavailable, "CPU", [] { open({.backend = Backend::hardware}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "name h264_nvenc", [] {
    open({.backend = Backend::hardware, .compression = {.libavcodec_options = {{"cq", "20"}}}});
  }));
  EXPECT_NE(encoder_capabilities(Context::cpu()).unavailable_reason, "");
}

TEST(EncoderOptions, ANamedEncoderMustExistAndAgree) {
  EXPECT_EQ(open({.encoder = "libx265"}).track().codec, "hevc");
  EXPECT_TRUE(throws(ErrorCode::unsupported, "use libx264, ", [] { open({.encoder = "x264"}); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "no video encoder 'aac'", [] { open({.encoder = "aac"}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "libx264 encodes h264, not hevc",
                     [] { open({.codec = Codec::hevc, .encoder = "libx264"}); }));
}

TEST(EncoderOptions, X265DoesNotPropagateInPicturesThatWouldCorruptItsHeap) {
  for (const int width : {48, 50}) {
    // x265 writes its settings into the stream's header.
    const Bytes header = open({.encoder = "libx265"}, {width, 64, formats::nv12, {25, 1}}).track().extradata;
    EXPECT_EQ(std::string(header.begin(), header.end()).find(" no-cutree") != std::string::npos, width == 48);
  }
}

TEST(EncoderOptions, TheBackEndsHaveNames) {
  EXPECT_EQ(open({.encoder = "auto"}).backend().fallback_reason, open({}).backend().fallback_reason);
  const Encoder software = open({.codec = Codec::hevc, .encoder = "Software"});
  EXPECT_EQ(software.backend().name, "libx265");
  EXPECT_EQ(software.backend().fallback_reason, "");
  for (const char* name : {"nvenc", "gpu"}) {
    EXPECT_TRUE(throws(ErrorCode::unavailable, "CPU", [&] { open({.encoder = name}); }));
    EXPECT_TRUE(throws(ErrorCode::invalid_argument, "rules out",
                       [&] { open({.backend = Backend::software, .encoder = name}); }));
    EXPECT_TRUE(may_encode_on_gpu(name));
  }
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "rules out",
                     [] { open({.backend = Backend::hardware, .encoder = "libx264"}); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "auto, gpu, nvenc, ", [] { open({.encoder = "nvidia"}); }));
  EXPECT_TRUE(may_encode_on_gpu(""));
  EXPECT_FALSE(may_encode_on_gpu("", Backend::software));
  EXPECT_FALSE(may_encode_on_gpu("software"));
  EXPECT_FALSE(may_encode_on_gpu("libx264"));
}

TEST(EncoderOptions, ReachLibavcodec) {
  const auto keys = [](const std::string& option, const std::string& value) {
    Encoder encoder = open({.encoder = "libx264", .compression = {.libavcodec_options = {{option, value}}}});
    return key_frames(encode_all(encoder, patterns(Context::cpu(), small_video, 7))).size();
  };
  EXPECT_EQ(keys("x264-params", "keyint=3"), 3U);
  EXPECT_EQ(keys("g", "4"), 2U);
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, "libx264 has no option 'keyint'", [&] { keys("keyint", "3"); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "with crf=much", [&] { keys("crf", "much"); }));
}

TEST(EncoderOptions, OtherEncodersGetAFormatThatTheyTake) {
  for (const char* name :
       {"mpeg4", "mpeg2video", "mjpeg", "ffv1", "prores", "png", "libx264rgb", "libaom-av1"}) {
    Encoder encoder = open({.encoder = name, .compression = {.preset = "p1"}, .time_base = {1, 1'200'000}});
    const std::vector<Packet> packets = encode_all(encoder, patterns(Context::cpu(), small_video, 3));

    const Track& track = encoder.track();
    const std::vector<Frame> frames = decode_all(track, packets);
    EXPECT_EQ(frames.at(2).pts, 96000) << name;
    EXPECT_EQ(frames.at(0).appearance.color.range == ColorRange::full,
              track.video.appearance.color.range == ColorRange::full)
        << name;
    EXPECT_TRUE(show_pattern(frames, 3)) << name;
  }
}

TEST(EncoderOptions, SvtAv1LeavesTheCallersThreadItsScheduling) {
  const int policy = sched_getscheduler(0);
  const sched_param real_time{1};
  if (policy != SCHED_OTHER || sched_setscheduler(0, SCHED_FIFO, &real_time) != 0)
    GTEST_SKIP() << "this thread cannot change to real time";
  const sched_param usual{};
  ASSERT_EQ(sched_setscheduler(0, policy, &usual), 0);
  const Encoder encoder = open({.encoder = "libsvtav1", .compression = {.preset = "p1"}});
  EXPECT_EQ(sched_getscheduler(0), policy);
}

TEST(EncoderOptions, LosslessRgbStaysRgb) {
  VideoDescription video = small_video;
  video.format = {Layout::rgb_planar, Sample::u8};
  for (const Codec codec : {Codec::h264, Codec::hevc}) {
    Encoder encoder = open({.codec = codec, .compression = {.preset = "p1", .lossless = true}}, video);
    const std::vector<Frame> frames = decode_all(encoder.track(), encode_all(encoder, {pattern(video, 0)}));
    EXPECT_EQ(bytes_of(frames.at(0)), bytes_of(pattern(video, 0))) << to_string(codec);
  }
}

TEST(EncoderOptions, HdrMetadataReachesTheBitstream) {
  VideoDescription video = small_video;
  video.format = formats::p010;
  video.appearance.color = {ColorMatrix::bt2020, ColorPrimaries::bt2020, ColorTransfer::pq,
                            ColorRange::limited};
  video.appearance.hdr = {
      MasteringDisplay{{{{0.708, 0.292}, {0.17, 0.797}, {0.131, 0.046}}}, {0.3127, 0.329}, 0.005, 1000},
      ContentLight{900, 300}};
  Encoder encoder = open({.codec = Codec::hevc, .compression = {.preset = "p1"}}, video);
  EXPECT_EQ(decode_all(encoder.track(), encode_all(encoder, {pattern(video, 0)})).at(0).appearance.hdr,
            video.appearance.hdr);
}

TEST(EncoderTiming, FramesWithoutOrWithRepeatedTimestampsFollowTheLast) {
  VideoDescription video = small_video;
  video.frame_rate = {30, 1};
  Encoder encoder = open({.compression = {.b_frames = 0}, .time_base = {1, 1000}}, video);
  std::vector<Frame> frames = patterns(Context::cpu(), video, 6);
  frames[4].pts = frames[5].pts = 1;
  frames[4].time_base = frames[5].time_base = {1, 1};
  std::vector<std::int64_t> times;
  for (const Packet& packet : encode_all(encoder, frames)) times.push_back(packet.pts);
  EXPECT_EQ(times, (std::vector<std::int64_t>{0, 33, 67, 100, 1000, 1033}));
}

TEST(EncoderTiming, APacketIsDecodedWhenAnEarlierFrameIsShown) {
  using Times = std::vector<std::int64_t>;
  const auto decoding_times = [](const Times& shown_at, const Times& order, int delay) {
    detail::FrameTimes times;
    for (const std::int64_t pts : shown_at) times.add(pts, 1);
    Times decoded;
    for (const std::int64_t number : order) {
      Packet packet;
      packet.pts = number;
      times.stamp(packet, delay);
      EXPECT_EQ(packet.pts, shown_at.at(number));
      decoded.push_back(packet.dts);
    }
    return decoded;
  };
  EXPECT_EQ(decoding_times({100, 110, 500, 510, 520}, {0, 4, 2, 1, 3}, 2),
            (Times{-300, -290, 100, 110, 500}));
  EXPECT_EQ(decoding_times({0, 10, 20}, {0, 2, 1}, 3), (Times{-20, -10, 0})) << "fewer frames than the delay";
  EXPECT_EQ(decoding_times({0, 10, 20}, {0, 2}, 0), (Times{0, 20})) << "a dropped frame";
  EXPECT_TRUE(throws(ErrorCode::invalid_data, "returned frame 1", [&] {
    decoding_times({0, 10, 20, 30, 40}, {0, 4, 2, 1}, 1);
  }));
}

TEST(EncoderUse, MistakesAreNamedAndDoNoHarm) {
  Encoder encoder = open({});
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "the frame is 64x64 and the encoder 192x128", [&] {
    encoder.send(pattern({64, 64}, 0));
  }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "no pixels", [&] { encoder.send({}); }));
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, "opened with a bitrate", [&] { encoder.set_bitrate(100'000); }));
  EXPECT_EQ(encode_all(encoder, {pattern(small_video, 0)}).size(), 1U);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "flushed", [&] { encoder.send(pattern(small_video, 1)); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "needs even sides", [] { open({}, {161, 121}); }));
}

}  // namespace
}  // namespace cuvio::test
