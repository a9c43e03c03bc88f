// What every back end must do. These tests know nothing of the doubles: they run on a card with NVENC as they
// are, and are linked with the doubles too. They send each encoder its own input format, since the double of
// libcuda runs no kernels.

#include <algorithm>
#include <future>

#include "cuvio/frame_pool.hpp"
#include "cuvio/muxer.hpp"
#include "cuvio/resources.hpp"
#include "cuvio/stream.hpp"
#include "encode/clips.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"
#include "support/pictures.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

struct BackEnd {
  const char* name;
  Codec codec;
  Backend backend;
  bool on_gpu;
};

void PrintTo(const BackEnd& back_end, std::ostream* out) { *out << back_end.name; }

using Times = std::vector<std::int64_t>;

class AnyEncoder : public GpuTest, public testing::WithParamInterface<BackEnd> {
 protected:
  void SetUp() override {
    if (GetParam().on_gpu) use_gpu();
    if (!context().is_gpu() || !hardware()) return;
    const EncoderCapabilities found = encoder_capabilities(context());
    const auto card = std::find_if(found.codecs.begin(), found.codecs.end(),
                                   [](const EncoderCapability& entry) { return entry.codec == codec(); });
    if (card == found.codecs.end())
      GTEST_SKIP() << (found.codecs.empty() ? found.unavailable_reason : "NVENC lacks the codec");
    card_ = *card;
  }

  static Codec codec() { return GetParam().codec; }
  static bool hardware() { return GetParam().backend == Backend::hardware; }
  static bool reorders() { return codec() == Codec::h264 || codec() == Codec::hevc; }

  EncoderOptions options(Compression compression = {}) const {
    if (compression.preset.empty()) compression.preset = "p1";
    return {
        .context = context(), .codec = codec(), .backend = GetParam().backend, .compression = compression};
  }

  std::vector<Frame> frames_for(const Encoder& encoder, int count) const {
    VideoDescription video = encoder.track().video;
    video.format = encoder.input_format();
    return patterns(context(), video, count);
  }

  std::vector<Packet> encode(Encoder& encoder, int count) const {
    return encode_all(encoder, frames_for(encoder, count));
  }

  testing::AssertionResult round_trips(PixelFormat format, const Compression& compression = {}) const {
    VideoDescription video = small_video;
    video.format = format;
    Encoder encoder(video, options(compression));
    const std::vector<Frame> frames = decode_all(encoder.track(), encode(encoder, 6));
    if (!frames.empty() && frames[0].format() != encoder.track().video.format) {
      return testing::AssertionFailure() << "it decodes to " << to_string(frames[0].format());
    }
    return show_pattern(frames, 6);
  }

  /// For software, all that its encoders have.
  EncoderCapability card_{
      .max_b_frames = 3, .ten_bit = true, .yuv444 = true, .lossless = true, .lookahead = true};
};

TEST_P(AnyEncoder, DecodesToTheSameFramesInOrderAndPrintsNothing) {
  testing::internal::CaptureStderr();
  Encoder encoder(small_video, options({.preset = "p3"}));
  const std::vector<Packet> packets = encode(encoder, 24);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(encoder.backend().hardware, hardware());
  EXPECT_EQ(encoder.track().codec, to_string(codec()));
  EXPECT_TRUE(packets.at(0).key_frame);
  EXPECT_TRUE(show_pattern(decode_all(encoder.track(), packets), 24));
}

TEST_P(AnyEncoder, TakesPlanarAndRgbInput) {
  for (const PixelFormat format : {formats::yuv420p, formats::rgba, formats::bgra}) {
    EXPECT_TRUE(round_trips(format)) << to_string(format);
  }
}

TEST_P(AnyEncoder, CodesTenBitsAndFullChromaWhereTheCardCan) {
  const PixelFormat deep444{Layout::yuv444, Sample::u10_msb};
  for (const auto& [format, can] : {std::pair(formats::p010, card_.ten_bit),
                                    {formats::yuv444p, card_.yuv444},
                                    {deep444, card_.ten_bit && card_.yuv444}}) {
    const PixelFormat tried = format;
    EXPECT_TRUE(can ? round_trips(tried) : throws(ErrorCode::unsupported, "cannot code", [&] {
      round_trips(tried);
    })) << to_string(tried);
  }
}

