// Each kernel against the double-precision reference, and each fast one against the plain one: on the GPU,
// and on the host by running their code there. Outputs are poisoned, and all that lies between their rows has
// to stay so.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "cuvio/stream.hpp"
#include "frame/layout_traits.hpp"
#include "kernels/runner.hpp"
#include "support/contexts.hpp"
#include "transform/reference.hpp"
#include "transform/resample_jobs.hpp"
#include "transform/rgb_jobs.hpp"

namespace cuvio::test {
namespace {

using detail::is_float;

constexpr std::uint8_t poison = 0xfd;

/// Where a picture's planes are within a buffer.
struct Placement {
  PictureDescription picture;
  std::array<std::size_t, max_planes> offsets = {};
  std::array<std::size_t, max_planes> pitches = {};
  std::size_t bytes = 0;

  template <class Visit>
  void for_each_row(Visit visit) const {
    for (int plane = 0; plane < plane_count(picture.format); ++plane) {
      const PlaneShape shape = plane_shape(picture.format, picture.width, picture.height, plane);
      for (int row = 0; row < shape.height; ++row)
        visit(offsets[plane] + row * pitches[plane], shape.row_bytes);
    }
  }
};

/// A picture in the midst of poison.
class Canvas {
 public:
  Canvas(const Context& context, const Placement& placement, const Bytes& pixels) : placement_(placement) {
    constexpr int row_bytes = 1024;  // Such rows have no padding.
    const int rows = static_cast<int>(placement.bytes / row_bytes) + 1;
    Bytes bytes(static_cast<std::size_t>(rows) * row_bytes, poison);
    const std::uint8_t* next = pixels.data();
    if (!pixels.empty()) {
      placement.for_each_row([&](std::size_t offset, std::size_t size) {
        std::memcpy(&bytes[offset], next, size);
        next += size;
      });
    }
    buffer_ = frame_from(context, formats::gray, row_bytes, rows, bytes);

    const PictureDescription& picture = placement.picture;
    ExternalPixels external{.format = picture.format,
                            .width = picture.width,
                            .height = picture.height,
                            .pitches = placement.pitches};
    for (int plane = 0; plane < max_planes; ++plane) {
      external.planes[plane] = buffer_.access().plane(0).data + placement.offsets[plane];
    }
    frame_ = Frame::wrap(context, external);
    frame_.appearance = picture.appearance;
  }

  Frame& frame() { return frame_; }

  bool poison_is_whole() const {
    static_cast<void>(frame_.access());
    Bytes bytes = bytes_of(buffer_);
    placement_.for_each_row(
        [&](std::size_t offset, std::size_t size) { std::memset(&bytes[offset], poison, size); });
    return std::ranges::all_of(bytes, [](std::uint8_t byte) { return byte == poison; });
  }

 private:
  Placement placement_;
  Frame buffer_;
  Frame frame_;
};

detail::Planes planes_of(const Frame& frame) {
  detail::Planes planes{};
  for (int index = 0; index < plane_count(frame.format()); ++index)
    planes[index] = frame.access().plane(index);
  return planes;
}

/// Fastest first, as Transform tries them.
enum class Kernel { rgb, matrix, plain };

detail::kernels::TileSize tiles_for(const Frame& source) {
  return static_cast<detail::kernels::TileSize>(source.height() / 2 % 2);
}

/// False if the kernel does not take this job. On the CPU, Transform would give much of it to libswscale.
bool run_kernel(Kernel kernel, const Context& context, const Frame& source, const TransformOptions& options,
                const Frame& target) {
  using namespace detail::kernels;
  const detail::Plan plan = detail::make_plan(description_of(source), options);
  const detail::Planes from = planes_of(source);
  const detail::Planes to = planes_of(target);
  const auto run = [&]<class Job>(const std::vector<Job>& jobs) {
    const ContextGuard guard(context);
    const Stream stream(context);
    Runner(context).run<Job>(jobs, stream);
    stream.synchronize();
    return true;
  };
  if (kernel == Kernel::rgb) {
    std::vector<RgbJob> jobs;
    const auto rgb = detail::RgbJobs::make(plan);
    return rgb && rgb->append(from, to, jobs) && run(jobs);
  }
  const Plane overlay = options.overlay ? planes_of(options.overlay->picture)[0] : Plane{};
  const detail::ResampleJobs resample = detail::ResampleJobs::make(plan, options, overlay).value();
  if (kernel == Kernel::matrix) {
    std::vector<MatrixJob> jobs;
    const auto tiles = tiles_for(source);
    return (!context.is_gpu() || has_matrix_kernel(context)) && resample.append(from, to, tiles, jobs) &&
           run(jobs);
  }
  std::vector<ResampleJob> jobs;
  resample.append(from, to, jobs);
  return run(jobs);
}

/// How a fast kernel's 8-bit samples differ from the plain one's, over many pictures.
struct Differences {
  double samples = 0;
  double up = 0;
  double down = 0;

