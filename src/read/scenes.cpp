#include "cuvio/scenes.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <utility>

#include "cuvio/frame_pool.hpp"
#include "cuvio/stream.hpp"

namespace cuvio {
namespace {

constexpr int thumbnail_width = 64;
constexpr int thumbnail_height = 36;

// A video that repeats its frames, as animation does, moves only in some of them.
constexpr std::size_t frames_that_tell_motion = 3;

// The host waits for the GPU once for so many frames.
constexpr std::size_t frames_per_wait = 32;

double mean_difference(const Frame& before, const Frame& after) {
  const FrameAccess first = before.access();
  const FrameAccess second = after.access();
  constexpr int row_bytes = 3 * thumbnail_width;
  int sum = 0;
  for (int row = 0; row < thumbnail_height; ++row) {
    const std::uint8_t* const a = first.plane(0).data + row * first.plane(0).pitch;
    const std::uint8_t* const b = second.plane(0).data + row * second.plane(0).pitch;
    for (int byte = 0; byte < row_bytes; ++byte) sum += std::abs(a[byte] - b[byte]);
  }
  return sum / (255.0 * row_bytes * thumbnail_height);
}

class Scorer {
 public:
  /// Takes the thumbnails in order, in host memory.
  SceneScore score(const Frame& thumbnail) {
    const Frame before = std::exchange(last_, thumbnail);
    if (!before) return {thumbnail.seconds(), 0};
    const double change = mean_difference(before, thumbnail);
    const double motion = recent_changes_.empty() ? change : std::ranges::max(recent_changes_);
    recent_changes_.push_back(change);
    if (recent_changes_.size() > frames_that_tell_motion) recent_changes_.pop_front();
    return {thumbnail.seconds(), static_cast<float>(std::max(change - motion, 0.0))};
  }

 private:
  Frame last_;
  std::deque<double> recent_changes_;
};

}  // namespace

std::vector<SceneScore> scene_scores(const Input& input, const SceneOptions& options) {
  ReaderOptions reading = options.reader;
  reading.transform = {.width = thumbnail_width,
                       .height = thumbnail_height,
                       .format = formats::rgb,
                       .upright = reading.transform.upright,
                       .filter = Filter::area,
                       .crop = reading.transform.crop,
                       .dither = false};
  VideoReader reader(Demuxer(input, {.low_latency = reading.low_latency, .stop = options.stop}), reading);
  const std::stop_callback on_stop(options.stop, [&] { reader.interrupt(); });
  const FramePool on_host(reader.context(), Memory::host);
  const Stream stream(reader.context());

  std::vector<SceneScore> scores;
  std::vector<Frame> downloads;
  Scorer scorer;
  const auto score_downloads = [&] {
    for (const Frame& thumbnail : std::exchange(downloads, {})) scores.push_back(scorer.score(thumbnail));
  };
  for (const Frame& frame : reader) {
    copy(frame, downloads.emplace_back(on_host.acquire(frame.format(), frame.width(), frame.height())),
         stream);
    if (downloads.size() == frames_per_wait) score_downloads();
  }
  score_downloads();
  return scores;
}

}  // namespace cuvio