TEST_P(AnyEncoder, IsExactWhenLossless) {
  if (!card_.lossless) GTEST_SKIP() << "the card has no lossless mode";
  Encoder encoder(small_video, options({.lossless = true}));
  const std::vector<Frame> frames = decode_all(encoder.track(), encode(encoder, 4));
  ASSERT_EQ(frames.size(), 4U);
  for (int index = 0; index < 4; ++index)
    EXPECT_TRUE(bytes_of(frames[index]) == bytes_of(pattern(small_video, index)));
}

TEST_P(AnyEncoder, SpendsMoreBitsWhenAskedTo) {
  const auto bytes = [&](const Compression& compression) {
    Encoder encoder(small_video, options(compression));
    return bytes_in(encode(encoder, 10));
  };
  EXPECT_GT(bytes({.quality = 12}), bytes({.quality = 40}) * 3 / 2);
  EXPECT_GT(bytes({.qp = 12}), bytes({.qp = 40}) * 3 / 2);
  EXPECT_GT(bytes({.bitrate = 1'000'000}), bytes({.bitrate = 20'000}) * 3 / 2);
  EXPECT_GT(bytes({.bitrate = 1'000'000, .constant_bitrate = true}),
            bytes({.bitrate = 20'000, .constant_bitrate = true}) * 3 / 2);
}

TEST_P(AnyEncoder, KeepsVariableTimingWithBFramesAndLookahead) {
  EncoderOptions chosen = options({.preset = "p4",
                                   .b_frames = std::min(card_.max_b_frames, 3),
                                   .lookahead = card_.lookahead ? 8 : 0,
                                   .adaptive_quantization = true});
  chosen.time_base = {1, 90000};
  Encoder encoder(small_video, chosen);
  std::vector<Frame> frames = frames_for(encoder, 20);
  Times times;
  for (std::int64_t milliseconds = -50; Frame & frame : frames) {
    frame.time_base = {1, 1000};
    frame.pts = milliseconds;
    frame.duration = times.size() % 3 == 0 ? 500 : 7;
    times.push_back(milliseconds * 90);
    milliseconds += frame.duration;
  }
  const std::vector<Packet> packets = encode_all(encoder, frames);
  Times shown;
  for (std::int64_t last_dts = no_timestamp; const Packet& packet : packets) {
    EXPECT_GT(packet.dts, std::exchange(last_dts, packet.dts));
    EXPECT_LE(packet.dts, packet.pts);
    const auto index = std::find(times.begin(), times.end(), packet.pts) - times.begin();
    EXPECT_EQ(packet.duration, frames.at(index).duration * 90);
    shown.push_back(packet.pts);
  }
  if (reorders() && card_.max_b_frames > 0) {
    EXPECT_NE(shown, times) << "there were no B-frames";
  }
  const std::vector<Frame> decoded = decode_all(encoder.track(), packets);
  EXPECT_TRUE(show_pattern(decoded, 20));
  shown.clear();
  for (const Frame& frame : decoded) shown.push_back(frame.pts);
  EXPECT_EQ(shown, times);
}

TEST_P(AnyEncoder, GivesOnePacketForEachFrameAtLowLatency) {
  for (const Tuning tuning : {Tuning::low_latency, Tuning::ultra_low_latency}) {
    Encoder encoder(small_video, options({.preset = "p4", .tuning = tuning}));
    std::vector<Packet> packets;
    for (std::size_t sent = 0; const Frame& frame : frames_for(encoder, 6)) {
      encoder.send(frame);
      receive_all(encoder, packets);
      ASSERT_EQ(packets.size(), ++sent);
      EXPECT_EQ(packets.back().dts, packets.back().pts);
    }
    EXPECT_TRUE(show_pattern(decode_all(encoder.track(), packets), 6));
  }
}

TEST_P(AnyEncoder, PlacesKeyFramesByTheGopLength) {
  for (const int gop : {1, 2, 8}) {
    Encoder encoder(small_video, options({.preset = "p3", .gop = gop}));
    std::vector<Packet> packets = encode(encoder, 2 * gop + 1);
    EXPECT_EQ(key_frames(packets), (Times{0, gop, 2 * gop}));
  }
}

TEST_P(AnyEncoder, StartsAfreshAtARequestedKeyFrameWithRepeatedHeaders) {
  EncoderOptions chosen = options({.preset = "p3"});
  chosen.repeat_headers = true;
  Encoder encoder(small_video, chosen);
  std::vector<Frame> frames = frames_for(encoder, 12);
  frames[3].key_frame = true;  // The source's key frames are no request.
  for (int index = 0; index < 7; ++index) encoder.send(frames[index]);
  encoder.request_key_frame();
  std::vector<Packet> packets = encode_all(encoder, {frames.begin() + 7, frames.end()});
  ASSERT_EQ(key_frames(packets), (Times{0, 7}));
  packets.erase(packets.begin(), packets.begin() + 7);
  EXPECT_EQ(decode_all({.codec = to_string(codec()), .time_base = {1, 25}}, packets).size(), 5U);
}

TEST_P(AnyEncoder, CodesGopsSideBySideIntoOneStream) {
  Encoder encoder(small_video, options({.preset = "p3", .gop = 10, .parallel_gops = 3}));
  std::vector<Frame> frames = frames_for(encoder, 45);
  Times times;
  for (int index = 0; index < 45; ++index) {
    frames[index].time_base = {1, 25};
    frames[index].pts = times.emplace_back(index + index / 7);
    // A request in mid-GOP, and two in a row, between which the session must not change.
    if (index == 19 || index == 22 || index == 23) encoder.request_key_frame();
    encoder.send(frames[index]);
  }
  const std::vector<Packet> packets = encode_all(encoder, {});
  const Times keys{0, times[10], times[19], times[22], times[23], times[33], times[43]};
  // libvpx keeps a beat of its own beside the requests.
  EXPECT_TRUE(codec() == Codec::vp9 ? std::ranges::includes(key_frames(packets), keys)
                                    : key_frames(packets) == keys);
  for (std::size_t index = 1; index < packets.size(); ++index) {
    EXPECT_GT(packets[index].dts, packets[index - 1].dts);
    EXPECT_LE(packets[index].dts, packets[index].pts);
  }
  const std::vector<Frame> decoded = decode_all(encoder.track(), packets);
  EXPECT_TRUE(show_pattern(decoded, 45));
  for (std::size_t index = 0; index < decoded.size(); ++index) EXPECT_EQ(decoded[index].pts, times.at(index));
}

TEST_P(AnyEncoder, GoesOnAfterItIsDrained) {
  Encoder encoder(small_video, options({.preset = "p3"}));
  const std::vector<Frame> frames = frames_for(encoder, 16);
  std::vector<Packet> packets;
  encoder.drain();
  for (const std::size_t end : {1, 9, 11, 16}) {
    for (std::size_t index = packets.size(); index < end; ++index) encoder.send(frames[index]);
    encoder.drain();
    receive_all(encoder, packets);
    ASSERT_EQ(packets.size(), end);
  }
  EXPECT_TRUE(encode_all(encoder, {}).empty());
  for (std::size_t index = 1; index < packets.size(); ++index) {
    EXPECT_GT(packets[index].dts, packets[index - 1].dts);
    EXPECT_LE(packets[index].dts, packets[index].pts);
  }
  EXPECT_TRUE(show_pattern(decode_all(encoder.track(), packets), 16));
}

TEST_P(AnyEncoder, ChangesItsBitrateOrSaysThatItCannot) {
  Encoder encoder(
      small_video,
      options({.tuning = Tuning::low_latency, .bitrate = 20'000, .constant_bitrate = true, .gop = 10}));
  const std::vector<Frame> frames = frames_for(encoder, 30);
  for (int index = 0; index < 10; ++index) encoder.send(frames[index]);
  if (hardware() ? !card_.bitrate_change : codec() != Codec::h264) {
    EXPECT_TRUE(
        throws(ErrorCode::unsupported, "cannot change its bitrate", [&] { encoder.set_bitrate(1'000'000); }));
    EXPECT_EQ(encode_all(encoder, {frames[10]}).size(), 11U);
    return;
  }
  encoder.set_bitrate(1'000'000);
  const std::vector<Packet> packets = encode_all(encoder, {frames.begin() + 10, frames.end()});
  ASSERT_EQ(packets.size(), 30U);
  EXPECT_GT(bytes_in({packets.begin() + 20, packets.end()}),
            2 * bytes_in({packets.begin(), packets.begin() + 10}));
}

TEST_P(AnyEncoder, WritesColourAndAspectIntoTheBitstream) {
  VideoDescription video = small_video;
  video.appearance.color = {ColorMatrix::bt709, ColorPrimaries::bt2020, ColorTransfer::hlg, ColorRange::full};
  video.appearance.pixel_aspect = {4, 3};
  Encoder encoder(video, options());
  const Appearance decoded = decode_all(encoder.track(), encode(encoder, 2)).at(0).appearance;
  EXPECT_EQ(decoded.color.matrix, ColorMatrix::bt709);
  EXPECT_EQ(decoded.color.range, ColorRange::full);
  EXPECT_EQ(encoder.track().video.appearance, video.appearance);
  if (codec() == Codec::vp9) return;  // Its bitstream has no room for the rest.
  EXPECT_EQ(decoded.color.primaries, ColorPrimaries::bt2020);
  EXPECT_EQ(decoded.color.transfer, ColorTransfer::hlg);
  if (reorders()) {
    EXPECT_EQ(decoded.pixel_aspect, (Rational{4, 3}));
  }
}

TEST_P(AnyEncoder, HasTheExtradataThatMp4AndMatroskaNeed) {
  const ScratchFolder folder;
  Encoder encoder(small_video, options({.preset = "p3"}));
  const std::vector<Packet> packets = encode(encoder, 8);
  for (const char* name : {"out.mp4", "out.mkv"}) {
    Muxer muxer(folder / name);
    muxer.add_track(encoder.track());
    for (const Packet& packet : packets) muxer.write(packet);
    muxer.finish();
    const std::vector<std::string> times = probe(folder / name, "frame=pts_time");
    ASSERT_EQ(times.size(), 8U) << name;
    EXPECT_EQ(times.front(), "0.000000") << name;
    EXPECT_EQ(times.back(), "0.280000") << name;
  }
}

TEST_P(AnyEncoder, ReadsPooledFramesBeforeTheyAreReused) {
  Encoder encoder(small_video, options({.preset = "p3", .gop = 10}));
  const FramePool pool(context());
  const Stream stream(context());
  for (const Frame& source : frames_for(encoder, 40)) {
    Frame frame = pool.acquire(source.format(), source.width(), source.height());
    copy(source, frame, stream);
    encoder.send(frame);
  }
  EXPECT_TRUE(show_pattern(decode_all(encoder.track(), encode_all(encoder, {})), 40));
}

TEST_P(AnyEncoder, TakesHostFramesAndTheSameFrameTwice) {
  Encoder encoder(small_video, options());
  const std::vector<Frame> frames = frames_for(encoder, 3);
  std::vector<Frame> decoded = decode_all(
      encoder.track(), encode_all(encoder, {frames[0].to_host(), frames[1], frames[1], frames[2].to_host()}));
  ASSERT_EQ(decoded.size(), 4U);
  decoded.erase(decoded.begin() + 1);
  EXPECT_TRUE(show_pattern(decoded, 3));
}

TEST_P(AnyEncoder, ReadsTheApplicationsMemoryAndGivesItBack) {
  Encoder encoder(small_video, options({.preset = "p3"}));
  const std::vector<Frame> frames = frames_for(encoder, 8);
  const std::vector<Frame> twins = frames_for(encoder, 8);
  int released = 0;
  for (std::size_t index = 0; index < frames.size(); ++index) {
    ExternalPixels pixels{.format = encoder.input_format(),
                          .width = small_video.width,
                          .height = small_video.height,
                          .release = [&] { ++released; }};
    for (int plane = 0; plane < plane_count(pixels.format); ++plane) {
      // Every other frame has its planes in separate allocations.
      const Plane rows = (plane > 0 && index % 2 == 1 ? twins : frames)[index].access().plane(plane);
      pixels.planes[plane] = rows.data;
      pixels.pitches[plane] = rows.pitch;
    }
    encoder.send(Frame::wrap(context(), pixels));
  }
  const std::vector<Packet> packets = encode_all(encoder, {});
  EXPECT_EQ(released, 8);
  EXPECT_TRUE(show_pattern(decode_all(encoder.track(), packets), 8));
}

TEST_P(AnyEncoder, HoldsFramesThatTheMemoryBudgetCounts) {
  if (!hardware()) GTEST_SKIP() << "software holds its frames on the host";
  Encoder encoder(small_video, options({.preset = "p4"}));
  const Frame on_host = frames_for(encoder, 1).at(0).to_host();
  trim(context());
  const std::size_t before = resource_use(context()).frame_bytes;
  encoder.send(on_host);
  trim(context());
  EXPECT_GE(resource_use(context()).frame_bytes, before + bytes_of(on_host).size());
}

TEST_P(AnyEncoder, IsCancelledFromAnotherThreadAndKeepsItsPackets) {
  std::stop_source stop;
  EncoderOptions chosen = options({.tuning = Tuning::low_latency});
  chosen.stop = stop.get_token();
  Encoder encoder(small_video, chosen);
  const std::vector<Frame> frames = frames_for(encoder, 3);
  for (const Frame& frame : frames) encoder.send(frame);
  [[maybe_unused]] const auto stopping = std::async(std::launch::async, [&] { return stop.request_stop(); });
  EXPECT_TRUE(throws(ErrorCode::cancelled, "stopped", [&] {
    for (;;) encoder.send(frames[0]);
  }));
  EXPECT_TRUE(throws(ErrorCode::cancelled, "stopped", [&] { encoder.flush(); }));
  std::vector<Packet> packets;
  receive_all(encoder, packets);
  ASSERT_GE(packets.size(), 3U);
  packets.resize(3);
  EXPECT_TRUE(show_pattern(decode_all(encoder.track(), packets), 3));
}

TEST_P(AnyEncoder, KeepsCaptionsAndUserDataWithTheirFrames) {
  Encoder encoder(small_video,
                  options({.preset = "p3", .b_frames = reorders() ? std::optional(2) : std::nullopt}));
  std::vector<Frame> frames = frames_for(encoder, 8);
  for (std::uint8_t index = 0; index < 7; ++index) {
    for (int pair = 0; pair < 8 * index; ++pair)
      frames[index].captions.insert(frames[index].captions.end(), {0xfc, 0, index});
    frames[index].user_data = {{{0, 0, 1}, Bytes(100 * index, 0)}, {{index}, {0, 0, 3}}};
  }
  const std::vector<Frame> decoded = decode_all(encoder.track(), encode_all(encoder, frames));
  ASSERT_TRUE(show_pattern(decoded, 8));
  for (int index = 0; index < 8; ++index) {
    const Frame& expected = reorders() ? frames[index] : frames.back();
    EXPECT_EQ(decoded[index].captions, expected.captions) << index;
    EXPECT_TRUE(decoded[index].user_data == expected.user_data) << index;
  }
}

TEST_P(AnyEncoder, CanBeDroppedAtAnyPoint) {
  for (const int count : {0, 2, 20}) {
    std::vector<Packet> packets;
    {
      Encoder encoder(small_video, options({.preset = "p3", .gop = 8}));
      for (const Frame& frame : frames_for(encoder, count)) encoder.send(frame);
      receive_all(encoder, packets);
    }
    EXPECT_LE(std::ssize(packets), count);
  }
  Encoder unused(small_video, options());
  EXPECT_TRUE(encode_all(unused, {}).empty());
}

INSTANTIATE_TEST_SUITE_P(Cpu, AnyEncoder,
                         testing::Values(BackEnd{"H264", Codec::h264, Backend::software, false},
                                         BackEnd{"Hevc", Codec::hevc, Backend::software, false},
                                         BackEnd{"Av1", Codec::av1, Backend::software, false},
                                         BackEnd{"Vp9", Codec::vp9, Backend::software, false}),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(Gpu, AnyEncoder,
                         testing::Values(BackEnd{"DownloadedH264", Codec::h264, Backend::software, true},
                                         BackEnd{"NvencH264", Codec::h264, Backend::hardware, true},
                                         BackEnd{"NvencHevc", Codec::hevc, Backend::hardware, true},
                                         BackEnd{"NvencAv1", Codec::av1, Backend::hardware, true}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace cuvio::test
