// What a stop leaves of a writer's video.

#include <future>
#include <thread>

#include "cuvio/demuxer.hpp"
#include "cuvio/video_writer.hpp"
#include "encode/clips.hpp"
#include "support/files.hpp"
#include "support/pictures.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

using Names = std::vector<std::string>;

/// A writer whose thread gets stuck, as in one long call to its encoder, behind two seconds of sound.
class StuckWriter : public testing::Test {
 protected:
  ~StuckWriter() override { let_go_.set_value(); }

  /// Returns how many frames the encoder had been given.
  std::int64_t write_and_stop(const Compression& compression) {
    ffmpeg({"-f", "lavfi", "-i", "sine=d=2", folder_ / "sound.m4a"});
    Demuxer sound(folder_ / "sound.m4a");
    VideoWriter writer(path_, {.context = Context::cpu(), .compression = compression});
    writer.add_track(sound.tracks().at(0));
    while (const std::optional<Packet> packet = sound.read()) writer.write(*packet);
    std::int64_t frames = 0;
    for (; frames < 23; ++frames) writer.write(pattern(small_video, static_cast<int>(frames)));
    for (bool sticks = false; !sticks; ++frames) sticks = write_a_frame_that_sticks(writer);
    writer.stop();
    writer.write(pattern(small_video, 0));
    writer.finish();
    coded_ = writer.status().frames;
    return frames;
  }

  void expect_a_whole_file() const {
    const Names times = probe(path_, "frame=pts_time", "v");
    ASSERT_EQ(std::ssize(times), coded_);
    EXPECT_NEAR(std::stod(times.back()), (coded_ - 1) / 25.0, 0.001);
    EXPECT_NEAR(std::stod(probe(path_, "stream=duration", "a").at(0)), coded_ / 25.0, 0.03);
  }

  ScratchFolder folder_;
  std::string path_ = folder_ / "out.mp4";
  std::int64_t coded_ = 0;

 private:
  /// False if this thread happened to be the last to hold it.
  bool write_a_frame_that_sticks(VideoWriter& writer) {
    const auto pixels = std::make_shared<Bytes>(192 * 128);
    const auto sticks = std::make_shared<std::promise<bool>>();
    const auto release = [pixels, sticks, until = until_, caller = std::this_thread::get_id()] {
      const bool elsewhere = std::this_thread::get_id() != caller;
      sticks->set_value(elsewhere);
      if (elsewhere) until.wait();
    };
    std::future<bool> result = sticks->get_future();
    writer.write(Frame::wrap(Context::cpu(), {.format = formats::gray,
                                              .width = 192,
                                              .height = 128,
                                              .planes = {pixels->data()},
                                              .release = release}));
    return result.get();
  }

  std::promise<void> let_go_;
  std::shared_future<void> until_ = let_go_.get_future();
};

TEST_F(StuckWriter, AStopKeepsWhatIsCodedWithNoGapAndCutsTheSound) {
  const std::int64_t frames = write_and_stop(
      {.libavcodec_options = {{"x264-params", "threads=1:b-adapt=0:scenecut=0:rc-lookahead=6"}}});
  EXPECT_GT(coded_, 4);
  EXPECT_LT(coded_, frames);
  expect_a_whole_file();
}

TEST_F(StuckWriter, AStopGivesOneFrameIfTheLookaheadHoldsThemAll) {
  write_and_stop({.preset = "p7", .lookahead = 250});
  EXPECT_EQ(coded_, 1);
  expect_a_whole_file();
}

TEST(StoppedWriter, AStopFromAnotherThreadLeavesEveryFrameUpToSomePoint) {
  const ScratchFolder folder;
  for (const int stop_at : {1, 12}) {
    VideoWriter writer(folder / "out.mp4",
                       {.context = Context::cpu(), .compression = {.preset = "p2"}, .overwrite = true});
    std::jthread stopper;
    for (int index = 0; index < 30; ++index) {
      if (index == stop_at) stopper = std::jthread([&] { writer.stop(); });
      writer.write(pattern(small_video, index));
    }
    writer.finish();
    const Names times = probe(folder / "out.mp4", "frame=pts_time");
    ASSERT_EQ(std::ssize(times), writer.status().frames);
    EXPECT_NEAR(std::stod(times.at(times.size() - 1)), (std::ssize(times) - 1) / 25.0, 0.001);
  }
}

}  // namespace
}  // namespace cuvio::test
