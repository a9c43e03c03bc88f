#include "schedule/scheduler.hpp"

#include <atomic>
#include <chrono>

#include "schedule/segmenter.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

using std::chrono::milliseconds;

/// A scheduler over software decoders, for a clip of 180 frames in segments of 25.
class Scheduling : public testing::Test {
 protected:
  /// Reads until the end or a failure, and counts the frames, which must come in order.
  void read_all() {
    detail::Scheduler scheduler(std::make_unique<detail::Segmenter>(detail::packets_of(demuxer), track),
                                settings);
    while (const std::optional<Frame> frame = scheduler.next())
      EXPECT_EQ(frame->pts, frames++ * frame->duration);
  }

  Decoder open() const { return Decoder(track, {.context = Context::cpu(), .threads = 1}); }

  ScratchFolder folder;
  Demuxer demuxer{make_clip(folder, "h264_closed.mp4")};
  Track track = demuxer.best_video_track();
  std::atomic<int> opened{0};
  int frames = 0;
  detail::SchedulerSettings settings{.context = Context::cpu(),
                                     .open_decoder = [this] { return ++opened, open(); },
                                     .process = [](const Frame& frame, CUstream) { return frame; },
                                     .on_other_packet = {},
                                     .engines = 4,
                                     .budget_bytes = 1 << 30};
};

TEST_F(Scheduling, AConsumerThatIsKeptWaitingGetsEveryDecoder) {
  settings.process = [](const Frame& frame, CUstream) {
    return std::this_thread::sleep_for(milliseconds(4)), frame;
  };
  read_all();
  EXPECT_EQ(frames, 180);
  EXPECT_EQ(opened, 4);
}

TEST_F(Scheduling, NoDecoderIsAddedWhileTheConsumerIsAway) {
  detail::Scheduler scheduler(std::make_unique<detail::Segmenter>(detail::packets_of(demuxer), track),
                              settings);
  std::this_thread::sleep_for(milliseconds(200));
  EXPECT_LE(opened, 1);
  EXPECT_TRUE(scheduler.next());
}

TEST_F(Scheduling, ADecoderWithNoMemoryLeavesItsSegmentToTheOthers) {
  // It fails late, when the first decoder has gone on to the segment after and has run out of budget.
  settings.budget_bytes = 300'000;
  settings.process = [](const Frame& frame, CUstream) {
    return std::this_thread::sleep_for(milliseconds(1)), frame;
  };
  settings.open_decoder = [this] {
    if (++opened == 1) return open();
    std::this_thread::sleep_for(milliseconds(300));
    throw Error(ErrorCode::out_of_memory, "no room");
  };
  read_all();
  EXPECT_EQ(frames, 180);
  EXPECT_EQ(opened, 2);
}

TEST_F(Scheduling, AFailureComesAfterTheFramesBeforeIt) {
  settings.process = [](const Frame& frame, CUstream) {
    if (frame.pts == 110 * frame.duration) throw Error(ErrorCode::cuda, "frame 110");
    return frame;
  };
  EXPECT_TRUE(throws(ErrorCode::cuda, "frame 110", [&] { read_all(); }));
  EXPECT_EQ(frames, 110);
}

}  // namespace
}  // namespace cuvio::test
