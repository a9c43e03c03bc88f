// The program's picture options and `decode -o`, and the reader's deinterlacing.

#include <filesystem>

#include "cuvio/video_reader.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "transform/fixture.hpp"

namespace cuvio::test {
namespace {

Bytes as_bytes(const std::string& text) { return {text.begin(), text.end()}; }

class PictureOptions : public WithFrames {
 protected:
  /// Six frames of 192x160 in H.264, after `filters`.
  std::string clip(const std::string& filters = "null", const Arguments& more = {}) const {
    Arguments arguments{"-f",  "lavfi", "-i",        "testsrc2=s=192x160:r=25",
                        "-vf", filters, "-frames:v", "6",
                        "-g",  "3",     "-crf",      "12"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    arguments.push_back(folder_ / "in.mp4");
    ffmpeg(arguments);
    return arguments.back();
  }

  std::string interlaced_clip() const { return clip("interlace=lowpass=0", {"-flags", "+ildct+ilme"}); }

  Outcome cuvio(Arguments arguments) const {
    arguments.insert(arguments.begin(), built_program("cuvio"));
    arguments.insert(arguments.end(), {"--device", context().is_gpu() ? "0" : "cpu"});
    return run(arguments);
  }

  Bytes raw(const std::string& input, Arguments flags) const {
    flags.insert(flags.begin(), {"decode", input, "-y", "-o", folder_ / "out.yuv"});
    const Outcome outcome = cuvio(flags);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return as_bytes(read_file(folder_ / "out.yuv"));
  }

  static Bytes filtered(const std::string& input, const std::string& filters) {
    return as_bytes(ffmpeg({"-i", input, "-vf", filters, "-f", "rawvideo", "-"}));
  }

  static std::string probed(const std::string& path, const std::string& fields) {
    return ffprobe({"-count_frames", "-show_entries", "stream=" + fields, "-of", "csv=p=0", path});
  }

  ScratchFolder folder_;
};

TEST_P(PictureOptions, CropAndTurnAsFfmpegDoes) {
  const std::string in = clip();
  EXPECT_EQ(raw(in, {}), filtered(in, "null"));
  EXPECT_EQ(raw(in, {"--crop", "64x48+10+20", "--rotate", "90"}),
            filtered(in, "crop=64:48:10:20,transpose=clock"));
  EXPECT_EQ(raw(in, {"--crop", "62x48", "--rotate", "-180", "--mirror"}), filtered(in, "crop=62:48,vflip"));
}

TEST_P(PictureOptions, ResizeAndOverlayAsFfmpegDoes) {
  const std::string in = clip();
  EXPECT_GT(psnr(raw(in, {"--size", "96x96", "--fit", "letterbox", "--filter", "lanczos"}),
                 filtered(in, "scale=96:80:flags=lanczos,pad=96:96:0:8")),
            36);
  for (const std::string format : {"rgba", "ya8"}) {
    const std::string logo = folder_ / (format + ".png");
    ffmpeg({"-f", "lavfi", "-i", "color=yellow@0.5:s=32x16,format=rgba", "-frames:v", "1", "-pix_fmt", format,
            logo});
    EXPECT_GT(psnr(raw(in, {"--overlay", logo, "--overlay-at", "-9,4"}),
                   filtered(in, "movie=" + logo + ",format=rgba[logo];[in][logo]overlay=152:4")),
              50)
        << format;
  }
}

TEST_P(PictureOptions, WriteY4mAndNumberedImages) {
  const std::string in = clip();
  const Outcome piped = cuvio({"decode", in, "-o", "-", "--pixel-format", "yuv444p10", "--size", "80p"});
  EXPECT_TRUE(piped.out.starts_with("YUV4MPEG2 W96 H80 F25:1 Ip A1:1 C444p10 "));
  EXPECT_NE(piped.err.find("wrote 96x80 yuv444p10"), std::string::npos) << piped.err;

  EXPECT_EQ(cuvio({"decode", in, "-o", folder_ / "%02d.png", "--frames", "4,1,4", "--size", "96x"}).status,
            0);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_.path()), {}), 3);
  EXPECT_GT(
      psnr(
          filtered(folder_ / "04.png", "null"),
          filtered(
              in, "select=eq(n\\,4),scale=96:80:in_h_chr_pos=0:flags=full_chroma_int,format=rgb24,setpts=0")),
      40);
}

TEST_P(PictureOptions, MapHdrOnRequest) {
  const std::string in =
      clip("format=yuv420p10le,setparams=color_trc=arib-std-b67:color_primaries=bt2020:colorspace=bt2020nc");
  const std::string out = folder_ / "sdr.mp4";
  EXPECT_EQ(cuvio({"transcode", in, out, "--tonemap", "--preset", "p1"}).status, 0);
  EXPECT_EQ(probed(out, "color_space,color_transfer,color_primaries"), "bt709,bt709,bt709\n");
  const Bytes plain = filtered(in, "format=yuv420p");
  EXPECT_GT(psnr(raw(in, {"--pixel-format", "yuv420p", "--no-tonemap"}), plain), 45);
  EXPECT_LT(psnr(raw(in, {"--pixel-format", "yuv420p"}), plain), 35);
}

