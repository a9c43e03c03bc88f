// Many threads on one context, for ThreadSanitizer above all.

#include <future>
#include <thread>

#include "cuvio/clip_loader.hpp"
#include "cuvio/resources.hpp"
#include "cuvio/transcode.hpp"
#include "faults/clips.hpp"
#include "read/reading.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

class Threads : public OnEachContext {};
CUVIO_ON_EACH_CONTEXT(Threads);

TEST_P(Threads, ReadersComeAndGoWhileTheContextIsTrimmed) {
  const Input input = input_of(clip("h264.mp4"));
  const Fingerprints expected = read_all(input, as_stored(Context::cpu()));
  const auto cycles = [&](int thread) {
    for (int cycle = 0; cycle < 4; ++cycle) {
      const int last = (thread * 17 + cycle * 23) % clip_frames;
      VideoReader reader(input, as_stored(context(), 1 + cycle));
      if (cycle % 2 == 1) reader.seek(last / 2);
      for (int number = cycle % 2 == 1 ? last / 2 : 0; number < last; ++number) reader.read();
      EXPECT_EQ(fingerprint(reader.read().value(), reader.track()), expected[last]);
      if (thread == 0) trim(context());
    }
  };
  std::vector<std::future<void>> threads(6);
  for (std::size_t thread = 0; thread < threads.size(); ++thread)
    threads[thread] = std::async(std::launch::async, cycles, static_cast<int>(thread));
  for (std::future<void>& thread : threads) thread.get();
  trim(context());
  EXPECT_EQ(resource_use(context()).total_bytes() + resource_use(context()).waiting_bytes, 0U);
}

TEST_P(Threads, AReaderIsInterruptedFromAnotherThread) {
  VideoReader reader(input_of(clip("h264.mp4")), as_stored(context(), 3));
  reader.read();
  const std::jthread interrupter([&] { reader.interrupt(); });
  EXPECT_TRUE(throws(ErrorCode::cancelled, "interrupted", [&] {
    for (;;) {
      if (!reader.read()) reader.seek(0);
    }
  }));
}

TEST_P(Threads, ALoaderDropsWhatItHasBegunAndIsInterrupted) {
  const std::string garbage = "no video";
  std::vector<ClipSource> sources(12, {input_of(clip("h264.mp4"))});
  sources[4] = {input_of(garbage)};
  ClipLoader loader(sources, {.reader = {.context = context(), .transform = {.width = 16, .height = 16}},
                              .batch_size = 2,
                              .frames_per_clip = 2,
                              .bad_source = BadSource::skip,
                              .threads = 4});
  for (const int batch : {0, 4, 2, 3}) {
    loader.seek({0, batch});
    EXPECT_EQ(loader.read().value().clips.back().source, 2U * batch + 1);
  }
  const std::jthread interrupter([&] { loader.interrupt(); });
  EXPECT_TRUE(throws(ErrorCode::cancelled, "interrupted", [&] {
    for (;;) loader.read();
  }));
}

TEST_P(Threads, TranscodesRunSideBySideAndOneIsStopped) {
  const ScratchFolder folder;
  write_file(folder / "in.mkv", clip("h264.mkv"));
  const auto transcode_to = [&](const char* name, bool stops) {
    std::stop_source stop;
    std::jthread stopper;
    TranscodeOptions options{.reader = {.context = context(), .engines = 2},
                             .writer = {.encoder = "libx264"},
                             .stop = stop.get_token()};
    options.on_progress = [&](const TranscodeProgress& progress) {
      if (stops && progress.frames == 20) stopper = std::jthread([&] { stop.request_stop(); });
    };
    const TranscodeResult result = transcode(folder / "in.mkv", folder / name, options);
    EXPECT_EQ(std::ssize(read_all(folder / name, as_stored(Context::cpu()))), result.outputs.at(0).frames);
    EXPECT_TRUE(stops || result.outputs.at(0).frames == clip_frames);
  };
  std::future<void> whole = std::async(std::launch::async, transcode_to, "whole.mp4", false);
  transcode_to("stopped.mp4", true);
  whole.get();
}

}  // namespace
}  // namespace cuvio::test
