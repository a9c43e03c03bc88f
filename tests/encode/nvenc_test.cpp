// What only a double can show: the calls that NVENC gets, other cards' limits, and failures.

#include <set>

#include "cuda/cuda_double.hpp"
#include "cuvio/frame_pool.hpp"
#include "cuvio/resources.hpp"
#include "cuvio/stream.hpp"
#include "driver/nvenc_library.hpp"
#include "driver/nvenc_versions.hpp"
#include "encode/clips.hpp"
#include "encode/hdr_sei.hpp"
#include "encode/nvenc/apis.hpp"
#include "nvenc/nvenc_double.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

namespace nvenc = doubles::nvenc;

/// The double of libcuda is watched as nvenc_monitor.cpp watches NVENC's.
class CudaWatcher : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    EXPECT_EQ(doubles::cuda::monitor().violations(), doubles::Lines{});
    EXPECT_EQ(doubles::cuda::contexts_created(), 0U);
    EXPECT_TRUE(doubles::cuda::context_stack().empty());
    doubles::cuda::monitor().clear();
  }
};

const bool watching = (testing::UnitTest::GetInstance()->listeners().Append(new CudaWatcher), true);

class Nvenc : public GpuTest {
 protected:
  Encoder open(EncoderOptions options = {}, const VideoDescription& video = small_video) const {
    options.context = context();
    return Encoder(video, options);
  }

  /// Whether `auto` turns to software for this reason, and forbidding that makes the reason an error.
  testing::AssertionResult falls_back(ErrorCode code, const std::string& reason, EncoderOptions options = {},
                                      const VideoDescription& video = small_video) const {
    const LogCapture log;
    const BackendInfo backend = open(options, video).backend();
    if (backend.hardware || backend.fallback_reason.find(reason) == std::string::npos) {
      return testing::AssertionFailure() << backend.name << ": " << backend.fallback_reason;
    }
    if (!log.has(reason)) return log.has(reason);
    options.backend = Backend::hardware;
    return throws(code, reason, [&] { open(options, video); });
  }

  static std::string field(const std::string& name) { return nvenc::sessions().back().fields.at(name); }
};

TEST_F(Nvenc, IsChosenByDefaultAndSharesTheContext) {
  EXPECT_EQ(open().backend().name, "nvenc");
  EXPECT_EQ(nvenc::sessions().back().context, context().handle());
}

TEST_F(Nvenc, LeavesInterlacedH264ToSoftwareUnlessItIsAskedFor) {
  VideoDescription video = small_video;
  video.appearance.field_order = FieldOrder::top_first;
  EXPECT_EQ(open({}, video).backend().name, "libx264");
  EXPECT_EQ(open({.backend = Backend::hardware}, video).backend().name, "nvenc");
}

TEST_F(Nvenc, IsLookedForOnceOnACardThatLacksIt) {
  nvenc::configure({.has_encoder = false});
  EXPECT_TRUE(falls_back(ErrorCode::unavailable, "this GPU has no NVENC"));
  EXPECT_EQ(encoder_capabilities(context()).unavailable_reason, "this GPU has no NVENC");
  EXPECT_EQ(nvenc::monitor().calls("nvEncOpenEncodeSessionEx"), 1U);
}

TEST_F(Nvenc, FallsBackWithTheReasonWhereItDoesNotOpen) {
  nvenc::configure({.hevc = false});
  EXPECT_TRUE(falls_back(ErrorCode::unsupported, "this GPU's NVENC lacks HEVC", {.codec = Codec::hevc}));
  nvenc::configure({.av1 = false});
  EXPECT_TRUE(falls_back(ErrorCode::unsupported,
                         detail::nvenc_av1_guid() ? "NVENC lacks AV1" : "ffnvcodec 12.0",
                         {.codec = Codec::av1}));
  nvenc::configure({.api_version = 11 * 16});
  EXPECT_TRUE(falls_back(ErrorCode::unavailable, "too old: it has NVENC API 11.0"));
  EXPECT_TRUE(falls_back(
      ErrorCode::unavailable,
      std::string("install driver ") + detail::nvenc_minimum_driver(detail::nvenc_back_ends().back().api)));
  for (const int status : {NV_ENC_ERR_OUT_OF_MEMORY, NV_ENC_ERR_INCOMPATIBLE_CLIENT_KEY}) {
    nvenc::configure({.session_limit = 1, .session_limit_status = status});
    const Encoder first = open();
    EXPECT_TRUE(falls_back(ErrorCode::unavailable, "limit on concurrent NVENC sessions"));
  }
}