TEST_P(PictureOptions, DeinterlaceAsWellAsFfmpegDoes) {
  const std::string in = interlaced_clip();
  const Bytes truth = as_bytes(
      ffmpeg({"-f", "lavfi", "-i", "testsrc2=s=192x160:r=25", "-frames:v", "12", "-f", "rawvideo", "-"}));
  EXPECT_GT(psnr(raw(in, {"--double-rate"}), truth), psnr(filtered(in, "yadif=send_field"), truth) - 1);

  const std::string out = folder_ / "out.mp4";
  EXPECT_EQ(cuvio({"transcode", in, out, "--double-rate", "--preset", "p1"}).status, 0);
  EXPECT_EQ(probed(out, "field_order,r_frame_rate,nb_read_frames"), "progressive,25/1,12\n");
}

TEST_P(PictureOptions, DeinterlacedFramesAreTheSameByNumber) {
  const std::string in = interlaced_clip();
  const ReaderOptions options{
      .context = context(), .transform = {.width = 96}, .deinterlace = DeinterlaceOptions{}};
  std::vector<Bytes> all;
  for (const Frame& frame : VideoReader(in, options)) all.push_back(bytes_of(frame));
  ASSERT_EQ(all.size(), 6U);

  VideoReader reader(in, options);
  EXPECT_EQ(bytes_of(*reader.read()), all[0]);
  reader.index();
  EXPECT_EQ(bytes_of(*reader.read()), all[1]);
  const FrameNumbers numbers{5, 0, 3, 3, 2};
  const std::vector<Frame> frames = reader.frames(numbers);
  ASSERT_EQ(frames.size(), numbers.size());
  for (std::size_t index = 0; index < frames.size(); ++index)
    EXPECT_EQ(bytes_of(frames[index]), all[numbers[index]]);
  EXPECT_TRUE(throws(ErrorCode::out_of_range, "6", [&] { reader.frame(6); }));
  for (const int start : {0, 3, 5}) {
    reader.seek(start);
    std::vector<Bytes> rest;
    for (const Frame& frame : reader) rest.push_back(bytes_of(frame));
    EXPECT_EQ(rest, std::vector(all.begin() + start, all.end())) << start;
  }
}

TEST_P(PictureOptions, FramesThatGrowAreTransformedOnce) {
  const std::string in = clip();
  const TransformOptions options{.format = formats::rgb, .turn = {90}};
  const Bytes wanted = bytes_of(transformed(VideoReader(in, {.context = context()}).frame(0), options));
  VideoReader reader(in, {.context = context(), .transform = options});
  EXPECT_EQ(bytes_of(*reader.read()), wanted);
  EXPECT_EQ(bytes_of(reader.frame(0)), wanted);

  const Frame memory(context(), formats::gray, 1024, static_cast<int>(wanted.size() / 1024));
  const Stream stream(context());
  reader.frames_into({0}, memory.access(stream).plane(0).data, wanted.size(), stream);
  EXPECT_EQ(bytes_of(memory), wanted);
}

TEST_P(PictureOptions, MistakesGetOneLine) {
  const std::string in = clip();
  const auto fails = [&](int status, const std::string& words, Arguments flags) {
    flags.insert(flags.begin(), {"decode", in});
    const Outcome outcome = cuvio(flags);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    EXPECT_NE(outcome.err.find(words), std::string::npos) << outcome.err;
    EXPECT_EQ(outcome.err.find('\n'), outcome.err.size() - 1) << outcome.err;
  };
  fails(2, "such as 640x360+100+50", {"--crop", "64x"});
  fails(2, "within the 192x160 picture", {"--crop", "200x100"});
  fails(2, "stretch|inside|fill|letterbox", {"--fit", "snug"});
  fails(2, "90, 180, 270", {"--rotate", "45"});
  fails(2, "unknown pixel format", {"--pixel-format", "cmyk"});
  fails(2, "share standard output", {"-o", "-", "--md5"});
  fails(2, "put %d", {"-o", folder_ / "one.png"});
  fails(1, "missing.png", {"--overlay", folder_ / "missing.png"});
  write_file(folder_ / "old.y4m", "old");
  fails(1, "old.y4m", {"-o", folder_ / "old.y4m"});
  EXPECT_EQ(read_file(folder_ / "old.y4m"), "old");
}

CUVIO_ON_EACH_CONTEXT(PictureOptions);

}  // namespace
}  // namespace cuvio::test
