#include <algorithm>

#include "ffmpeg/cuda_bridge.hpp"
#include "ffmpeg/host_frames.hpp"

namespace cuvio::test {

INSTANTIATE_TEST_SUITE_P(Gpu, CudaBridge, testing::Values(nullptr));

namespace {

using namespace cuvio::ffmpeg;

TEST(HostBridge, AFrameCrossesAndReturnsWithItsPointersAndProperties) {
  Frame frame = noise(Context::cpu(), 1);
  frame.set_properties(unusual_properties());
  const Bytes wanted = bytes_of(frame);
  const std::uint8_t* const chroma = frame.access().plane(1).data;
  FramePtr exported = to_av(frame);
  frame = {};
  EXPECT_EQ(exported->format, AV_PIX_FMT_NV12);
  EXPECT_EQ(exported->data[1], chroma);
  EXPECT_EQ(exported->pts, 3003);
  EXPECT_EQ(exported->color_trc, AVCOL_TRC_SMPTE2084);

  const Frame returned = from_av(*exported);
  exported.reset();
  EXPECT_EQ(returned.access().plane(1).data, chroma);
  EXPECT_EQ(static_cast<const FrameProperties&>(returned), unusual_properties());
  EXPECT_EQ(bytes_of(returned), wanted);
}

TEST(HostBridge, CaptionsAndUserDataAreFfmpegsSideData) {
  Frame frame = noise(Context::cpu(), 1);
  frame.captions = {0xfc, 0x94, 0x2c};
  const std::string signature = "x264 - core 164";
  frame.user_data = {{{7}, {8, 9}}, {{}, {signature.begin(), signature.end()}}};
  const FramePtr exported = to_av(frame);
  const auto side_data = [&](AVFrameSideDataType type) {
    const AVFrameSideData* const found = av_frame_get_side_data(exported.get(), type);
    return found == nullptr ? Bytes{} : Bytes(found->data, found->data + found->size);
  };
  EXPECT_EQ(side_data(AV_FRAME_DATA_A53_CC), frame.captions);
  EXPECT_EQ(side_data(AV_FRAME_DATA_SEI_UNREGISTERED),
            (Bytes{7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 8, 9}));
  // libavcodec's decoder puts the encoder's signature there too.
  EXPECT_EQ(from_av(*exported).user_data, std::vector{frame.user_data[0]});
}

TEST(HostBridge, PlanarRgbIsReorderedForFfmpeg) {
  const FramePtr exported =
      to_av(frame_from(Context::cpu(), {Layout::rgb_planar, Sample::u8}, 1, 1, {1, 2, 3}));
  EXPECT_EQ(exported->format, AV_PIX_FMT_GBRP);
  EXPECT_EQ((Bytes{*exported->data[0], *exported->data[1], *exported->data[2]}), (Bytes{2, 3, 1}));
  EXPECT_EQ(bytes_of(from_av(*exported)), (Bytes{1, 2, 3}));
}

TEST(HostBridge, AFormatThatCuvioLacksIsConverted) {
  const FramePtr packed = detail::make_av_picture(AV_PIX_FMT_YUYV422, 2, 1);
  std::ranges::copy(Bytes{10, 20, 30, 40}, packed->data[0]);
  const Frame frame = from_av(*packed);
  EXPECT_EQ(frame.format(), (PixelFormat{Layout::nv16, Sample::u8}));
  EXPECT_EQ(bytes_of(frame), (Bytes{10, 30, 20, 40}));
}

TEST(HostBridge, APictureStoredBottomUpIsTurnedOver) {
  const FramePtr flipped = to_av(frame_from(Context::cpu(), formats::gray, 2, 2, {1, 2, 3, 4}));
  flipped->data[0] += flipped->linesize[0];
  flipped->linesize[0] = -flipped->linesize[0];
  EXPECT_EQ(bytes_of(from_av(*flipped)), (Bytes{3, 4, 1, 2}));
}

TEST(HostBridge, PixelsThatAreNotReferenceCountedAreCopied) {
  Bytes memory{1, 2, 3, 4};
  const FramePtr borrowed = detail::make_av_frame();
  borrowed->format = AV_PIX_FMT_GRAY8;
  borrowed->width = borrowed->height = borrowed->linesize[0] = 2;
  borrowed->data[0] = memory.data();
  const Frame frame = from_av(*borrowed);
  memory.assign(4, 0);
  EXPECT_EQ(bytes_of(frame), (Bytes{1, 2, 3, 4}));
}

TEST(HostBridge, MisuseIsNamed) {
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "no picture", [] { from_av(*detail::make_av_frame()); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "no pixels", [] { to_av(Frame()); }));
  EXPECT_TRUE(throws(ErrorCode::unavailable, "needs a GPU", [] { make_device(Context::cpu()); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "no format like", [] {
    to_av(Frame(Context::cpu(), {Layout::nv12, Sample::f16}, 2, 2));
  }));
}

TEST(HostBridge, APacketCrossesAndReturnsWithItsBytesTimesAndSideData) {
  PacketPtr theirs = detail::make_av_packet();
  ASSERT_EQ(av_new_packet(theirs.get(), 5), 0);
  *av_packet_new_side_data(theirs.get(), AV_PKT_DATA_NEW_EXTRADATA, 1) = 42;
  theirs->pts = 9;
  theirs->dts = 6;
  theirs->duration = 3;
  theirs->stream_index = 2;
  theirs->flags = AV_PKT_FLAG_KEY | AV_PKT_FLAG_DISCARD;
  const std::uint8_t* const bytes = theirs->data;

  Packet ours = from_av(*theirs, {1, 90000});
  theirs.reset();
  EXPECT_EQ(ours.data().data(), bytes);
  EXPECT_TRUE(ours.key_frame && ours.discard && !ours.damaged);

  theirs = to_av(ours);
  ours = {};
  EXPECT_EQ(theirs->data, bytes);
  EXPECT_EQ(std::tuple(theirs->pts, theirs->dts, theirs->duration, theirs->stream_index),
            std::tuple(9, 6, 3, 2));
  EXPECT_EQ(*av_packet_get_side_data(theirs.get(), AV_PKT_DATA_NEW_EXTRADATA, nullptr), 42);
  EXPECT_EQ(from_av(*theirs).time_base, (Rational{1, 90000}));
}

TEST(HostBridge, ATrackCrossesAndReturns) {
  Track track{.codec = "hevc", .time_base = {1, 600}, .extradata = {1, 2, 3}};
  track.video = {1920, 1080, formats::p010, {30000, 1001}, unusual_properties().appearance};
  const ParametersPtr parameters = to_av(track);
  EXPECT_EQ(parameters->codec_id, AV_CODEC_ID_HEVC);
  EXPECT_EQ(parameters->color_primaries, AVCOL_PRI_BT2020);

  const Track returned = from_av(*parameters, track.time_base);
  if (LIBAVCODEC_VERSION_INT < AV_VERSION_INT(60, 31, 100)) {
    track.video.appearance.orientation = {};
    track.video.appearance.hdr = {};
    track.video.frame_rate = {};
  }
  EXPECT_EQ(returned.codec, "hevc");
  EXPECT_EQ(returned.extradata, track.extradata);
  EXPECT_EQ(std::pair(returned.video.width, returned.video.height), std::pair(1920, 1080));
  EXPECT_EQ(returned.video.format, formats::p010);
  EXPECT_EQ(returned.video.frame_rate, track.video.frame_rate);
  EXPECT_EQ(returned.video.appearance, track.video.appearance);
}

}  // namespace
}  // namespace cuvio::test
