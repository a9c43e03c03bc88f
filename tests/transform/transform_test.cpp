#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>

#include "transform/fixture.hpp"

namespace cuvio::test {
namespace {

using Transforms = WithFrames;

const std::uint8_t* address_of(const Frame& frame) { return frame.access().plane(0).data; }

double mean_of(const Samples& samples) {
  return std::accumulate(samples.values.begin(), samples.values.end(), 0.0) / std::ssize(samples.values);
}

TEST_P(Transforms, ReturnTheSourceIfNothingChanges) {
  const Frame source = noisy(formats::p010, 33, 17);
  const Frame same = transformed(source, {.width = 33, .source_color = {.matrix = ColorMatrix::bt709}});
  EXPECT_EQ(address_of(same), address_of(source));
  EXPECT_EQ(same.appearance.color.matrix, ColorMatrix::bt709);
}

TEST_P(Transforms, KeepTheTimingAndUploadHostFrames) {
  Frame source = noisy(formats::nv12, 64, 48);
  source.set_properties({.pts = 9, .duration = 3, .time_base = {1, 90}, .key_frame = true});
  for (const TransformOptions& options : {TransformOptions{}, TransformOptions{.width = 32}}) {
    const Frame made = transformed(source.to_host(), options);
    EXPECT_EQ(made.context(), context());
    EXPECT_EQ(static_cast<const FrameProperties&>(made), source);
    EXPECT_EQ(bytes_of(made), bytes_of(transformed(source, options)));
  }
}

TEST_P(Transforms, RearrangeWithoutLoss) {
  const std::pair<PixelFormat, PixelFormat> pairs[] = {
      {formats::nv12, formats::yuv420p},
      {formats::p010, formats::yuv420p10},
      {formats::yuv420p10, formats::p010},
      {{Layout::nv16, Sample::u16}, {Layout::yuv422, Sample::u16}},
      {{Layout::rgb_planar, Sample::u8}, formats::bgr},
      {{Layout::rgba, Sample::f32}, {Layout::rgba_planar, Sample::f32}}};
  for (const auto& [from, to] : pairs) {
    const Frame source = noisy(from, 131, 77);
    EXPECT_TRUE(within(0, components_of(source), components_of(transformed(source, {.format = to}))))
        << to_string(from);
  }
}

TEST_P(Transforms, CropWithoutLoss) {
  const Frame source = noisy(formats::p010, 90, 60);
  const Components all = components_of(source);
  const Frame wanted = painted(formats::p010, 41, 31, [&](int c, int x, int y) {
    return c == 0 ? all[c].at(x + 6, y + 10) : all[c].at(x + 3, y + 5);
  });
  EXPECT_EQ(bytes_of(transformed(source, {.crop = Rect{6, 10, 41, 31}})), bytes_of(wanted));
}

TEST_P(Transforms, TurnClockwiseAndThenMirrorWithoutLoss) {
  Frame small = frame_from(context(), formats::gray, 3, 2, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(bytes_of(transformed(small, {.turn = {90}})), (Bytes{4, 1, 5, 2, 6, 3}));
  EXPECT_EQ(bytes_of(transformed(small, {.turn = {180}})), (Bytes{6, 5, 4, 3, 2, 1}));
  EXPECT_EQ(bytes_of(transformed(small, {.turn = {-90}})), (Bytes{3, 6, 2, 5, 1, 4}));
  EXPECT_EQ(bytes_of(transformed(small, {.turn = {0, true}})), (Bytes{3, 2, 1, 6, 5, 4}));
  small.appearance.orientation = {90, true};
  EXPECT_EQ(bytes_of(transformed(small, {})), (Bytes{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(bytes_of(transformed(small, {.turn = {90}})), (Bytes{3, 2, 1, 6, 5, 4}));

  for (const int width : {70, 71}) {
    const Frame source = noisy(formats::nv12, width, 38);
    Frame turned = source;
    for (int quarter = 0; quarter < 4; ++quarter) turned = transformed(turned, {.turn = {90}});
    EXPECT_EQ(bytes_of(turned), bytes_of(source));
  }
}

// With no GPU this is libswscale, whose edges and rounding differ a little.
TEST_P(Transforms, ResizeAndConvertAsTheReferenceDoes) {
  const auto waves = [](int c, int x, int y) {
    return 128 + (c == 0 ? 60 : 20) * std::sin(0.21 * x + c) * std::cos(0.17 * y);
  };
  const Frame yuv = painted(formats::nv12, 160, 96, waves, {.matrix = ColorMatrix::bt709});
  const Frame full =
      painted(formats::yuv420p, 160, 96, waves, {.range = ColorRange::full, .siting = ChromaSiting::center});
  const Frame rgb = painted(formats::bgra, 160, 96, waves);
  const Frame deep = painted(formats::p010, 160, 96, [&](int c, int x, int y) { return 4 * waves(c, x, y); });
  const TransformOptions all[] = {{.width = 80},
                                  {.width = 240, .format = formats::yuv420p, .filter = Filter::lanczos},
                                  {.format = formats::rgb},
                                  {.format = formats::yuv444p},
                                  {.width = 100, .format = formats::bgra, .filter = Filter::bilinear},
                                  {.width = 64,
                                   .height = 64,
                                   .format = formats::nv12,
                                   .fit = Fit::letterbox,
                                   .turn = {90},
                                   .background = {1, 0.5F, 0}},
                                  {.width = 64,
                                   .height = 64,
                                   .format = formats::p010,
                                   .fit = Fit::fill,
                                   .filter = Filter::area,
                                   .turn = {0, true}},
                                  {.format = formats::gray, .crop = Rect{3, 5, 77, 51}}};
  for (const Frame& source : {yuv, full, rgb, deep}) {
    for (const TransformOptions& options : all) {
      const Frame made = transformed(source, options);
      const double tolerance = std::ldexp(context().is_gpu() ? 1 : 2, bit_depth(made.format().sample) - 8);
      EXPECT_TRUE(within(tolerance, reference(description_of(source), components_of(source), options),
                         components_of(made)))
          << to_string(source.format()) << " with options " << &options - all;
    }
  }
}

TEST_P(Transforms, KeepEachFieldsColorToItself) {
  for (const PixelFormat format :
       {formats::yuv422p, formats::yuv444p, PixelFormat{Layout::nv16, Sample::u8}}) {
    const auto by_row = [](int component, int, int y) {
      return component == 0 ? 20 + y : y % 2 == 0 ? 60 : 200;
    };
    Frame source = painted(format, 64, 51, by_row);
    source.appearance.field_order = FieldOrder::top_first;
    const auto expected = [&](int component, int x, int y) { return by_row(component, x, y + 2); };
    const Frame made = transformed(source, {.format = formats::nv12, .crop = Rect{0, 2, 64, 48}});
    EXPECT_GT(psnr(bytes_of(made), paint(formats::nv12, 64, 48, expected)), 50) << to_string(format);
  }
}

TEST_P(Transforms, ShrinkWithoutAliasing) {
  const Frame stripes = painted(formats::gray, 300, 200, [](int, int x, int y) { return (x + y) % 2 * 200; });
  const Components gray = components_of(flat(formats::gray, 30, 20, {100}));
  for (const Filter filter : {Filter::bilinear, Filter::bicubic, Filter::lanczos, Filter::area}) {
    EXPECT_TRUE(within(2, gray, components_of(transformed(stripes, {.width = 30, .filter = filter}))));
  }
}

TEST_P(Transforms, ShrinkByThousands) {
  const Frame source = painted(formats::nv12, 4096, 256, [](int c, int x, int y) {
    return c == 0 ? 40 + x / 24 + y % 7 : 100 + x / 40;
  });
  for (const Filter filter : {Filter::lanczos, Filter::area}) {
    const TransformOptions options{.width = 2, .height = 1, .format = formats::rgb, .filter = filter};
    EXPECT_TRUE(within(1, reference(description_of(source), components_of(source), options),
                       components_of(transformed(source, options))));
  }
}

TEST_P(Transforms, DitherWhenBitsAreDropped) {
  const Frame source = flat(formats::p010, 64, 64, {401, 512, 515});
  const Components dithered = components_of(transformed(source, {.format = formats::nv12}));
  EXPECT_NEAR(mean_of(dithered[0]), 100.25, 0.02);
  EXPECT_EQ(mean_of(dithered[1]), 128);
  EXPECT_NEAR(mean_of(dithered[2]), 128.75, 0.02);
  EXPECT_EQ(mean_of(components_of(transformed(source, {.format = formats::nv12, .dither = false}))[0]), 100);
}

TEST_P(Transforms, PlaceAnOverlayFromTheFarEdges) {
  const Overlay logo{flat(formats::rgb, 2, 1, {255, 255, 255}).to_host(), -1, -2, 0.2F};
  const Frame made = transformed(flat(formats::gray, 3, 3, {5}), {.overlay = logo});
  EXPECT_EQ(bytes_of(made), (Bytes{5, 5, 5, 5, 55, 55, 5, 5, 5}));
}

TEST_P(Transforms, WriteABatchOfDifferentFramesIntoOneTensor) {
  Frame turned = noisy(formats::yuv444p, 50, 90);
  turned.appearance.orientation = {270};
  const std::vector<Frame> mixed{noisy(formats::yuv420p, 200, 120), noisy(formats::p010, 31, 33), turned,
                                 noisy(formats::bgr, 8, 5).to_host(), noisy(formats::p016, 6000, 4)};
  std::vector<Frame> alike;
  while (alike.size() < 40) alike.push_back(noisy(formats::nv12, 24, 20));
  const TransformOptions nchw{.width = 24,
                              .height = 20,
                              .format = PixelFormat{Layout::rgb_planar, Sample::f16},
                              .mean = {0.5F, 0.4F, 0.3F}};
  const TransformOptions nhwc{.width = 24, .height = 20, .format = formats::rgb};
  for (const auto& [batch, options] :
       {std::pair(mixed, nchw), std::pair(mixed, nhwc), std::pair(alike, nhwc), std::pair(alike, nchw)}) {
    Bytes wanted;
    for (const Frame& frame : batch)
      std::ranges::copy(bytes_of(transformed(frame, options)), std::back_inserter(wanted));
    const std::size_t size = wanted.size();
    wanted.resize(size + 64, 0xfd);
    const Frame memory = flat(formats::gray, 1024, static_cast<int>(wanted.size() / 1024 + 1), {0xfd});
    const Stream stream(context());
    Transform(context(), options).apply(batch, memory.access(stream).plane(0).data, size, stream);
    Bytes made = bytes_of(memory);
    made.resize(wanted.size());
    EXPECT_EQ(made, wanted) << to_string(*options.format);
  }
}

TEST_P(Transforms, ReadAndWriteBfloat16AndTakeASourcesRange) {
  const PixelFormat floats{Layout::rgb_planar, Sample::f32};
  const PixelFormat brain_floats{Layout::rgb_planar, Sample::bf16};
  // The last lies halfway between two of bfloat16's values, and goes to the even one.
  const Frame narrow = transformed(flat(floats, 8, 4, {-1, 0.5, 0.5 + 3. / 512}), {.format = brain_floats});
  const Bytes bytes = bytes_of(narrow);
  EXPECT_EQ((Bytes{bytes[0], bytes[1], bytes[64], bytes[65], bytes[128], bytes[129]}),
            (Bytes{0x80, 0xbf, 0x00, 0x3f, 0x02, 0x3f}));
  // The wide picture is shrunk in two steps.
  for (const Frame& source : {narrow, transformed(narrow, {.width = 6000, .height = 4, .format = floats})}) {
    const Bytes rgb = bytes_of(
        transformed(source, {.width = 2, .height = 2, .format = formats::rgb, .value_range = {-1, 1}}));
    EXPECT_EQ(Bytes(rgb.begin(), rgb.begin() + 3), (Bytes{0, 191, 192}));
  }
  const Frame same_format = transformed(flat(floats, 2, 2, {0, 51, 255}), {.value_range = {0, 255}});
  EXPECT_NEAR(components_of(same_format)[1].at(0, 0), 0.2, 1e-6);
}

TEST_P(Transforms, RefuseTargetsThatDoNotFit) {
  const Transform halve(context(), {.width = 16});
  const Stream stream(context());
  Frame square = noisy(formats::gray, 32, 32);
  const std::vector<Frame> batch{square, noisy(formats::gray, 32, 16)};
  void* const memory = square.access().plane(0).data;
  const auto refused = [](const char* words, auto work) {
    return throws(ErrorCode::invalid_argument, words, work);
  };
  EXPECT_TRUE(refused("take 512 bytes", [&] { halve.apply(batch, memory, 511, stream); }));
  EXPECT_TRUE(refused("frame 1 of the batch becomes 16x8", [&] { halve.apply(batch, memory, 512, stream); }));
  EXPECT_TRUE(refused("null", [&] { halve.apply(batch, nullptr, 512, stream); }));
  EXPECT_TRUE(refused("its target is 32x32", [&] { halve.apply(batch[1], square, stream); }));
  EXPECT_TRUE(refused("into its source",
                      [&] { Transform(context(), {.turn = {90}}).apply(square, square, stream); }));
  EXPECT_TRUE(refused("no pixels", [&] { halve.apply({}, stream); }));
}

TEST_P(Transforms, ServeSeveralThreadsAndManyKindsOfSource) {
  const Transform transform(context(), {.width = 32, .height = 18});
  std::vector<Frame> sources;
  std::vector<Bytes> wanted;
  for (int index = 0; index < 80; ++index) {
    sources.push_back(noisy(formats::nv12, 40 + 2 * index, 30));
    wanted.push_back(bytes_of(transformed(sources.back(), {.width = 32, .height = 18})));
  }
  std::vector<std::future<std::vector<Bytes>>> threads(7);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      const Stream stream(context());
      std::vector<Bytes> made(sources.size());
      std::ranges::transform(sources, made.begin(),
                             [&](const Frame& source) { return bytes_of(transform.apply(source, stream)); });
      return made;
    });
  }
  for (auto& thread : threads) EXPECT_TRUE(thread.get() == wanted);
}

CUVIO_ON_EACH_CONTEXT(Transforms);

}  // namespace
}  // namespace cuvio::test
