// The CUDA encoder on frames that are on the card already: its speed, latency and memory, and what it leaves
// to the application.

#include <fmt/format.h>

#include <cmath>
#include <future>
#include <stdexcept>
#include <thread>

#include "cuvio/decoder.hpp"
#include "cuvio/encoder.hpp"
#include "cuvio/resources.hpp"
#include "cuvio/video_reader.hpp"
#include "gpu_main.hpp"
#include "measure.hpp"
#include "shared_context_application.hpp"

namespace cuvio::bench {
namespace {

using Clip = std::vector<Frame>;
using Clock = std::chrono::steady_clock;

constexpr int live_rate = 30;

Encoder open(const Clip& clip, const Compression& compression) {
  return Encoder({clip[0].width(), clip[0].height(), formats::nv12, {live_rate, 1}},
                 {.context = clip[0].context(), .encoder = "cuda", .compression = compression});
}

/// Sends the clip's frames round and round.
void send(Encoder& encoder, const Clip& clip, int number, std::vector<Packet>& packets) {
  Frame frame = clip[number % clip.size()];
  frame.pts = no_timestamp;
  encoder.send(frame);
  while (std::optional<Packet> packet = encoder.receive()) packets.push_back(std::move(*packet));
}

double luma_psnr(const Frame& a, const Frame& b) {
  const FrameAccess first = a.to_host().access();
  const FrameAccess second = b.to_host().access();
  double squares = 0;
  for (int y = 0; y < a.height(); ++y) {
    const std::uint8_t* const left = first.plane(0).data + y * first.plane(0).pitch;
    const std::uint8_t* const right = second.plane(0).data + y * second.plane(0).pitch;
    for (int x = 0; x < a.width(); ++x) squares += (left[x] - right[x]) * (left[x] - right[x]);
  }
  return 10 * std::log10(255.0 * 255 * a.width() * a.height() / squares);
}

/// Decodes the start of the stream, and throws unless it shows the clip.
void check(const Encoder& encoder, const std::vector<Packet>& packets, const Clip& clip, int frames) {
  if (std::ssize(packets) != frames) throw std::runtime_error("packets are missing");
  Decoder decoder(encoder.track(), {.context = encoder.context()});
  std::size_t shown = 0;
  for (int index = 0; index < std::min(frames, 100); ++index) {
    decoder.send(packets[index]);
    for (std::optional<Frame> frame; (frame = decoder.receive()); ++shown) {
      if (frame->damaged || (shown % 9 == 0 && luma_psnr(*frame, clip[shown % clip.size()]) < 30)) {
        throw std::runtime_error("the stream does not show the clip");
      }
    }
  }
  if (shown == 0) throw std::runtime_error("the stream shows nothing");
}

struct Pass {
  double fps;
  double cores;
  double megabits;  ///< A second.
  std::size_t mebibytes;
};

Pass encode(const Clip& clip, const Compression& compression, int frames) {
  const std::size_t before = resource_use(clip[0].context()).frame_bytes;
  std::vector<Packet> packets;
  const Stopwatch watch;
  Encoder encoder = open(clip, compression);
  for (int number = 0; number < frames; ++number) send(encoder, clip, number, packets);
  encoder.flush();
  while (std::optional<Packet> packet = encoder.receive()) packets.push_back(std::move(*packet));
  Pass pass{frames / watch.seconds(), watch.cores(), 0,
            (resource_use(clip[0].context()).frame_bytes - before) >> 20};
  for (const Packet& packet : packets)
    pass.megabits += 8e-6 * static_cast<double>(packet.data().size()) * live_rate / frames;
  check(encoder, packets, clip, frames);
  return pass;
}

void show_presets(const Clip& clip) {
  fmt::print("| preset | fps | Mbit/s | CPU cores | GPU memory |\n|---|--:|--:|--:|--:|\n");
  const auto show = [&](const std::string& label, const std::string& preset, int frames) {
    const Pass pass = encode(clip, {.preset = preset}, frames);
    fmt::print("| {} | {:.0f} | {:.2f} | {:.2f} | {} MiB |\n", label, pass.fps, pass.megabits, pass.cores,
               pass.mebibytes);
  };
  encode(clip, {}, 100);
  for (int level = 1; level <= 7; ++level)
    show(fmt::format("p{}", level), fmt::format("p{}", level), level < 5 ? 3000 : 900);
  show("p4, a tenth of the frames", "p4", 300);

  const Context& context = clip[0].context();
  trim(context);
  set_resource_limits(context,
                      {.memory_bytes = resource_use(context).total_bytes() + (std::size_t{640} << 20)});
  show("p4, with 640 MiB to spare", "p4", 900);
  set_resource_limits(context, {});
}

struct Live {
  std::vector<double> waits;  ///< From send() to the packet, in milliseconds.
  std::vector<double> key_waits;
  double lateness = 0;  ///< The longest that a packet came after its frame was due.
};

/// Sends each frame when a camera would.
Live go_live(Encoder& encoder, const Clip& clip, int frames, Clock::time_point start) {
  Live live;
  std::vector<Packet> packets;
  for (int number = 0; number < frames; ++number) {
    const Clock::time_point due =
        start + std::chrono::microseconds(std::int64_t{1'000'000} * number / live_rate);
    std::this_thread::sleep_until(due);
    const Stopwatch watch;
    send(encoder, clip, number, packets);
    if (number == 0) continue;  // It takes the encoder's memory.
    (packets.back().key_frame ? live.key_waits : live.waits).push_back(1e3 * watch.seconds());
    live.lateness =
        std::max(live.lateness, std::chrono::duration<double, std::milli>(Clock::now() - due).count());
  }
  if (std::ssize(packets) != frames) throw std::runtime_error("packets are missing");
  return live;
}

void show_live_streams(const Clip& clip, int count, int frames) {
  const Context& context = clip[0].context();
  trim(context);
  const std::size_t free_before = context.memory().free_bytes;
  std::vector<Encoder> encoders;
  encoders.reserve(count);
  for (int index = 0; index < count; ++index)
    encoders.push_back(open(clip, {.tuning = Tuning::low_latency, .gop = 60}));
  // Cameras are not in step, and neither are their key frames.
  const Clock::time_point start = Clock::now();
  std::vector<std::future<Live>> streams;
  streams.reserve(count);
  for (int index = 0; index < count; ++index) {
    streams.push_back(std::async(std::launch::async, go_live, std::ref(encoders[index]), std::cref(clip),
                                 frames, start + std::chrono::milliseconds(index * 1000 / count)));
  }
  Live all;
  for (std::future<Live>& stream : streams) {
    const Live live = stream.get();
    all.waits.insert(all.waits.end(), live.waits.begin(), live.waits.end());
    all.key_waits.insert(all.key_waits.end(), live.key_waits.begin(), live.key_waits.end());
    all.lateness = std::max(all.lateness, live.lateness);
  }
  fmt::print("| {} | {:.1f} ms | {:.1f} ms | {:.1f} ms | {} MiB |\n", count, median(all.waits),
             median(all.key_waits), all.lateness, (free_before - context.memory().free_bytes) >> 20);
}

void show_application(const Clip& clip) {
  const Workload workload;
  const double alone = workload.launches_per_second(1);
  Encoder encoder = open(clip, {.tuning = Tuning::low_latency, .gop = 60});
  auto stream = std::async(std::launch::async, go_live, std::ref(encoder), std::cref(clip), 66, Clock::now());
  const double beside = workload.launches_per_second(2);
  fmt::print(
      "\nBeside one live stream the application's kernels keep {:.1f}% of their rate, and a frame takes "
      "{:.1f} ms.\n",
      100 * beside / alone, median(stream.get().waits));
}

void run(const Context& gpu, const std::vector<std::string>& arguments) {
  Clip clip;
  VideoReader reader(arguments[0], {.context = gpu, .transform = {.format = formats::nv12}});
  for (std::optional<Frame> frame; clip.size() < 300 && (frame = reader.read());) clip.push_back(*frame);
  if (clip.empty()) throw std::runtime_error("the clip has no frames");
  show_presets(clip);
  fmt::print(
      "\n| live streams | a frame, median | a key frame | the latest packet | GPU memory "
      "|\n|--:|--:|--:|--:|--:|\n");
  show_live_streams(clip, 1, 65);
  show_live_streams(clip, 32, 125);
  show_application(clip);
}

}  // namespace
}  // namespace cuvio::bench

int main(int argc, char** argv) { return cuvio::bench::gpu_main(argc, argv, 1, "VIDEO", cuvio::bench::run); }
