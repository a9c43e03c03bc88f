// Prints Transform's speed as Markdown, beside a device-to-device copy and NPP, and checks what it timed.
// Usage: bench_transform [CLIP]     With a clip, it also measures what each transform costs a decode.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <random>
#include <vector>

#include "cuvio/cuvio.hpp"
#include "gpu_main.hpp"
#include "measure.hpp"
#include "transform_loading.hpp"
#include "transform_npp.hpp"

namespace cuvio::bench {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr PixelFormat planar_f16{Layout::rgb_planar, Sample::f16};
const TransformOptions for_network{.width = 224,
                                   .height = 224,
                                   .format = planar_f16,
                                   .mean = {0.485F, 0.456F, 0.406F},
                                   .deviation = {0.229F, 0.224F, 0.225F}};

/// The median time of a call by the host's clock, from its start until the GPU has finished, in runs of 20
/// ms.
double time_of(const Stream& stream, const std::function<void()>& work) {
  const auto run = [&](int calls) {
    const Stopwatch watch;
    for (int call = 0; call < calls; ++call) work();
    stream.synchronize();
    return watch.seconds() / calls;
  };
  run(1);
  const int calls = static_cast<int>(std::ceil(0.02 / run(1)));
  std::vector<double> times(5);
  for (double& time : times) time = run(calls);
  return median(times);
}

std::size_t bytes_of(const PictureDescription& picture) {
  std::size_t bytes = 0;
  for (int plane = 0; plane < plane_count(picture.format); ++plane) {
    const PlaneShape shape = plane_shape(picture.format, picture.width, picture.height, plane);
    bytes += shape.row_bytes * shape.height;
  }
  return bytes;
}

/// Waves with a little noise, in colours that RGB can hold.
Frame test_picture(int width, int height) {
  Frame frame(Context::cpu(), formats::nv12, width, height);
  frame.appearance.color = {.matrix = ColorMatrix::bt709, .range = ColorRange::limited};
  std::minstd_rand random(1);
  const FrameAccess pixels = frame.access();
  for (int index = 0; index < 2; ++index) {
    const Plane plane = pixels.plane(index);
    for (int y = 0; y < plane.height; ++y) {
      for (int x = 0; x < width; ++x) {
        const double wave = std::abs((x + 3 * y + 200 * index * (x % 2)) % 512 - 256) / 128.0 - 1;
        plane.data[y * plane.pitch + x] = static_cast<std::uint8_t>(
            126 + (index == 0 ? 60 * wave + random() % 8 : 20 * wave + random() % 2));
      }
    }
  }
  return frame;
}

/// GPU memory without padding.
class Tensor {
 public:
  Tensor(const Context& context, std::size_t bytes)
      : frame_(context, formats::gray, row_bytes, static_cast<int>(bytes / row_bytes + 1)), size_(bytes) {}

  std::uint8_t* data() const { return data_; }
  std::size_t size() const { return size_; }