  void add(const Bytes& plain, const Bytes& fast) {
    samples += static_cast<double>(plain.size());
    for (std::size_t index = 0; index < plain.size(); ++index) {
      up += fast[index] > plain[index] ? 1 : 0;
      down += fast[index] < plain[index] ? 1 : 0;
    }
  }

  double share() const { return (up + down) / samples; }
  double bias() const { return std::abs(up - down) / samples; }
};

class Kernels : public OnEachContext {
 protected:
  int from_to(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool one_in(int count) { return from_to(1, count) == 1; }
  int any_side() { return one_in(4) ? from_to(1, 5) : from_to(1, one_in(8) ? 300 : 70); }

  PixelFormat any_format() {
    return {static_cast<Layout>(from_to(0, 12)), one_in(3) ? Sample::u8 : static_cast<Sample>(from_to(0, 7))};
  }

  Color any_color() {
    constexpr std::array matrices{ColorMatrix::unspecified, ColorMatrix::bt601, ColorMatrix::bt709,
                                  ColorMatrix::bt2020};
    return {.matrix = matrices[from_to(0, 3)],
            .range = static_cast<ColorRange>(from_to(0, 2)),
            .siting = static_cast<ChromaSiting>(from_to(0, 6))};
  }

  Orientation any_turn() { return {90 * from_to(0, 3), one_in(2)}; }

  /// Its colours need no more work than the formats do.
  TransformOptions any_geometry(const PictureDescription& source) {
    TransformOptions options{.fit = static_cast<Fit>(from_to(0, 3)),
                             .filter = static_cast<Filter>(from_to(0, 4))};
    if (one_in(3)) {
      const int x = from_to(0, source.width - 1);
      const int y = from_to(0, source.height - 1);
      options.crop = Rect{x, y, from_to(1, source.width - x), from_to(1, source.height - y)};
    }
    if (one_in(2)) options.turn = any_turn();
    if (!one_in(4)) {
      // The kernel alone shrinks by a limited factor.
      const int least = std::max(source.width, source.height) / 40 + 1;
      options.width = std::max(least, any_side());
      options.height = std::max(least, any_side());
    }
    options.background = {0.1F, 0.9F, 0.4F};
    return options;
  }

  /// Aligned as a decoder's frames are, or at any sample.
  Placement place(const PictureDescription& picture, bool aligned) {
    Placement placement{picture};
    const std::size_t unit = aligned ? 16 : bytes_per_sample(picture.format.sample);
    for (int plane = 0; plane < plane_count(picture.format); ++plane) {
      const PlaneShape shape = plane_shape(picture.format, picture.width, picture.height, plane);
      placement.offsets[plane] = placement.bytes + unit * from_to(1, 9);
      placement.pitches[plane] = ((shape.row_bytes + unit - 1) / unit + from_to(0, 3)) * unit;
      placement.bytes = placement.offsets[plane] + placement.pitches[plane] * shape.height;
    }
    return placement;
  }

  struct Case {
    PictureDescription source;
    TransformOptions options;
    bool aligned;            ///< Only such sources suit the fast kernels.
    double extra_error = 0;  ///< In 8-bit codes.
  };

  /// Rounding may add half a step to the kernel's own error, and dither a whole one.
  double tolerance_of(Kernel kernel, const Case& job, const detail::Plan& plan) const {
    // A GPU divides, and takes sines, with fewer digits than the host.
    const double in_float = (context().is_gpu() ? 0.02 : 0.002) + job.extra_error;
    // The tensor cores work in float16, and a change of colour magnifies what that loses.
    const double error = kernel != Kernel::matrix ? in_float : plan.keeps_color() ? 0.16 : 0.32;
    const Sample sample = plan.target.format.sample;
    return is_float(sample) ? (error / 255 + (sample == Sample::f16 ? 1e-3 : 0)) / job.options.deviation[0]
                            : std::ldexp(error, bit_depth(sample) - 8) + (plan.dithers ? 1 : 0.5);
  }

  /// Checks every kernel that takes the job, and returns the fastest of them.
  Kernel check(const Case& job) {
    const PictureDescription& source = job.source;
    const TransformOptions& options = job.options;
    const detail::Plan plan = detail::make_plan(source, options);
    const PictureDescription& made = plan.target;
    SCOPED_TRACE(fmt::format("case {}: {}x{} {} to {}x{} {}, filter {}", ++cases_, source.width,
                             source.height, to_string(source.format), made.width, made.height,
                             to_string(made.format), static_cast<int>(options.filter)));
    const Bytes pixels = noise(source.format, source.width, source.height, random_);
    const Components wanted =
        reference(source, components_of(source.format, source.width, source.height, pixels), options);
    Canvas from(context(), place(source, job.aligned), pixels);
    const Placement target = place(made, one_in(2));

    std::map<Kernel, Bytes> outputs;
    for (const Kernel kernel : {Kernel::plain, Kernel::matrix, Kernel::rgb}) {
      SCOPED_TRACE(fmt::format("kernel {}", static_cast<int>(kernel)));
      Canvas to(context(), target, {});
      if (!run_kernel(kernel, context(), from.frame(), options, to.frame())) continue;
      EXPECT_TRUE(within(tolerance_of(kernel, job, plan), wanted, components_of(to.frame())));
      EXPECT_TRUE(to.poison_is_whole());
      outputs[kernel] = bytes_of(to.frame());
      if (made.format.sample == Sample::u8) differences_[kernel].add(outputs[Kernel::plain], outputs[kernel]);
    }
    const auto& [fastest, output] = *outputs.begin();
    if (context().is_gpu()) {
      Canvas to(context(), target, {});
      Transform(context(), options).apply(from.frame(), to.frame(), Stream(context()));
      // It uses small tiles for one picture, and others add their terms in another order.
      if (fastest != Kernel::matrix || tiles_for(from.frame()) == detail::kernels::TileSize::small) {
        EXPECT_TRUE(bytes_of(to.frame()) == output) << "Transform did not run the fastest kernel";
      }
      EXPECT_TRUE(within(tolerance_of(fastest, job, plan), wanted, components_of(to.frame())));
      EXPECT_TRUE(to.poison_is_whole());
    }
    return fastest;
  }

  Kernel check(const PictureDescription& source, const TransformOptions& options) {
    return check({source, options, !one_in(4)});
  }

  Kernel matrix_if_there() const {
    return !context().is_gpu() || detail::kernels::has_matrix_kernel(context()) ? Kernel::matrix
                                                                                : Kernel::plain;
  }

  /// True `count` times, unless the test fails first.
  bool more_of(int count) const { return cases_ < count && !HasFailure(); }

  std::mt19937 random_{20240229};
  std::map<Kernel, Differences> differences_;

 private:
  int cases_ = 0;
};

TEST_P(Kernels, ResampleAndConvertBetweenAnyFormats) {
  while (more_of(600)) {
    const PictureDescription source{any_format(), any_side(), any_side(), {.color = any_color()}};
    TransformOptions options = any_geometry(source);
    options.format = any_format();
    if (const Color color = any_color(); one_in(2)) {
      options.matrix = color.matrix;
      options.range = color.range;
      options.siting = color.siting;
    }
    options.dither = one_in(2);
    if (is_float(options.format->sample) && one_in(2)) {
      options.mean = {0.485F, 0.456F, 0.406F};
      options.deviation = {0.224F, 0.229F, 0.25F};
    }
    check(source, options);
  }
}

TEST_P(Kernels, ConvertNv12ToRgbOfTheSameSize) {
  constexpr std::array layouts{Layout::rgb,  Layout::bgr,        Layout::rgba,
                               Layout::bgra, Layout::rgb_planar, Layout::bgr_planar};
  while (more_of(120)) {
    const PictureDescription source{
        formats::nv12, one_in(4) ? from_to(500, 1100) : any_side(), from_to(1, 20), {.color = any_color()}};
    TransformOptions options{.format = PixelFormat{layouts[from_to(0, 5)], Sample::u8}};
    if (source.width > 17 && source.height > 3 && one_in(3))
      options.crop = Rect{16, 2, source.width - 17, source.height - 3};
    EXPECT_EQ(check({source, options, true}), Kernel::rgb);
  }
  // Both work in float, and differ only where a value lies all but halfway between two codes.
  EXPECT_LT(differences_[Kernel::rgb].share(), 1e-4);
}

TEST_P(Kernels, ResampleNv12OnTheTensorCores) {
  if (matrix_if_there() != Kernel::matrix) GTEST_SKIP() << "this GPU has no tensor cores";
  int on_tensor_cores = 0;
  while (more_of(250)) {
    const PictureDescription source{{one_in(4) ? Layout::nv16 : Layout::nv12, Sample::u8},
                                    any_side(),
                                    any_side(),
                                    {.color = any_color()}};
    TransformOptions options = any_geometry(source);
    options.format = {any_format().layout, one_in(3) ? Sample::f16 : Sample::u8};
    options.matrix = one_in(4) ? ColorMatrix::bt709 : ColorMatrix::unspecified;
    on_tensor_cores += check({source, options, true}) == Kernel::matrix ? 1 : 0;
  }
  EXPECT_GE(on_tensor_cores, 240);  // A few jobs do not suit them.
  EXPECT_LT(differences_[Kernel::matrix].share(), 0.015);
  EXPECT_LT(differences_[Kernel::matrix].bias(), 0.001);
}

TEST_P(Kernels, ResizePicturesOfManyTiles) {
  for (const Filter filter : {Filter::nearest, Filter::bicubic, Filter::lanczos}) {
    EXPECT_EQ(check({{formats::nv12, 960, 540}, {.width = 480, .filter = filter}, true}), matrix_if_there());
  }
  const TransformOptions for_network{
      .width = 112, .height = 112, .format = PixelFormat{Layout::rgb_planar, Sample::f16}};
  EXPECT_EQ(check({{formats::nv12, 960, 540}, for_network, true}), matrix_if_there());
  check({formats::p010, 320, 180},
        {.width = 333, .height = 701, .format = formats::bgra, .fit = Fit::letterbox, .turn = {90}});
  check({formats::nv12, 200, 150}, {.format = formats::yuv420p, .turn = {270}});
  check({formats::nv12, 200, 150}, {.width = 100, .turn = {90}, .range = ColorRange::full});
  check({formats::gray, 32768, 2}, {.width = 601, .height = 3});
}

TEST_P(Kernels, BlendAnOverlay) {
  while (more_of(80)) {
    const PictureDescription source{any_format(), any_side(), any_side(), {.color = any_color()}};
    TransformOptions options = any_geometry(source);
    options.format = any_format();
    const int width = from_to(1, 30);
    const int height = from_to(1, 30);
    options.overlay = {
        frame_from(context(), formats::rgba, width, height, noise(formats::rgba, width, height, random_)),
        from_to(0, 9), from_to(0, 9), one_in(2) ? 1.F : 0.6F};
    check(source, options);
  }
}

TEST_P(Kernels, MapHdrToSdr) {
  while (more_of(80)) {
    PictureDescription source{one_in(2) ? formats::p010 : any_format(), from_to(1, 40), from_to(1, 40)};
    source.appearance.color = {ColorMatrix::bt2020, ColorPrimaries::bt2020,
                               one_in(2) ? ColorTransfer::pq : ColorTransfer::hlg};
    if (one_in(2)) source.appearance.hdr.content_light = ContentLight{from_to(300, 10000)};
    TransformOptions options = any_geometry(source);
    options.format = one_in(2) ? formats::rgb : formats::nv12;
    options.tone_map = ToneMap::on;
    options.dither = false;
    // Gamma is infinitely steep at black, where a colour leaves the gamut, so a float's last digits show
    // there.
    EXPECT_EQ(check({source, options, !one_in(4), 2.5}), Kernel::plain);
  }
}

CUVIO_ON_EACH_CONTEXT(Kernels);

}  // namespace
}  // namespace cuvio::test
