// Every way of reading gives the same frames, and they are FFmpeg's: on made clips and on the corpus.

#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "cuvio/decoder.hpp"
#include "index/frame_clock.hpp"
#include "read/reading.hpp"
#include "schedule/segmenter.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

/// The strictest case of what the scheduler may do: a new decoder, which has seen nothing, for each segment.
Fingerprints read_each_segment_apart(const std::string& path, const Context& context, int& segments) {
  Demuxer demuxer(path);
  const Track track = demuxer.best_video_track();
  demuxer.select_tracks({track.index});
  detail::Segmenter segmenter(detail::packets_of(demuxer), track);
  Fingerprints frames;
  std::optional<Decoder> decoder;
  for (bool ended = false; !ended;) {
    const std::optional<detail::Piece> piece = segmenter.next({});
    ended = !piece;
    if (decoder && (ended || piece->kind == detail::Piece::Kind::starts_segment)) {
      decoder->flush();
      while (std::optional<Frame> frame = decoder->receive()) {
        frames.push_back(fingerprint(*frame, track));
      }
      decoder.reset();
      ++segments;
    }
    if (!ended && !decoder) decoder.emplace(track, DecoderOptions{.context = context});
    if (!ended) decoder->send(piece->packet);
  }
  detail::FrameClock clock(track);
  for (std::size_t number = 0; number < frames.size(); ++number) {
    FrameProperties& frame = frames[number].properties;
    clock.stamp(frame.pts, frame.duration,
                number + 1 < frames.size() ? frames[number + 1].properties.pts : no_timestamp);
    frame.time_base = clock.time_base();
  }
  return frames;
}

Fingerprints read_from_pipe(const std::string& path, const ReaderOptions& options) {
  const ScratchFolder folder;
  EXPECT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  const std::jthread writer([&] { write_file(folder / "pipe", read_file(path)); });
  return read_all(folder / "pipe", options);
}

void expect_software_agrees_on_tags(const std::string& path, Fingerprints frames) {
  Fingerprints software = read_all(path, as_stored(Context::cpu()));
  for (Fingerprints* each : {&frames, &software}) {
    for (Fingerprint& frame : *each) frame.md5.clear();
  }
  EXPECT_TRUE(same_frames(frames, software));
}

/// Returns the frames, and counts the segments.
Fingerprints expect_all_ways_agree(const std::string& path, const Context& context, int& segments) {
  Fingerprints frames = expect_frames_of_ffmpeg(path, context);
  for (std::size_t index = 1; index < frames.size(); ++index) {
    EXPECT_GT(frames[index].properties.pts, frames[index - 1].properties.pts) << index;
  }
  if (context.is_gpu()) expect_software_agrees_on_tags(path, frames);
  EXPECT_TRUE(same_frames(read_each_segment_apart(path, context, segments), frames));
  expect_exact_random_access(path, as_stored(context, context.is_gpu() ? 0 : 3), frames);
  return frames;
}

class Clips : public GpuTest, public testing::WithParamInterface<std::tuple<Place, ClipKind>> {
  void SetUp() override {
    if (std::get<Place>(GetParam()) == Place::gpu) use_gpu();
  }
};

std::string name_of(const testing::TestParamInfo<Clips::ParamType>& info) {
  std::string name = std::get<ClipKind>(info.param).name;
  std::replace(name.begin(), name.end(), '.', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Cpu, Clips,
                         testing::Combine(testing::Values(Place::cpu), testing::ValuesIn(clip_kinds())),
                         name_of);
INSTANTIATE_TEST_SUITE_P(Gpu, Clips,
                         testing::Combine(testing::Values(Place::gpu), testing::ValuesIn(clip_kinds())),
                         name_of);

TEST_P(Clips, ReadTheSameInEveryWay) {
  const ClipKind& kind = std::get<ClipKind>(GetParam());
  const ScratchFolder folder;
  const std::string path = kind.make_in(folder);
  int segments = 0;
  const Fingerprints frames = expect_all_ways_agree(path, context(), segments);
  EXPECT_EQ(segments > 1, kind.has_cuts) << segments << " segments";
  EXPECT_TRUE(std::none_of(frames.begin(), frames.end(),
                           [](const Fingerprint& frame) { return frame.properties.damaged; }));

  ReaderOptions options = as_stored(context(), 7);
  EXPECT_TRUE(same_frames(read_all(path, options), frames)) << "on 7 engines";
  if (!path.ends_with(".mp4") && !path.ends_with(".mov")) {
    EXPECT_TRUE(same_frames(read_from_pipe(path, options), read_from_pipe(path, as_stored(context(), 1))));
  }
  for (const std::size_t budget : {1, 400'000}) {
    options.buffer_bytes = budget;
    EXPECT_TRUE(same_frames(read_all(path, options), frames)) << "within " << budget << " bytes";
  }
}

/// In parts, so that they run side by side.
class Corpus : public GpuTest, public testing::WithParamInterface<std::tuple<Place, int>> {
 public:
  static constexpr int parts = 8;

 private:
  void SetUp() override {
    if (corpus().empty()) GTEST_SKIP() << "CUVIO_CORPUS is not set";
    if (std::get<Place>(GetParam()) == Place::gpu) use_gpu();
  }
};

INSTANTIATE_TEST_SUITE_P(Cpu, Corpus,
                         testing::Combine(testing::Values(Place::cpu), testing::Range(0, Corpus::parts)));
INSTANTIATE_TEST_SUITE_P(Gpu, Corpus,
                         testing::Combine(testing::Values(Place::gpu), testing::Range(0, Corpus::parts)));

TEST_P(Corpus, ReadsTheSameInEveryWay) {
  for (std::size_t index = std::get<int>(GetParam()); index < corpus().size(); index += parts) {
    const CorpusFile& file = corpus()[index];
    SCOPED_TRACE(file.name);
    try {
      int segments = 0;
      const Fingerprints frames = expect_all_ways_agree(file.path, context(), segments);
      EXPECT_EQ(std::ssize(frames), file.frames);
      EXPECT_EQ(std::pair(frames.at(0).width, frames.at(0).height), std::pair(file.width, file.height));
      if (!context().is_gpu()) continue;
      EXPECT_TRUE(same_frames(read_all(file.path, as_stored(context())), frames)) << "on all engines";
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

}  // namespace
}  // namespace cuvio::test
