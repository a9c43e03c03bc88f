// Against outsiders: the standards' published values, libswscale and zimg.

#include <cmath>

#include "support/files.hpp"
#include "support/process.hpp"
#include "transform/fixture.hpp"

namespace cuvio::test {
namespace {

constexpr PixelFormat yuv444p10{Layout::yuv444, Sample::u10};
constexpr PixelFormat rgb16{Layout::rgb, Sample::u16};
const Color pq{ColorMatrix::bt2020, ColorPrimaries::bt2020, ColorTransfer::pq};
const Color hlg{ColorMatrix::bt2020, ColorPrimaries::bt2020, ColorTransfer::hlg};

class Outsiders : public WithFrames {
 protected:
  /// What FFmpeg's filters make of `source`, in the size and format of `like`.
  static Components by_ffmpeg(const Frame& source, const std::string& from, const std::string& filters,
                              const std::string& to, const Frame& like) {
    const ScratchFolder folder;
    const Bytes bytes = bytes_of(source);
    write_file(folder / "in", {bytes.begin(), bytes.end()});
    const std::string size = std::to_string(source.width()) + "x" + std::to_string(source.height());
    const std::string made = ffmpeg({"-f", "rawvideo", "-pix_fmt", from, "-s", size, "-i", folder / "in",
                                     "-vf", filters, "-f", "rawvideo", "-pix_fmt", to, "-"});
    return components_of(like.format(), like.width(), like.height(), {made.begin(), made.end()});
  }

