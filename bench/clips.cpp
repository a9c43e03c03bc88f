// Many short clips, a few frames of a long one, and a much longer one.

#include <atomic>
#include <filesystem>
#include <future>
#include <stdexcept>

#include "checked_clips.hpp"
#include "cuvio/cuvio.hpp"
#include "gpu_main.hpp"
#include "measure.hpp"

namespace cuvio::bench {
namespace {

namespace fs = std::filesystem;

constexpr int clip_count = 500;
constexpr int unpooled_clip_count = 60;  // At some 20 a second, all of them would only take longer.

void report(const std::string& what, const std::string& measured, const std::string& peer,
            const std::string& target, bool met) {
  fmt::print("| {} | {} | {} | {} {} |\n", what, measured, peer, target, verdict(met));
  std::fflush(stdout);
}

ReaderOptions on(const Context& gpu, int engines = 0) {
  return {.context = gpu, .backend = Backend::hardware, .engines = engines};
}

/// Reads `count` of the clips, in turn, as `cuvio decode A B C ...` does. Returns clips a second.
double clip_rate(const Context& gpu, const std::vector<Clip>& clips, int count) {
  std::atomic<int> next{0};
  const auto work = [&] {
    for (int index = next++; index < count; index = next++) {
      const Clip& clip = clips[index % clips.size()];
      VideoReader reader(clip.path, on(gpu));
      std::int64_t frames = 0;
      Frame last;
      for (const Frame& frame : reader) last = frame, ++frames;
      // 7 is prime to the number of clips, so the checks go round all of them.
      if (frames != clip.frames || (index % 7 == 0 && md5(last, reader.track()) != clip.last_md5)) {
        throw std::runtime_error(clip.path + ": the frames differ from the software decoder's");
      }
    }
  };
  const Stopwatch watch;
  std::vector<std::future<void>> threads(2 * decoder_engines(gpu));
  for (std::future<void>& thread : threads) thread = std::async(std::launch::async, work);
  for (std::future<void>& thread : threads) thread.get();
  return count / watch.seconds();
}

/// Clips a second on one engine, with all their packets in memory and one decoder that never drains.
double one_engine_rate(const Context& gpu, const std::vector<Clip>& clips) {
  constexpr int rounds = 4;
  double seconds = 0;
  for (const Clip& clip : clips) {
    Demuxer demuxer(clip.path);
    std::vector<Packet> packets;
    while (const std::optional<Packet> packet = demuxer.read()) packets.push_back(*packet);
    Decoder decoder(demuxer.best_video_track(), {.context = gpu, .backend = Backend::hardware});
    const auto decode_once = [&] {
      for (const Packet& packet : packets) {
        decoder.send(packet);
        while (decoder.receive()) {
        }
      }
    };
    decode_once();
    const Stopwatch watch;
    for (int round = 0; round < rounds; ++round) decode_once();
    seconds += watch.seconds();
  }
  return static_cast<double>(rounds * clips.size()) / seconds;
}

void many_clips(const Context& gpu, const fs::path& folder) {
  const std::vector<Clip> equal = clips_in(folder / "equal");
  const std::vector<Clip> sized = clips_in(folder / "sized");
  const double ceiling = decoder_engines(gpu) * one_engine_rate(gpu, equal);

  trim(gpu);
  const double cold = clip_rate(gpu, equal, clip_count);
  const double warm = clip_rate(gpu, equal, clip_count);
  report("500 one-second clips",
         fmt::format("{:.0f} clips/s, {:.0f}%; {:.0f} with no decoder open at first", warm,
                     100 * warm / ceiling, cold),
         fmt::format("the engines' ceiling: {:.0f} clips/s", ceiling), "85%", warm >= 0.85 * ceiling);

  trim(gpu);
  const double pooled = clip_rate(gpu, sized, clip_count);
  set_resource_limits(gpu, {.idle_decoders = 0});
  const double unpooled = clip_rate(gpu, sized, unpooled_clip_count);
  set_resource_limits(gpu, {});
  report(fmt::format("the same in {} sizes, no decoder open at first", sized.size()),
         fmt::format("{:.0f} clips/s, {:.1f}x", pooled, pooled / unpooled),
         fmt::format("pool off: {:.1f} clips/s", unpooled), "5x", pooled >= 5 * unpooled);
}

void spaced_frames(const Context& gpu, const std::string& clip) {
  const auto request = [&](int engines, int repeats, std::vector<std::string>& hashes) {
    VideoReader reader(clip, on(gpu, engines));
    const FrameNumbers numbers = reader.index().evenly_spaced(64);
    // The first requests open the decoders.
    for (int warming = 0; warming < (engines == 1 ? 1 : 3); ++warming)
      reader.frames(engines == 1 ? FrameNumbers{0} : numbers);
    std::vector<double> times;
    std::vector<Frame> frames;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      frames.clear();
      const Stopwatch watch;
      frames = reader.frames(numbers);
      times.push_back(watch.seconds());
    }
    for (const Frame& frame : frames) hashes.push_back(md5(frame, reader.track()));
    return median(times);
  };
  std::vector<std::string> hashes;
  std::vector<std::string> expected;
  const double all = request(0, 3, hashes);
  const double one = request(1, 1, expected);
  if (hashes != expected) throw std::runtime_error(clip + ": the frames differ from one engine's");
  report("64 evenly spaced frames, warm", fmt::format("{:.0f} ms, {:.1f}x", 1000 * all, one / all),
         fmt::format("one engine: {:.0f} ms", 1000 * one), "5x", one >= 5 * all);
}

struct Footprint {
  double first_frame_ms = 0;
  double gpu_mib = 0;
  double host_mib = 0;
};

Footprint read_through(const Context& gpu, const std::string& clip) {
  Footprint footprint;
  std::vector<double> times;
  for (int repeat = 0; repeat < 7; ++repeat) {
    const Stopwatch watch;
    VideoReader reader(clip, on(gpu));
    reader.read();
    times.push_back(1000 * watch.seconds());
  }
  footprint.first_frame_ms = median(times);
  VideoReader reader(clip, on(gpu));
  for (std::int64_t frames = 0; reader.read(); ++frames) {
    if (frames % 100 != 0) continue;
    const ResourceUse use = resource_use(gpu);
    footprint.gpu_mib =
        std::max(footprint.gpu_mib, static_cast<double>(use.frame_bytes + use.decoder_bytes) / (1 << 20));
    footprint.host_mib = std::max(footprint.host_mib, resident_mib());
  }
  return footprint;
}

void longer_file(const Context& gpu, const fs::path& folder) {
  const Footprint shorter = read_through(gpu, folder / "short.mp4");
  const Footprint longer = read_through(gpu, folder / "long.mp4");
  const auto memory = [](const Footprint& each) {
    return fmt::format("{:.0f} MiB GPU, {:.0f} MiB host", each.gpu_mib, each.host_mib);
  };
  report("a 10x longer file: peak memory", memory(longer), "the shorter: " + memory(shorter), "within 15%",
         longer.gpu_mib <= 1.15 * shorter.gpu_mib && longer.host_mib <= 1.15 * shorter.host_mib);
  report("a 10x longer file: to the first frame", fmt::format("{:.1f} ms", longer.first_frame_ms),
         fmt::format("the shorter: {:.1f} ms", shorter.first_frame_ms), "within 15%",
         longer.first_frame_ms <= 1.15 * shorter.first_frame_ms);
}

}  // namespace
}  // namespace cuvio::bench

int main(int argc, char** argv) {
  using namespace cuvio::bench;
  const char* const usage =
      "LONG_CLIP FOLDER  (with equal/, sized/, short.mp4 and long.mp4, as bench/run.py makes it)";
  return gpu_main(argc, argv, 2, usage, [](const cuvio::Context& gpu, const auto& arguments) {
    fmt::print("| job | cuvio | beside | target |\n|---|---|---|---|\n");
    many_clips(gpu, arguments[1]);
    spaced_frames(gpu, arguments[0]);
    longer_file(gpu, arguments[1]);
  });
}