TEST_F(Nvenc, NamesTheOptionAndTheLimitThatItExceeds) {
  nvenc::configure({.caps = {{NV_ENC_CAPS_NUM_MAX_BFRAMES, 2},
                             {NV_ENC_CAPS_WIDTH_MAX, 256},
                             {NV_ENC_CAPS_SUPPORT_10BIT_ENCODE, 0},
                             {NV_ENC_CAPS_SUPPORT_YUV444_ENCODE, 0},
                             {NV_ENC_CAPS_SUPPORT_LOSSLESS_ENCODE, 0}}});
  const auto refuses = [&](const char* reason, const Compression& compression,
                           const VideoDescription& video) {
    return falls_back(ErrorCode::unsupported, reason, {.compression = compression}, video);
  };
  EXPECT_TRUE(refuses("with 3 B-frames: its limit is 2", {.b_frames = 3}, small_video));
  EXPECT_TRUE(refuses("lookahead of 30: its limit is 29", {.b_frames = 2, .lookahead = 30}, small_video));
  EXPECT_TRUE(refuses("losslessly", {.lossless = true}, small_video));
  EXPECT_TRUE(refuses("size of 320x128: its largest is 256x", {}, {320, 128}));
  EXPECT_TRUE(refuses("size of 16x16: its smallest is 145x49", {}, {16, 16}));
  EXPECT_TRUE(refuses("in 10 bits: its limit is 8", {}, {192, 128, formats::p010}));
  EXPECT_TRUE(refuses("in 4:4:4", {}, {192, 128, formats::yuv444p}));
  EXPECT_TRUE(refuses("both sides must be even", {}, {193, 128, formats::yuv444p}));
  EXPECT_EQ(nvenc::monitor().calls("nvEncInitializeEncoder"), 0U);
}

TEST_F(Nvenc, TrimsAPresetToTheCard) {
  nvenc::configure({.caps = {{NV_ENC_CAPS_NUM_MAX_BFRAMES, 0}, {NV_ENC_CAPS_SUPPORT_LOOKAHEAD, 0}}});
  EXPECT_TRUE(open({.codec = Codec::hevc, .compression = {.preset = "p7"}}).backend().hardware);
  EXPECT_EQ(field("init.config.frameIntervalP"), "1");
  EXPECT_EQ(field("init.config.rcParams.enableLookahead"), "0");
}

TEST_F(Nvenc, ReportsTheCardsCapabilities) {
  nvenc::configure({.h264 = false,
                    .av1 = false,
                    .caps = {{NV_ENC_CAPS_NUM_ENCODER_ENGINES, 3}, {NV_ENC_CAPS_WIDTH_MAX, 5000}}});
  const EncoderCapabilities found = encoder_capabilities(context());
  EXPECT_EQ(found.engines, 3);
  ASSERT_EQ(found.codecs.size(), 1U);
  EXPECT_EQ(found.codecs[0].codec, Codec::hevc);
  EXPECT_EQ(found.codecs[0].max_width, 5000);
}

TEST_F(Nvenc, RegistersPooledFramesOnceAndCopiesNothing) {
  Encoder encoder = open({.compression = {.preset = "p1"}});
  const FramePool pool(context());
  const Stream stream(context());
  const Frame source = pattern(small_video, 0).to(context());
  doubles::cuda::monitor().clear();
  std::vector<unsigned long long> addresses;
  for (int index = 0; index < 30; ++index) {
    Frame frame = pool.acquire(source.format(), source.width(), source.height());
    copy(source, frame, stream);
    addresses.push_back(reinterpret_cast<std::uintptr_t>(frame.access(stream).plane(0).data));
    encoder.send(frame);
  }
  EXPECT_EQ(nvenc::sessions().back().inputs, addresses);
  EXPECT_EQ(nvenc::sessions().back().registrations, std::set(addresses.begin(), addresses.end()).size());
  EXPECT_LT(nvenc::sessions().back().registrations, 10U);
  EXPECT_EQ(doubles::cuda::monitor().calls("cuMemcpy2DAsync"), 30U * 2) << "beyond the test's own copies";
  EXPECT_EQ(doubles::cuda::monitor().calls("cuEventSynchronize"), 0U) << "the host waited for a frame";
}