  double sdr_gray(const Color& color, double signal, const HdrMetadata& hdr = {}) const {
    Frame source = flat(formats::p016, 2, 2, {256 * (16 + 219 * signal), 32768, 32768}, color);
    source.appearance.hdr = hdr;
    return components_of(transformed(source, {.format = rgb16}))[1].at(0, 0) / 65535;
  }
};

TEST_P(Outsiders, ColorBarsHaveTheStandardsValues) {
  struct Bars {
    ColorMatrix matrix;
    PixelFormat format;
    double level;
    int codes[8][3];  // White, yellow, cyan, green, magenta, red, blue, black.
  };
  // clang-format off
  const Bars standards[] = {
      {ColorMatrix::bt601, formats::yuv444p, 1,
       {{235, 128, 128}, {210, 16, 146}, {170, 166, 16}, {145, 54, 34},
        {106, 202, 222}, {81, 90, 240}, {41, 240, 110}, {16, 128, 128}}},
      {ColorMatrix::bt709, formats::yuv444p, 1,
       {{235, 128, 128}, {219, 16, 138}, {188, 154, 16}, {173, 42, 26},
        {78, 214, 230}, {63, 102, 240}, {32, 240, 118}, {16, 128, 128}}},
      {ColorMatrix::bt709, yuv444p10, 0.75,
       {{721, 512, 512}, {674, 176, 543}, {581, 589, 176}, {534, 253, 207},
        {251, 771, 817}, {204, 435, 848}, {111, 848, 481}, {64, 512, 512}}},
      {ColorMatrix::bt2020, yuv444p10, 1,
       {{940, 512, 512}, {888, 64, 548}, {710, 637, 64}, {658, 189, 100},
        {346, 835, 924}, {294, 387, 960}, {116, 960, 476}, {64, 512, 512}}}};
  // clang-format on
  const auto is_lit = [](int c, int x) { return (x / 4 >> (c == 0 ? 1 : c == 1 ? 2 : 0) & 1) == 0; };
  for (const Bars& bars : standards) {
    const Frame light = painted({Layout::rgb, Sample::f32}, 32, 16,
                                [&](int c, int x, int) { return is_lit(c, x) ? bars.level : 0; });
    const Frame coded =
        painted(bars.format, 32, 16, [&](int c, int x, int) { return bars.codes[x / 4][c]; }, {bars.matrix});
    const Frame shown =
        painted(formats::rgb, 32, 16, [&](int c, int x, int) { return is_lit(c, x) ? 255 * bars.level : 0; });
    EXPECT_TRUE(within(0, components_of(coded),
                       components_of(transformed(light, {.format = bars.format, .matrix = bars.matrix}))));
    EXPECT_TRUE(within(1, components_of(shown), components_of(transformed(coded, {.format = formats::rgb}))));
  }
}

TEST_P(Outsiders, LibswscaleAgrees) {
  // A floating-point target keeps libswscale out of cuvio's own side, where there is no GPU.
  const Frame source = painted(formats::yuv444p, 320, 181, [](int c, int x, int y) {
    return 128 + (c == 0 ? 70 : 15) * std::sin(0.3 * x + c) * std::sin(0.2 * y);
  });
  const std::pair<Filter, std::string> filters[] = {{Filter::bilinear, "bilinear"},
                                                    {Filter::bicubic, "bicubic"},
                                                    {Filter::lanczos, "lanczos"},
                                                    {Filter::area, "area"}};
  for (const auto& [filter, flags] : filters) {
    const Frame light = transformed(source, {.width = 120,
                                             .height = 70,
                                             .format = PixelFormat{Layout::rgb, Sample::f32},
                                             .filter = filter,
                                             .source_color = {ColorMatrix::bt709}});
    // At the edges libswscale repeats pixels, where cuvio weighs the others more.
    const Frame made = transformed(light, {.format = formats::rgb, .crop = Rect{3, 3, 114, 64}});
    const std::string scale = "scale=120:70:in_color_matrix=bt709:flags=accurate_rnd+full_chroma_int+" +
                              flags + ",format=rgb24,crop=114:64:3:3";
    const int tolerance = filter == Filter::bicubic ? 2 : 1;  // Its cubic is a little sharper.
    EXPECT_TRUE(within(tolerance, by_ffmpeg(source, "yuv444p", scale, "rgb24", made), components_of(made)))
        << flags;
  }
}

TEST_P(Outsiders, ZimgAgreesOnHdrBelowTheKnee) {
  if (context().is_gpu()) GTEST_SKIP() << "the kernel is compared with the host's code, and that with zimg";
  if (ffmpeg({"-filters"}).find(" zscale ") == std::string::npos) GTEST_SKIP() << "this FFmpeg has no zscale";
  for (const bool is_pq : {true, false}) {
    // zimg applies HLG's system gamma to each channel, and BT.2100 to the luminance: they agree on greys.
    const Frame source = painted(
        yuv444p10, 256, 16,
        [&](int c, int x, int y) {
          return c == 0 ? 200 + x : 512 + (is_pq ? (c == 1 ? y - 8 : 4 - y / 2) : 0);
        },
        is_pq ? pq : hlg);
    const Frame made = transformed(source, {.format = formats::rgb, .dither = false});
    const std::string zscale = std::string("zscale=min=2020_ncl:pin=2020:rin=limited:npl=203:agamma=0:tin=") +
                               (is_pq ? "smpte2084" : "arib-std-b67") +
                               ":t=709:p=709:m=gbr:r=full,format=gbrp";
    EXPECT_TRUE(within(1, by_ffmpeg(source, "yuv444p10le", zscale, "rgb24", made), components_of(made)));
  }
}

TEST_P(Outsiders, HdrLevelsLandWhereTheStandardsPutThem) {
  // BT.2408's grey card is 26 nits, at 38% of either signal; SDR's white is 203 nits.
  EXPECT_NEAR(sdr_gray(pq, 0.38), std::pow(26 / 203.0, 1 / 2.4), 0.005);
  EXPECT_NEAR(sdr_gray(hlg, 0.38), std::pow(26 / 203.0, 1 / 2.4), 0.005);
  // Reference white is the same light in both, and leaves room for highlights.
  EXPECT_NEAR(sdr_gray(pq, 0.5807), sdr_gray(hlg, 0.75), 0.002);
  EXPECT_NEAR(sdr_gray(hlg, 0.75), 0.9, 0.02);
  EXPECT_NEAR(sdr_gray(hlg, 1), 1, 0.001);
  EXPECT_NEAR(sdr_gray(pq, 0.7518), 1, 0.001);
  EXPECT_EQ(sdr_gray(pq, 0), 0);
  EXPECT_LT(sdr_gray(pq, 0.7518, {.mastering_display = MasteringDisplay{.max_nits = 4000}}), 0.99);
  EXPECT_NEAR(sdr_gray(pq, 0.5807, {.content_light = ContentLight{150}}), 1, 0.001);
}

CUVIO_ON_EACH_CONTEXT(Outsiders);

}  // namespace
}  // namespace cuvio::test
