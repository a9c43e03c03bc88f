// usage: bench_shared_context CLIP [streams|kernels|waits]...
// Compares one shared context with a cuCtxCreate context for each stream, both through the library, and
// prints a Markdown table. The clip should have 3000 frames or more. Each case runs in a fresh process.

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <latch>
#include <mutex>
#include <string_view>
#include <thread>

#include "cuvio/cuvio.hpp"
#include "gpu_main.hpp"
#include "measure.hpp"
#include "shared_context_application.hpp"

namespace cuvio::bench {
namespace {

constexpr int many = 32;
constexpr double window_seconds = 1.5;

struct Setup {
  bool shared = true;  ///< Else each stream has a context from cuCtxCreate.

  /// Each reader has its default options, and reads flat out while the others still open. Otherwise it has
  /// one engine, and waits for the others after its first frame.
  bool eager = false;
};

void sleep_for(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

[[noreturn]] void give_up(std::string_view why) {
  fmt::print(stderr, "{}\n", why);
  _exit(1);
}

/// Runs `measure` in a child, so that it starts the driver itself and has the GPU's memory to itself.
template <class Measure>
auto in_a_fresh_process(const Measure& measure) {
  using Result = decltype(measure());
  auto* const result = static_cast<Result*>(
      mmap(nullptr, sizeof(Result), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  if (fork() == 0) {
    try {
      *result = measure();
    } catch (const std::exception& error) {
      give_up(error.what());
    }
    _exit(0);
  }
  int status = -1;
  wait(&status);
  if (status != 0) give_up("a measurement failed");
  return *result;
}

std::size_t luma_hash(const Frame& frame) {
  const FrameAccess pixels = frame.to_host().access();
  const Plane luma = pixels.plane(0);
  std::size_t hash = 0;
  for (int row = 0; row < luma.height; ++row) {
    const std::string_view bytes(reinterpret_cast<const char*>(luma.data + row * luma.pitch), luma.width);
    hash = hash * 31 + std::hash<std::string_view>()(bytes);
  }
  return hash;
}

struct Clip {
  static constexpr int checked_frame = 10;

  std::string path;
  std::size_t hash = 0;  ///< Of that frame, from the software decoder.
};

/// Readers that run until the process ends, each on its own thread.
class Streams {
 public:
  /// Returns when each has delivered its first frame.
  static Streams& open(const Clip& clip, int count, Setup setup) {
    Streams& streams = *new Streams(count);
    for (int index = 0; index < count; ++index) {
      std::thread([=, &streams] { streams.read(clip, setup); }).detach();
    }
    streams.opened_.wait();
    return streams;
  }

  /// Frames per second, over all streams, while `work` runs.
  template <class Work>
  double rate_during(const Work& work) {
    checked_.wait();
    const std::int64_t before = frames_;
    const Stopwatch watch;
    work();
    return static_cast<double>(frames_ - before) / watch.seconds();
  }

  const Context& a_context() const { return *a_context_; }

 private:
  explicit Streams(int count) : opened_(count), checked_(count) {}

  void read(const Clip& clip, Setup setup) try {
    const Context context = setup.shared ? Context::primary() : Context::adopt(create_context());
    std::call_once(noted_, [&] { a_context_ = context; });
    for (std::int64_t index = 0;;) {
      VideoReader reader(clip.path,
                         {.context = context, .backend = Backend::hardware, .engines = setup.eager ? 0 : 1});
      for (; const std::optional<Frame> frame = reader.read(); ++index, ++frames_) {
        if (index == 0) setup.eager ? opened_.count_down() : opened_.arrive_and_wait();
        if (index != Clip::checked_frame) continue;
        if (luma_hash(*frame) != clip.hash) give_up("a stream's frame differs from the software decoder's");
        checked_.count_down();
      }
    }
  } catch (const std::exception& error) {
    give_up(error.what());
  }

  std::latch opened_;
  std::latch checked_;
  std::atomic<std::int64_t> frames_ = 0;
  std::once_flag noted_;
  std::optional<Context> a_context_;
};

struct Crowd {
  double open_seconds = 0;
  double rate = 0;
  double cores = 0;
  double mebibytes = 0;
};

Crowd measure_crowd(const Clip& clip, Setup setup) {
  Crowd crowd;
  const Stopwatch opening;
  Streams& streams = Streams::open(clip, many, setup);
  crowd.open_seconds = opening.seconds();
  sleep_for(0.3);
  crowd.rate = streams.rate_during([&] {
    const Stopwatch watch;
    sleep_for(window_seconds);
    crowd.cores = watch.cores();
  });
  crowd.mebibytes = static_cast<double>(streams.a_context().memory().used_bytes() >> 20);
  return crowd;
}

struct Engines {
  int count = 0;
  double rate = 0;  ///< Of one.
};

Engines measure_engines(const Clip& clip) {
  const int count = Decoder(Demuxer(clip.path).best_video_track(), {.backend = Backend::hardware}).engines();
  return {count, Streams::open(clip, 1, {}).rate_during([] { sleep_for(1); })};
}

struct Neighbors {
  double share = 0;  ///< Of the rate that the application's kernels have alone.
  double decode_rate = 0;
};

Neighbors measure_neighbors(const Clip& clip, int decoders, Setup setup) {
  const Workload workload;
  const double alone = workload.launches_per_second(0.3);
  Neighbors neighbors;
  neighbors.decode_rate = Streams::open(clip, decoders, setup).rate_during([&] {
    neighbors.share = workload.launches_per_second(1) / alone;
  });
  return neighbors;
}

struct Waits {
  double cuvio_cores = 0;
  double runtime_cores = 0;
};

/// The library's three kinds of wait at once, under the flag that asks for spinning.
Waits measure_waits() {
  const Context context = Context::primary();
  context.set_scheduling(Scheduling::spin);
  const Workload workload;
  const Stream stream(context);
  const Frame frame(context, formats::nv12, 64, 64);
  {
    const FrameAccess written = frame.access(stream);
    workload.queue(stream, 2);
  }
  const Stopwatch sleeping;
  {
    const std::jthread on_the_context([&] { context.synchronize(); });
    const std::jthread on_the_frame([&] { frame.to_host(); });
    stream.synchronize();
  }
  const double cuvio_cores = sleeping.cores();
  if (sleeping.seconds() < 1.5) give_up("the waits ended before the kernel");

  workload.queue(stream, 0.3);
  const Stopwatch spinning;
  wait_with_the_runtime(stream);
  return {cuvio_cores, spinning.cores()};
}

Clip examine(const std::string& path) {
  return {path, in_a_fresh_process([&] {
            VideoReader reader(path, {.context = Context::cpu()});
            for (int index = 0; index < Clip::checked_frame; ++index) reader.read();
            return luma_hash(reader.read().value());
          })};
}

void report_crowds(const Clip& clip, const Engines& engines) {
  const Crowd shared = in_a_fresh_process([&] { return measure_crowd(clip, {}); });
  const Crowd eager = in_a_fresh_process([&] { return measure_crowd(clip, {.eager = true}); });
  const Crowd apart = in_a_fresh_process([&] { return measure_crowd(clip, {.shared = false}); });
  const auto row = [&](const char* name, const char* target, const auto& cell) {
    fmt::print("| {} | {} | {} | {} | {} |\n", name, cell(shared), cell(eager), cell(apart), target);
  };
  const double ceiling = engines.count * engines.rate;
  fmt::print("| {} streams | shared context | shared, eager | a context each | target |\n", many);
  fmt::print("|---|---|---|---|---|\n");
  row("GPU memory in all", "3072 MiB", [](const Crowd& c) { return fmt::format("{:.0f} MiB", c.mebibytes); });
  row("until each has a frame", "2 s",
      [](const Crowd& c) { return fmt::format("{:.2f} s", c.open_seconds); });
  row("rate, and share of the ceiling", "95%",
      [&](const Crowd& c) { return fmt::format("{:.0f} fps, {:.1f}%", c.rate, 100 * c.rate / ceiling); });
  row("CPU", "", [](const Crowd& c) { return fmt::format("{:.1f} cores", c.cores); });
  fmt::print("\nThe ceiling is {} engines at one decoder's {:.0f} fps.\n", engines.count, engines.rate);
  fmt::print("Eager streams have default options, and are read flat out while the others still open.\n\n");
}

void report_neighbors(const Clip& clip, int decoders) {
  const Neighbors shared = in_a_fresh_process([&] { return measure_neighbors(clip, decoders, {}); });
  const Neighbors apart =
      in_a_fresh_process([&] { return measure_neighbors(clip, decoders, {.shared = false}); });
  fmt::print("| 200 µs kernels beside {} decoders | shared context | a context each | target |\n", decoders);
  fmt::print("|---|---|---|---|\n");
  fmt::print("| their rate, against that alone | {:.1f}% | {:.1f}% | 95% |\n", 100 * shared.share,
             100 * apart.share);
  fmt::print("| decoding meanwhile | {:.0f} fps | {:.0f} fps | |\n\n", shared.decode_rate, apart.decode_rate);
}

void report_waits() {
  const Waits waits = in_a_fresh_process(measure_waits);
  fmt::print("| waiting for a 2 s kernel, flags set to spin | cuvio | cudaStreamSynchronize | target |\n");
  fmt::print("|---|---|---|---|\n");
  fmt::print("| share of a core | {:.1f}% | {:.1f}% | 5% |\n", 100 * waits.cuvio_cores,
             100 * waits.runtime_cores);
}

}  // namespace
}  // namespace cuvio::bench

int main(int argc, char** argv) try {
  using namespace cuvio::bench;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  // This process must not start the driver, or its children could not.
  const auto [status, has_gpu] = in_a_fresh_process([&] {
    bool found = false;
    const int outcome =
        gpu_main(argc, argv, 1, "CLIP [streams|kernels|waits]...", [&](const auto&...) { found = true; });
    return std::pair(outcome, found);
  });
  if (!has_gpu) return status;
  const Clip clip = examine(argv[1]);
  const Engines engines = in_a_fresh_process([&] { return measure_engines(clip); });
  const auto wanted = [&](std::string_view part) {
    return argc == 2 || std::find(argv + 2, argv + argc, part) != argv + argc;
  };
  if (wanted("streams")) report_crowds(clip, engines);
  if (wanted("kernels")) report_neighbors(clip, engines.count);
  if (wanted("waits")) report_waits();
} catch (const std::exception& error) {
  cuvio::bench::give_up(error.what());
}