 private:
  static constexpr int row_bytes = 32768;
  Frame frame_;
  std::size_t size_;
  std::uint8_t* data_ = frame_.access().plane(0).data;
};

/// The root mean square difference in 8-bit codes.
double difference(const Bytes& a, const Bytes& b, const TransformOptions& options) {
  const bool is_half = options.format == planar_f16;
  const auto code = [&](const Bytes& bytes, std::size_t index) -> double {
    if (!is_half) return bytes[index];
    const int bits = bytes[2 * index] | bytes[2 * index + 1] << 8;
    const int exponent = bits >> 10 & 31;
    const double magnitude =
        std::ldexp((bits & 1023) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    return (bits >= 0x8000 ? -magnitude : magnitude) * 255 * options.deviation[0];
  };
  const std::size_t count = a.size() / (is_half ? 2 : 1);
  double squares = 0;
  for (std::size_t index = 0; index < count; ++index) squares += std::pow(code(a, index) - code(b, index), 2);
  return std::sqrt(squares / static_cast<double>(count));
}

class Bench {
 public:
  explicit Bench(const Context& gpu) : context_(gpu) {
    try {
      npp_.emplace(context_, stream_);
    } catch (const std::runtime_error& error) {
      fmt::print("NPP is left out: {}. Put its libraries (PyPI: nvidia-npp) on LD_LIBRARY_PATH.\n\n",
                 error.what());
    }
    const Tensor from(context_, std::size_t{512} << 20);
    const Tensor to(context_, from.size());
    const Function copy = driver_.find("cuMemcpyDtoDAsync_v2");
    copy_rate_ = 2.0 * static_cast<double>(from.size()) /
                 time_of(stream_, [&] { copy(to.data(), from.data(), from.size(), stream_.handle()); });
    fmt::print("A device-to-device copy of 512 MiB reads and writes {:.0f} GB/s.\n\n", copy_rate_ / 1e9);
    fmt::print(
        "| job | batch | µs a frame | GB/s | of the copy | target | µs, a call a frame | NPP µs | times NPP "
        "|\n");
    fmt::print("|---|--:|--:|--:|--:|--:|--:|--:|--:|\n");
  }

  using NppJob = std::function<void(const Npp&, const Frame&, std::uint8_t*)>;

  void row(const char* name, const Frame& picture, int count, const TransformOptions& options,
           int target_percent, const NppJob& npp_job = {}) {
    const Transform transform(context_, options);
    const std::size_t bytes = bytes_of(transform.describe(description_of(picture)));
    Bytes wanted(bytes);
    Transform(Context::cpu(), options).apply({&picture, 1}, wanted.data(), bytes, nullptr);
    const std::vector<Frame> batch = copies_of(picture, count);
    const Tensor tensor(context_, bytes * count);
    const auto timed_and_checked = [&](double tolerance, const std::function<void()>& work) {
      driver_.find("cuMemsetD8Async")(tensor.data(), std::uint8_t{0x55}, tensor.size(), stream_.handle());
      const double time = time_of(stream_, work) / count;
      Bytes made(bytes);
      driver_.find("cuMemcpyDtoH_v2")(made.data(), tensor.data() + tensor.size() - bytes, bytes);
      if (const double error = difference(wanted, made, options); !(error <= tolerance)) {
        throw std::runtime_error(fmt::format("{} is {:.2f} codes from what the CPU makes", name, error));
      }
      return time;
    };

    const double time =
        timed_and_checked(1, [&] { transform.apply(batch, tensor.data(), tensor.size(), stream_); });
    const double singly = time_of(stream_,
                                  [&] {
                                    for (const Frame& frame : batch) transform.apply(frame, stream_);
                                  }) /
                          count;
    std::string peer = " | ";
    if (npp_ && npp_job) {
      const double npp_time = timed_and_checked(3, [&] {
        for (int index = 0; index < count; ++index)
          npp_job(*npp_, batch[index], tensor.data() + index * bytes);
      });
      peer = fmt::format("{:.1f} | {:.1f}", npp_time * 1e6, npp_time / time);
    }
    const double rate = static_cast<double>(bytes_of(description_of(picture)) + bytes) / time;
    const std::string target =
        target_percent == 0
            ? ""
            : fmt::format("{}% {}", target_percent, verdict(100 * rate >= target_percent * copy_rate_));
    fmt::print("| {} | {} | {:.2f} | {:.0f} | {:.0f}% | {} | {:.1f} | {} |\n", name, count, time * 1e6,
               rate / 1e9, 100 * rate / copy_rate_, target, singly * 1e6, peer);
  }

 private:
  std::vector<Frame> copies_of(const Frame& picture, int count) const {
    const FramePool pool(context_);
    std::vector<Frame> frames;
    for (int index = 0; index < count; ++index) {
      Frame frame = pool.acquire(picture.format(), picture.width(), picture.height());
      copy(frames.empty() ? picture : frames.front(), frame, stream_);
      frames.push_back(frame);
    }
    return frames;
  }

  Context context_;
  ContextGuard guard_{context_};
  Stream stream_{context_};
  Library driver_{{"libcuda.so.1"}};
  std::optional<Npp> npp_;
  double copy_rate_ = 0;
};

void measure_kernels(const Context& gpu) {
  const Frame hd = test_picture(1920, 1080);
  const Frame uhd = test_picture(3840, 2160);
  const auto npp_rgb = [](const Npp& npp, const Frame& frame, std::uint8_t* out) { npp.to_rgb(frame, out); };
  const auto npp_tensor = [](const Npp& npp, const Frame& frame, std::uint8_t* out) {
    npp.to_tensor(frame, for_network.width, for_network.mean.data(), for_network.deviation.data(), out);
  };
  TransformOptions bilinear = for_network;
  bilinear.filter = Filter::bilinear;

  Bench bench(gpu);
  bench.row("1080p NV12 to RGB", hd, 64, {.format = formats::rgb}, 75, npp_rgb);
  bench.row("4K NV12 to RGB", uhd, 32, {.format = formats::rgb}, 75, npp_rgb);
  bench.row("1080p NV12 to 224x224 normalised float16, bicubic", hd, 64, for_network, 40, npp_tensor);
  bench.row("the same, bilinear", hd, 64, bilinear, 40, npp_tensor);
  bench.row("4K to 1080p NV12, bicubic", uhd, 32, {.width = 1920}, 40);
  bench.row("1080p to 720p NV12, bicubic", hd, 64, {.width = 1280}, 0);
  bench.row("1080p NV12 to yuv420p", hd, 64, {.format = formats::yuv420p}, 0);
  bench.row("1080p NV12, a quarter turn", hd, 64, {.turn = {90}}, 0);
}

void measure_decoding(const Context& gpu, const std::string& clip) {
  const auto decode = [&](const TransformOptions& options) {
    const Stopwatch watch;
    VideoReader reader(clip, {.context = gpu, .transform = options});
    Frame last;
    for (const Frame& frame : reader) last = frame;
    static_cast<void>(last.access());
    return std::pair(reader.status().frames, watch.seconds());
  };
  const std::pair<const char*, TransformOptions> jobs[] = {{"alone", {}},
                                                           {"to 224x224 float16", for_network},
                                                           {"to 720p", {.height = 720}},
                                                           {"a quarter turn", {.turn = {90}}},
                                                           {"to RGB", {.format = formats::rgb}}};
  // The jobs take turns, so that none meets a colder card than the others. Before each timed pass another
  // opens the decoders and allocates that job's frames, which the context keeps.
  constexpr int rounds = 5;
  const std::int64_t frames = decode({}).first;
  std::vector<std::vector<double>> times(std::size(jobs));
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t job = 0; job < std::size(jobs); ++job) {
      const auto& [name, options] = jobs[job];
      decode(options);
      const auto [count, seconds] = decode(options);
      if (count != frames)
        throw std::runtime_error(fmt::format("{} gave {} frames of {}", name, count, frames));
      times[job].push_back(seconds);
    }
  }
  fmt::print(
      "\n| decode, from opening to the last frame | fps | of decode alone (target 95%) |\n|---|--:|---|\n");
  const double alone = median(times[0]);
  for (std::size_t job = 0; job < std::size(jobs); ++job) {
    const double seconds = median(times[job]);
    const std::string share =
        fmt::format("{:.1f}% {}", 100 * alone / seconds, verdict(alone >= 0.95 * seconds));
    fmt::print("| {} | {:.0f} | {} |\n", jobs[job].first, static_cast<double>(frames) / seconds,
               job == 0 ? "" : share);
  }
}

}  // namespace
}  // namespace cuvio::bench

int main(int argc, char** argv) {
  return cuvio::bench::gpu_main(argc, argv, 0, "[CLIP]", [](const cuvio::Context& gpu, const auto& clips) {
    cuvio::bench::measure_kernels(gpu);
    for (const std::string& clip : clips) cuvio::bench::measure_decoding(gpu, clip);
  });
}