TEST_F(Nvenc, LetsGoOfMemoryThatItsOwnerHasDropped) {
  Encoder encoder = open({.compression = {.preset = "p1"}});
  for (int index = 0; index < 30; ++index) encoder.send(pattern(small_video, index).to(context()));
  EXPECT_LT(nvenc::monitor().live().at("registration"), 6U);
}

TEST_F(Nvenc, ReadsTheApplicationsMemoryInPlaceOrElseCopiesIt) {
  Encoder encoder = open({.compression = {.tuning = Tuning::low_latency}});
  const std::vector<Frame> frames = patterns(context(), small_video, 2);
  for (const Frame& frame : frames) {
    const FrameAccess pixels = frame.access();
    const Plane luma = pixels.plane(0);
    bool released = false;
    encoder.send(Frame::wrap(context(), {.width = luma.width,
                                         .height = luma.height,
                                         .planes = {luma.data, pixels.plane(1).data},
                                         .pitches = {luma.pitch, luma.pitch},
                                         .release = [&] { released = true; }}));
    EXPECT_TRUE(released);
    const bool in_place =
        nvenc::sessions().back().inputs.back() == reinterpret_cast<std::uintptr_t>(luma.data);
    EXPECT_EQ(in_place, nvenc::monitor().injected().empty());
    if (in_place)
      nvenc::monitor().inject(
          {.call = "nvEncRegisterResource", .status = NV_ENC_ERR_RESOURCE_REGISTER_FAILED});
  }
  EXPECT_TRUE(show_pattern(decode_all(encoder.track(), encode_all(encoder, {})), 2));
}

TEST_F(Nvenc, SubmitsAgainWhenBusyAndMakesRoomForRegistrations) {
  Encoder encoder = open({.compression = {.preset = "p1"}});
  nvenc::monitor().inject(
      {.call = "nvEncEncodePicture", .after = 2, .times = 3, .status = NV_ENC_ERR_ENCODER_BUSY});
  nvenc::monitor().inject({.call = "nvEncRegisterResource", .after = 6, .status = NV_ENC_ERR_OUT_OF_MEMORY});
  const std::vector<Packet> packets = encode_all(encoder, patterns(context(), small_video, 8));
  EXPECT_EQ(nvenc::monitor().injected().size(), 4U);
  EXPECT_TRUE(show_pattern(decode_all(encoder.track(), packets), 8));
}

TEST_F(Nvenc, CopiesTheApplicationsFramesUnlessTheirPitchIsOf32Bytes) {
  const VideoDescription video{212, 128};
  Encoder encoder = open({.compression = {.tuning = Tuning::low_latency}}, video);
  const Frame memory(context(), formats::gray, 256, 256);
  std::uint8_t* const start = memory.access().plane(0).data;
  int index = 0;
  for (const std::size_t pitch : {212, 224, 240}) {
    Frame wrapped = Frame::wrap(
        context(),
        {.width = 212, .height = 128, .planes = {start, start + 128 * pitch}, .pitches = {pitch, pitch}});
    transfer(pattern(video, index++), wrapped);
    encoder.send(wrapped);
    EXPECT_EQ(nvenc::sessions().back().inputs.back() == reinterpret_cast<std::uintptr_t>(start),
              pitch == 224);
  }
  EXPECT_TRUE(show_pattern(decode_all(encoder.track(), encode_all(encoder, {})), 3));
}

TEST_F(Nvenc, CopiesPooledFramesIfAnAddressWithinAnAllocationIsRefused) {
  nvenc::configure({.registers_inner_addresses = false});
  const FramePool pool(context());
  std::vector<Frame> frames;
  for (int index = 0; index < 24; ++index) {
    frames.push_back(pool.acquire(small_video.format, small_video.width, small_video.height));
    transfer(pattern(small_video, index), frames.back());
  }
  Encoder encoder = open({.compression = {.preset = "p1"}});
  EXPECT_TRUE(show_pattern(decode_all(encoder.track(), encode_all(encoder, frames)), 24));
  EXPECT_LT(nvenc::monitor().calls("nvEncRegisterResource"), 16U) << "it asks again for each frame";
}

