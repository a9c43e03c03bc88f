// FFmpeg's NVENC encoders are known to work on real cards. For equal options cuvio must hand NVENC the same
// parameters, field by field, but for the differences that have their reasons here.

#include <map>

#include "checks/ffmpeg_on_doubles.hpp"
#include "cuda/cuda_double.hpp"
#include "encode/clips.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"

namespace cuvio::test {
namespace {

namespace nvenc = doubles::nvenc;

struct Difference {
  std::string_view field;  ///< Any whose name holds this.
  const char* reason;
};

constexpr Difference differences[] = {
    {"frameIdx", "The header asks for a count from 0, which FFmpeg 5.1 leaves at 0."},
    {"RCQP", "FFmpeg starts a variable rate at QP 26 whatever the target; cuvio lets the driver choose."},
    {"inputDuration", "NVENC only hands it back; cuvio keeps durations itself."},
    {"enableTimeCode", "FFmpeg 9 is ready to pass time codes on, and frames here have none."},
    {"bitstreamRestrictionFlag", "cuvio sets it for H.264, as FFmpeg 9 does and 5.1 does not."},
    {"outputBufferingPeriodSEI", "cuvio sets it for a constant rate, as FFmpeg 5.1 does and 9 does not."},
    {"aqStrength", "FFmpeg's default is 8; 0 lets the driver choose."},
    {"videoFormat", "FFmpeg leaves 0, which claims analogue component video; 5 is unspecified."},
    {"videoSignalTypePresentFlag", "With that 0, FFmpeg has a signal type to write even for untagged video."},
};

struct Job {
  const char* name;
  const char* ffmpeg_options;
  Codec codec;
  Compression compression;
  VideoDescription video = small_video;
  bool repeat_headers = false;
};

void PrintTo(const Job& job, std::ostream* out) { *out << job.name; }

constexpr int frame_count = 3;

std::string value_of(const nvenc::Fields& fields, const std::string& name) {
  return fields.contains(name) ? fields.at(name) : "nothing";
}

class NvencBesideFfmpeg : public GpuTest, public testing::WithParamInterface<Job> {};

TEST_P(NvencBesideFfmpeg, GetsTheSameParameters) {
  const Job& job = GetParam();
  const ScratchFolder folder;
  Arguments arguments = split("-f lavfi -i testsrc2=192x128:r=25 -frames:v 3 -g 250 -c:v " +
                                  to_string(job.codec) + "_nvenc " + job.ffmpeg_options,
                              ' ');
  arguments.push_back(folder / (job.repeat_headers ? "out.ts" : "out.mp4"));
  const doubles::FfmpegRun peer = doubles::ffmpeg_on_doubles(arguments);
  if (peer.unsuited()) GTEST_SKIP() << peer.outcome.err;
  ASSERT_EQ(peer.outcome.status, 0) << peer.outcome.err;

  Encoder encoder(job.video, {.context = context(),
                              .codec = job.codec,
                              .backend = Backend::hardware,
                              .compression = job.compression,
                              .repeat_headers = job.repeat_headers});
  encode_all(encoder, patterns(context(), job.video, frame_count));
  const nvenc::Fields ours = nvenc::sessions().back().fields;

  nvenc::Fields names = ours;
  names.insert(peer.fields.begin(), peer.fields.end());
  ASSERT_GT(names.size(), 150U);
  for (const auto& [name, unused] : names) {
    const std::string& field = name;
    const auto explains = [&](const Difference& known) {
      return field.find(known.field) != std::string::npos;
    };
    if (std::any_of(std::begin(differences), std::end(differences), explains)) continue;
    EXPECT_EQ(value_of(ours, name), value_of(peer.fields, name)) << name << ": cuvio's, then FFmpeg's";
  }
}

VideoDescription video_in(PixelFormat format, Appearance appearance = {}) {
  return {small_video.width, small_video.height, format, small_video.frame_rate, appearance};
}

const Job jobs[] = {
    {"H264Default", "-pix_fmt nv12 -profile:v high -cq 23 -maxrate 10M", Codec::h264, {}},
    {"H264CappedQuality",
     "-pix_fmt nv12 -profile:v high -preset p7 -cq 20.5 -maxrate 3M",
     Codec::h264,
     {.preset = "p7", .quality = 20.5, .max_bitrate = 3'000'000}},
    {"H264Qp",
     "-pix_fmt nv12 -profile:v high -preset p2 -b:v 0 -rc constqp -init_qpP 25 -init_qpI 22 -init_qpB 27",
     Codec::h264,
     {.preset = "veryfast", .qp = 25}},
    {"H264Vbr",
     "-pix_fmt nv12 -profile:v high -b:v 2M -maxrate 4M -bufsize 8M -g 60 -bf 2 -rc-lookahead 16 -spatial-aq "
     "1",
     Codec::h264,
     {.bitrate = 2'000'000, .gop = 60, .b_frames = 2, .lookahead = 16, .adaptive_quantization = true}},
    {"H264LowLatency",
     "-pix_fmt nv12 -profile:v high -preset p1 -tune ll -rc cbr -b:v 2M -maxrate 2M -bufsize 80k -bf 0 "
     "-zerolatency 1 -delay 0",
     Codec::h264,
     {.preset = "p1", .tuning = Tuning::low_latency, .bitrate = 2'000'000, .constant_bitrate = true},
     small_video,
     true},
    {"H264Lossless", "-pix_fmt nv12 -tune lossless -b:v 0", Codec::h264, {.lossless = true}},
    {"H264FullChroma", "-pix_fmt yuv444p -cq 23 -maxrate 10M", Codec::h264, {}, video_in(formats::yuv444p)},
    {"H264Rgb",
     "-pix_fmt bgr0 -profile:v high -cq 23 -maxrate 10M -colorspace bt470bg -color_range tv",
     Codec::h264,
     {},
     video_in(formats::bgra)},
    {"H264Tagged",
     "-vf "
     "format=yuv444p,setsar=4/3,setparams=range=pc:colorspace=bt709:color_primaries=bt709:color_trc=bt709 "
     "-pix_fmt "
     "yuv444p -cq 23 -maxrate 10M",
     Codec::h264,
     {},
     video_in(formats::yuv444p,
              {{ColorMatrix::bt709, ColorPrimaries::bt709, ColorTransfer::bt709, ColorRange::full}, {4, 3}})},
    {"HevcDefault", "-pix_fmt nv12 -cq 23 -maxrate 10M", Codec::hevc, {}},
    {"HevcCbr",
     "-pix_fmt nv12 -preset p6 -tune ull -rc cbr -b:v 1M -maxrate 1M -bufsize 40k -bf 0 -zerolatency 1",
     Codec::hevc,
     {.preset = "p6", .tuning = Tuning::ultra_low_latency, .bitrate = 1'000'000, .constant_bitrate = true},
     small_video,
     true},
    {"HevcHdr",
     "-vf format=p010le,setparams=colorspace=bt2020nc:color_primaries=bt2020:color_trc=smpte2084 -cq 23 "
     "-maxrate 10M",
     Codec::hevc,
     {},
     video_in(formats::p010, {{ColorMatrix::bt2020, ColorPrimaries::bt2020, ColorTransfer::pq}})},
    {"HevcDeepFullChroma",
     "-pix_fmt yuv444p16le -cq 23 -maxrate 10M",
     Codec::hevc,
     {},
     video_in({Layout::yuv444, Sample::u10_msb})},
    {"HevcLossless", "-pix_fmt nv12 -tune lossless -b:v 0", Codec::hevc, {.lossless = true}},
    {"Av1Default", "-pix_fmt nv12 -cq 28 -maxrate 10M", Codec::av1, {}},
    {"Av1Anamorphic",
     "-vf setsar=4/3 -pix_fmt p010le -b:v 1M -maxrate 2M -bufsize 4M",
     Codec::av1,
     {.bitrate = 1'000'000},
     video_in(formats::p010, {.pixel_aspect = {4, 3}})},
};

INSTANTIATE_TEST_SUITE_P(Doubles, NvencBesideFfmpeg, testing::ValuesIn(jobs),
                         testing::PrintToStringParamName());

/// libavcodec's own way to the chip, in this process.
class LibavcodecNvenc : public GpuTest {};

TEST_F(LibavcodecNvenc, ReadsFramesWhereTheyLieOnTheSharedContext) {
  const std::vector<Frame> frames = patterns(context(), small_video, 10);
  doubles::cuda::monitor().clear();
  std::optional<Encoder> encoder;
  try {
    encoder.emplace(small_video,
                    EncoderOptions{.context = context(), .encoder = "h264_nvenc", .time_base = {1, 90000}});
  } catch (const Error& error) {
    if (nvenc::monitor().calls("nvEncOpenEncodeSessionEx") > 1) throw;
    nvenc::monitor().clear();
    GTEST_SKIP() << "this FFmpeg has no NVENC of the double's version: " << error.what();
  }
  const std::vector<Packet> packets = encode_all(*encoder, frames);
  EXPECT_TRUE(encoder->backend().hardware);
  EXPECT_EQ(doubles::cuda::monitor().calls("cuMemcpy2DAsync"), 0U);
  EXPECT_EQ(nvenc::sessions().back().context, context().handle());
  EXPECT_EQ(nvenc::sessions().back().inputs.at(3),
            reinterpret_cast<std::uintptr_t>(frames[3].access().plane(0).data));
  for (const Packet& packet : packets) EXPECT_LE(packet.dts, packet.pts);
  EXPECT_TRUE(show_pattern(decode_all(encoder->track(), packets), 10));

  nvenc::configure({.has_encoder = false});
  EXPECT_TRUE(throws(ErrorCode::unavailable, "cannot open h264_nvenc: this GPU has no NVENC",
                     [&] { Encoder(small_video, {.context = context(), .encoder = "h264_nvenc"}); }));
  encoder.reset();
  nvenc::reset();  // FFmpeg does not destroy a session that fails to open.
}

}  // namespace
}  // namespace cuvio::test
