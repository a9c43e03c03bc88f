// The rate at which one file's frames come out in order, on one engine and on all.

#include <filesystem>
#include <map>
#include <stdexcept>

#include "cuvio/cuvio.hpp"
#include "gpu_main.hpp"
#include "measure.hpp"

namespace cuvio::bench {
namespace {

constexpr std::size_t one_engine_frames = 1200;
constexpr std::size_t check_every = 97;

struct Pass {
  double steady_fps = 0;
  double whole_fps = 0;
  double cores = 0;
  double gpu_gib = 0;
  int engines = 0;
  std::map<std::size_t, std::string> hashes;
};

/// The least-squares slope of frames over time, without the first and last tenth. Frames come out in bursts,
/// so two points alone would not do.
double steady_rate(const std::vector<double>& times) {
  const std::size_t margin = times.size() / 10;
  const double middle = static_cast<double>(times.size() - 1) / 2;
  double covariance = 0;
  double variance = 0;
  for (std::size_t index = margin; index < times.size() - margin; ++index) {
    const double offset = static_cast<double>(index) - middle;
    covariance += offset * times[index];
    variance += offset * offset;
  }
  return variance / covariance;
}

Pass read(const Context& gpu, const std::string& clip, int engines, std::size_t limit,
          std::size_t buffer_bytes = 0) {
  Pass pass;
  std::vector<double> times;
  std::map<std::size_t, Frame> samples;
  const Stopwatch watch;
  VideoReader reader(
      clip, {.context = gpu, .backend = Backend::hardware, .engines = engines, .buffer_bytes = buffer_bytes});
  for (const Frame& frame : reader) {
    if (times.size() % check_every == 0 && times.size() < one_engine_frames) samples[times.size()] = frame;
    times.push_back(watch.seconds());
    if (times.size() == limit) break;
  }
  pass.cores = watch.cores();
  pass.whole_fps = static_cast<double>(times.size()) / times.back();
  pass.steady_fps = steady_rate(times);
  pass.engines = reader.status().engines;
  // Pools only grow while a reader lives, so this is the peak. It is the whole GPU's, with the context
  // itself.
  pass.gpu_gib = static_cast<double>(gpu.memory().used_bytes()) / (1 << 30);
  for (const auto& [number, frame] : samples) pass.hashes[number] = md5(frame, reader.track());
  return pass;
}

/// Returns whether the engines were kept busy.
bool measure(const Context& gpu, const std::string& clip, std::size_t buffer_mib) {
  trim(gpu);
  const int engines = decoder_engines(gpu);
  const Pass one = read(gpu, clip, 1, one_engine_frames);
  read(gpu, clip, 0, 3 * one_engine_frames);  // Opens the decoders.
  const Pass all = read(gpu, clip, 0, SIZE_MAX, buffer_mib << 20);
  if (all.hashes != one.hashes) throw std::runtime_error(clip + ": the frames differ from one engine's");

  std::string name = std::filesystem::path(clip).filename().string();
  if (buffer_mib != 0) name += fmt::format(", with a buffer of {} MiB", buffer_mib);
  const double share = all.steady_fps / (engines * one.steady_fps);
  fmt::print("| {} | {:.0f} fps | {:.0f} fps on {} | {:.1f}% {} | {:.0f} fps | {:.2f} {} | {:.2f} GiB {} |\n",
             name, one.steady_fps, all.steady_fps, all.engines, 100 * share, verdict(share >= 0.95),
             all.whole_fps, all.cores, verdict(all.cores <= 2), all.gpu_gib, verdict(all.gpu_gib <= 3));
  return share >= 0.95;
}

}  // namespace
}  // namespace cuvio::bench

int main(int argc, char** argv) {
  return cuvio::bench::gpu_main(argc, argv, 1, "CLIP...", [](const cuvio::Context& gpu, const auto& clips) {
    fmt::print(
        "| clip | one engine | all engines, steady | of engines x one (target 95%) | open to last frame "
        "| CPU cores (target 2) | GPU memory (target 3 GiB) |\n|---|---|---|---|---|---|---|\n");
    // A larger buffer allows longer segments, so that fewer key frames of open GOPs are decoded twice.
    for (const std::string& clip : clips) {
      for (const std::size_t buffer_mib : {0, 3072, 6144}) {
        if (cuvio::bench::measure(gpu, clip, buffer_mib)) break;
      }
    }
  });
}
