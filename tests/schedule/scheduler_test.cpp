#include "schedule/scheduler.hpp"

#include <condition_variable>
#include <mutex>

#include "schedule/segmenter.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

/// Counts what has happened on the scheduler's threads, for other threads to wait on. A wait for what never
/// happens runs into the test's time limit.
class Count {
 public:
  int add() {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
    return ++count_;
  }

  void wait_for(int count) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return count_ >= count; });
  }

  int value() {
    const std::lock_guard lock(mutex_);
    return count_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int count_ = 0;
};

constexpr int segment_frames = 25;

std::int64_t number_of(const Frame& frame) { return frame.pts / frame.duration; }

/// A scheduler over software decoders, for a clip of 180 frames in segments of 25.
class Scheduling : public testing::Test {
 protected:
  /// Reads until the end or a failure, and counts the frames, which must come in order.
  void read_all() {
    detail::Scheduler scheduler(feed(), settings);
    while (const std::optional<Frame> frame = scheduler.next())
      EXPECT_EQ(frame->pts, frames++ * frame->duration);
  }

  std::unique_ptr<detail::Feed> feed() {
    const auto next_packet = [this] {
      std::optional<Packet> packet = demuxer.read();
      if (packet) packets_read.add();
      return packet;
    };
    return std::make_unique<detail::Segmenter>(next_packet, track);
  }

  Decoder open() const { return Decoder(track, {.context = Context::cpu(), .threads = 1}); }

  ScratchFolder folder;
  Demuxer demuxer{make_clip(folder, "h264_closed.mp4")};
  Track track = demuxer.best_video_track();
  Count packets_read;
  Count opened;
  int frames = 0;
  detail::SchedulerSettings settings{.context = Context::cpu(),
                                     .open_decoder = [this] { return opened.add(), open(); },
                                     .process = [](const Frame& frame, CUstream) { return frame; },
                                     .on_other_packet = {},
                                     .engines = 4,
                                     .budget_bytes = 1 << 30};
};

TEST_F(Scheduling, AConsumerThatIsKeptWaitingGetsEveryDecoder) {
  // No decoder gets beyond a segment's tenth frame until all are at work.
  settings.process = [this](const Frame& frame, CUstream) {
    if (number_of(frame) % segment_frames == 10) opened.wait_for(4);
    return frame;
  };
  read_all();
  EXPECT_EQ(frames, 180);
  EXPECT_EQ(opened.value(), 4);
}

TEST_F(Scheduling, NoDecoderIsAddedWhileTheConsumerIsAway) {
  // A decoder is added when a segment is fed and when another has opened, and both have happened here.
  Count decoded;
  settings.process = [&](const Frame& frame, CUstream) { return decoded.add(), frame; };
  {
    const detail::Scheduler scheduler(feed(), settings);
    decoded.wait_for(2);
    packets_read.wait_for(2 * segment_frames + 2);
  }
  EXPECT_EQ(opened.value(), 1);
}

TEST_F(Scheduling, ADecoderWithNoMemoryLeavesItsSegmentToTheOthers) {
  // It fails late, when the first decoder has passed over its segment and is in the one after.
  Count in_third_segment;
  settings.budget_bytes = 300'000;
  settings.process = [&](const Frame& frame, CUstream) {
    if (number_of(frame) == 10) opened.wait_for(2);
    if (number_of(frame) == 2 * segment_frames + 2) in_third_segment.add();
    return frame;
  };
  settings.open_decoder = [&] {
    if (opened.add() == 1) return open();
    in_third_segment.wait_for(1);
    throw Error(ErrorCode::out_of_memory, "no room");
  };
  read_all();
  EXPECT_EQ(frames, 180);
  EXPECT_EQ(opened.value(), 2);
}

TEST_F(Scheduling, AStopEndsAWaitForAFrame) {
  std::stop_source stop;
  Count cancelled;
  settings.stop = stop.get_token();
  settings.open_decoder = [&] {
    stop.request_stop();
    cancelled.wait_for(1);
    return open();
  };
  detail::Scheduler scheduler(feed(), settings);
  EXPECT_TRUE(throws(ErrorCode::cancelled, "interrupted", [&] { scheduler.next(); }));
  cancelled.add();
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