TEST_F(Nvenc, CountsAv1PacketsThatHaveNoTimestamp) {
  if (detail::nvenc_av1_guid() == nullptr) GTEST_SKIP() << "these headers lack AV1";
  nvenc::configure({.av1_has_timestamps = false});
  Encoder encoder = open({.codec = Codec::av1, .backend = Backend::hardware});
  const std::vector<Packet> packets = encode_all(encoder, patterns(context(), small_video, 6));
  for (int index = 0; index < 6; ++index) EXPECT_EQ(packets.at(index).pts, index);
  EXPECT_EQ(nvenc::monitor().live().count("mapping"), 0U);
}

TEST_F(Nvenc, LiftsTheHiddenCeilingOfConstantQuality) {
  const auto bytes_at = [&](double quality) {
    Encoder encoder = open({.compression = {.quality = quality}});
    return bytes_in(encode_all(encoder, patterns(context(), small_video, 2)));
  };
  EXPECT_GT(bytes_at(4), bytes_at(14) * 3 / 2);
  open({.codec = Codec::hevc}, {1920, 1080, formats::nv12, {30, 1}});
  EXPECT_EQ(field("init.config.rcParams.maxBitRate"), "37324800");
  EXPECT_EQ(field("init.config.hevc.tier"), "1");
  open({.compression = {.max_bitrate = 500'000}});
  EXPECT_EQ(field("init.config.rcParams.maxBitRate"), "500000");
}

TEST_F(Nvenc, Codes422WhereTheApiAndTheCardHaveIt) {
  const VideoDescription shallow{192, 128, {Layout::nv16, Sample::u8}};
  if (!detail::nvenc_yuv422()) {
    EXPECT_TRUE(falls_back(ErrorCode::unsupported,
                           "lacks 4:2:2; that needs a build with ffnvcodec 13.0 or newer, and driver 570", {},
                           shallow));
    return;
  }
  for (const Codec codec : {Codec::h264, Codec::hevc}) {
    for (const VideoDescription& video : {shallow, {192, 128, {Layout::nv16, Sample::u10_msb}}}) {
      Encoder encoder = open({.codec = codec, .backend = Backend::hardware}, video);
      const std::vector<Frame> frames =
          decode_all(encoder.track(), encode_all(encoder, patterns(context(), video, 3)));
      EXPECT_TRUE(show_pattern(frames, 3));
      EXPECT_EQ(frames.at(0).format(), video.format);
    }
  }
  nvenc::configure({.caps = {{detail::nvenc_yuv422()->capability, 0}}});
  EXPECT_TRUE(falls_back(ErrorCode::unsupported, "cannot code H.264 in 4:2:2", {}, shallow));
}

TEST_F(Nvenc, SplitsFramesWhereTheApiHasThat) {
  EXPECT_TRUE(
      falls_back(ErrorCode::unsupported, "H.264 in split frames", {.compression = {.split_frame = true}}));
  EncoderOptions options{.codec = Codec::hevc, .compression = {.split_frame = true}};
  if (!CUVIO_NVENC_AT_LEAST(12, 1)) {
    EXPECT_TRUE(falls_back(ErrorCode::unsupported, "lacks split frames", options));
    return;
  }
  open(options);
  EXPECT_EQ(field("init.splitEncodeMode"), "1");
  options.compression.split_frame = false;
  open(options);
  EXPECT_EQ(field("init.splitEncodeMode"), "15");
}

TEST_F(Nvenc, DealsGopsOutToEachEngineWithinTheLimits) {
  const auto sessions_for = [&](int limit) {
    nvenc::reset({.session_limit = limit, .caps = {{NV_ENC_CAPS_NUM_ENCODER_ENGINES, 3}}});
    Encoder encoder = open({.compression = {.preset = "p1", .gop = 8, .parallel_gops = 0}});
    const std::vector<Frame> frames = patterns(Context::cpu(), small_video, 30);
    EXPECT_TRUE(show_pattern(decode_all(encoder.track(), encode_all(encoder, frames)), 30));
    EXPECT_EQ(nvenc::monitor().violations(), doubles::Lines{});
    std::vector<std::size_t> counts;
    for (const nvenc::SessionRecord& session : nvenc::sessions()) counts.push_back(session.inputs.size());
    return counts;
  };
  const LogCapture log;
  EXPECT_EQ(sessions_for(8), (std::vector<std::size_t>{14, 8, 8}));
  EXPECT_EQ(sessions_for(2), (std::vector<std::size_t>{16, 14}));
  EXPECT_TRUE(log.has("nvenc codes 2 of 3 GOPs side by side: the driver's limit"));
  // A quarter of it holds two GOPs, whose frames have 48 KiB each.
  set_resource_limits(context(), {.memory_bytes = 4 << 20});
  EXPECT_EQ(sessions_for(8).size(), 2U);
  EXPECT_TRUE(log.has("shorten the GOP"));
  set_resource_limits(context(), {});
}

TEST_F(Nvenc, AFailureInOneOfSeveralSessionsReachesTheCaller) {
  Encoder encoder = open({.compression = {.preset = "p1", .gop = 8, .parallel_gops = 2}});
  nvenc::monitor().inject({.call = "nvEncEncodePicture", .after = 10});
  EXPECT_TRUE(throws(ErrorCode::nvenc, "cannot encode a frame",
                     [&] { encode_all(encoder, patterns(context(), small_video, 20)); }));
}

TEST_F(Nvenc, ScalesTheCapAndTheBufferWithTheBitrate) {
  open({.compression = {.bitrate = 100'000, .max_bitrate = 150'000}}).set_bitrate(400'000);
  EXPECT_EQ(field("reconfigure[0].config.rcParams.averageBitRate"), "400000");
  EXPECT_EQ(field("reconfigure[0].config.rcParams.maxBitRate"), "600000");
  EXPECT_EQ(field("reconfigure[0].config.rcParams.vbvBufferSize"), "1200000");
  nvenc::configure({.caps = {{NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE, 0}}});
  EXPECT_TRUE(throws(ErrorCode::unsupported, "cannot change its bitrate",
                     [&] { open({.compression = {.bitrate = 100'000}}).set_bitrate(400'000); }));
}

TEST_F(Nvenc, SendsHdrMetadataWithEachPicture) {
  VideoDescription video{192, 128, formats::p010};
  video.appearance.hdr = {
      MasteringDisplay{{{{0.68, 0.32}, {0.265, 0.69}, {0.15, 0.06}}}, {0.3127, 0.329}, 0.0001, 1000},
      ContentLight{1000, 400}};
  open({.codec = Codec::hevc}, video).send(pattern(video, 0));
  EXPECT_EQ(field("picture[0].hevc.seiPayloadArrayCnt"), "2");
  // x265's G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1) and 1000,400.
  const std::vector<detail::SeiMessage> messages = detail::hdr_sei_messages(video.appearance.hdr);
  EXPECT_EQ(
      messages.at(0).payload,
      (std::vector<std::uint8_t>{0x33, 0xc2, 0x86, 0xc4, 0x1d, 0x4c, 0x0b, 0xb8, 0x84, 0xd0, 0x3e, 0x80,
                                 0x3d, 0x13, 0x40, 0x42, 0x00, 0x98, 0x96, 0x80, 0x00, 0x00, 0x00, 0x01}));
  EXPECT_EQ(messages.at(1).payload, (std::vector<std::uint8_t>{0x03, 0xe8, 0x01, 0x90}));
}

TEST_F(Nvenc, ReportsAnyFailedCallAndLeaksNothing) {
  const std::vector<Frame> frames = patterns(context(), small_video, 10);
  const auto job = [&] {
    Encoder encoder = open({.backend = Backend::hardware,
                            .compression = {.preset = "p1", .bitrate = 100'000, .gop = 4, .b_frames = 1}});
    encoder.set_bitrate(200'000);
    return encode_all(encoder, frames).size();
  };
  ASSERT_EQ(job(), 10U);
  const doubles::Lines calls = nvenc::monitor().log();
  for (std::size_t index = 0; index < calls.size(); ++index) {
    SCOPED_TRACE(calls[index] + ", call " + std::to_string(index));
    nvenc::reset();
    nvenc::monitor().inject({.after = index});
    try {
      EXPECT_EQ(job(), 10U) << "a failure went unreported";
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), NV_ENC_ERR_GENERIC) << error.what();
    }
    EXPECT_EQ(nvenc::monitor().injected().size(), 1U);
    EXPECT_EQ(nvenc::monitor().violations(), doubles::Lines{});
    ASSERT_EQ(nvenc::monitor().live(), doubles::Census{});
  }
}

}  // namespace
}  // namespace cuvio::test
