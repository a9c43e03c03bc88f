#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "cuvio/decoder.hpp"
#include "cuvio/resources.hpp"
#include "cuvio/stream.hpp"
#include "read/reading.hpp"
#include "schedule/planned_feed.hpp"
#include "schedule/selection.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {
namespace {

class Reader : public OnEachContext {
 protected:
  ScratchFolder folder;
};
CUVIO_ON_EACH_CONTEXT(Reader);

/// An input that can be read once, from start to end.
Input like_a_pipe(const std::string& bytes) {
  return Input::from_callbacks({[bytes, at = std::size_t{0}](std::span<std::uint8_t> buffer) mutable {
    const std::size_t count = bytes.copy(reinterpret_cast<char*>(buffer.data()), buffer.size(), at);
    at += count;
    return count;
  }});
}

TEST_P(Reader, AFastConsumerGetsSeveralDecodersAndOneEngineIsOne) {
  encode_pattern(folder / "long.mp4", "640x360", 900, "-c:v libx264 -preset ultrafast -g 30");
  for (const int engines : {1, 3}) {
    VideoReader reader(folder / "long.mp4", as_stored(context(), engines));
    while (reader.read()) {
    }
    EXPECT_EQ(reader.status().frames, 900);
    EXPECT_EQ(reader.status().decoder.hardware, context().is_gpu());
    EXPECT_LE(reader.status().engines, engines);
    const bool could_use_more = !context().is_gpu() || decoder_capabilities(context()).engines > 1;
    EXPECT_EQ(reader.status().engines > 1, engines > 1 && could_use_more);
  }
}

TEST_P(Reader, WaitingFramesStayWithinTheBudget) {
  constexpr std::size_t frame_bytes = 256 * 240 + 512;
  ReaderOptions options = as_stored(context(), 7);
  options.buffer_bytes = 30 * frame_bytes;
  VideoReader reader(make_clip(folder, "h264_closed.mp4"), options);
  std::size_t most = 0;
  while (reader.read()) {
    std::this_thread::sleep_for(std::chrono::microseconds(500));
    most = std::max(most, resource_use(context()).waiting_bytes);
  }
  // Each of three decoders may go beyond the budget by what it holds back: in software, up to 20 frames.
  EXPECT_GT(most, 0U);
  EXPECT_LE(most, 100 * frame_bytes);
  EXPECT_EQ(resource_use(context()).waiting_bytes, 0U);
}

TEST_P(Reader, OtherTracksArriveWholeAndInStepWithTheFrames) {
  const std::string path = folder / "sound.mkv";
  ffmpeg({"-f", "lavfi", "-i", "testsrc2=192x160:d=6", "-f", "lavfi", "-i", "sine=d=8", "-g", "25", "-preset",
          "ultrafast", "-c:a", "aac", path});
  std::vector<double> expected;
  Demuxer demuxer(path);
  demuxer.select_tracks({1});
  while (const std::optional<Packet> packet = demuxer.read())
    expected.push_back(packet->pts * packet->time_base.value());

  std::vector<double> times{};
  ReaderOptions options = as_stored(context(), 4);
  options.on_other_packet = [&](const Packet& packet) {
    times.push_back(packet.pts * packet.time_base.value());
  };
  for (const Frame& frame : VideoReader(path, options))
    EXPECT_NEAR(times.empty() ? 0 : times.back(), frame.seconds(), 0.5);
  EXPECT_EQ(times, expected);
}

TEST_P(Reader, HdrMetadataThatIsSentOnceStaysWithEveryFrame) {
  VideoReader reader(make_clip(folder, "hevc_hdr_once.hevc"), as_stored(context()));
  const HdrMetadata hdr = reader.frame(170).appearance.hdr;
  EXPECT_EQ(hdr.content_light, (ContentLight{1000, 400}));
  EXPECT_EQ(hdr.mastering_display,
            (MasteringDisplay{{{{0.68, 0.32}, {0.265, 0.69}, {0.15, 0.06}}}, {0.3127, 0.329}, 0.005, 1000}));
}

TEST_P(Reader, ReadingGoesOnWhereItWasAfterTheIndexIsBuilt) {
  const std::string path = make_clip(folder, "h264_open.h264");
  const Fingerprints all = read_all(path, as_stored(context()));
  const std::string bytes = read_file(path);
  VideoReader reader(Input::from_memory({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()}),
                     as_stored(context()));
  for (int frame = 0; frame < 49; ++frame) reader.read();
  EXPECT_EQ(reader.index().size(), 180);
  EXPECT_TRUE(same_frames(read_all(reader), Fingerprints(all.begin() + 49, all.end())));
  EXPECT_EQ(fingerprint(reader.frame_at(2.01), reader.track()), all[50]);
}

TEST_P(Reader, RequestsThatFollowEachOtherCloselyCostOnePass) {
  // With one group of large pictures, the bytes that are read tell how much is decoded.
  constexpr int frames = 60;
  encode_pattern(folder / "in.mp4", "192x160", frames,
                 "-c:v libx264 -preset ultrafast -qp 4 -vf noise=alls=30:allf=t -sc_threshold 0");
  const std::string bytes = read_file(folder / "in.mp4");
  const Fingerprints all = read_all(folder / "in.mp4", as_stored(context()));
  std::size_t position = 0;
  std::atomic<std::size_t> bytes_read = 0;
  const auto read = [&](std::span<std::uint8_t> buffer) {
    const std::size_t count = bytes.copy(reinterpret_cast<char*>(buffer.data()), buffer.size(), position);
    position += count;
    bytes_read += count;
    return count;
  };
  const auto seek = [&](std::int64_t offset) { position = offset; };
  VideoReader reader(Input::from_callbacks({read, seek, std::ssize(bytes)}), as_stored(context()));
  reader.index();
  const auto expect_frame = [&](const Frame& frame, int number) {
    EXPECT_EQ(fingerprint(frame, reader.track()), all[number]);
  };
  const std::vector<std::function<void(int)>> ways{
      [&](int first) {
        expect_frame(reader.frame(first), first), expect_frame(reader.frame(first + 1), first + 1);
      },
      [&](int first) {
        expect_frame(reader.frames({first, first + 1}).at(1), first + 1);
      },
      [&](int first) {
        expect_frame(reader.batch({first, first + 1}).frame(0), first);
      },
      [&](int first) { reader.seek(first), expect_frame(reader.read().value(), first); }};
  for (const auto& way : ways) {
    bytes_read = 0;
    for (int first = 0; first + 1 < frames; ++first) way(first);
    EXPECT_LT(bytes_read, 3 * bytes.size()) << "way " << &way - ways.data();
  }
}

TEST_P(Reader, PastTheEndAndSeekingAPipeAreClearErrors) {
  const std::string path = make_clip(folder, "h264_interlaced.ts");
  VideoReader reader(path, as_stored(context()));
  EXPECT_TRUE(throws(ErrorCode::out_of_range, ".ts: there is no frame 180: the video has 180", [&] {
    reader.frames({3, 180});
  }));
  EXPECT_TRUE(throws(ErrorCode::out_of_range, "no frame at 99 s", [&] { reader.frame_at(99); }));
  EXPECT_TRUE(throws(ErrorCode::out_of_range, "no frame 180", [&] { reader.seek(180); }));
  EXPECT_EQ(read_all(reader).size(), 180U) << "a refused request changes nothing";

  VideoReader piped(like_a_pipe(read_file(path)), as_stored(context()));
  EXPECT_TRUE(throws(ErrorCode::unsupported, "cannot seek in a pipe", [&] { piped.frame(5); }));
  EXPECT_EQ(read_all(piped).size(), 180U);
}

TEST_P(Reader, FramesLandStraightInATensor) {
  ReaderOptions options = as_stored(context());
  options.transform = {.width = 32, .height = 24, .format = PixelFormat{Layout::rgb_planar, Sample::f32}};
  VideoReader reader(make_clip(folder, "h264_changing_size.h264"), options);
  const FrameNumbers numbers{170, 3, 3, 64, 0, 59, 60, 121, 99, 7, 179};
  Bytes expected;
  for (const Frame& frame : reader.frames(numbers)) {
    const Bytes bytes = bytes_of(frame);
    expected.insert(expected.end(), bytes.begin(), bytes.end());
  }
  // Rows of 256 bytes have no padding, so this frame serves as plain memory.
  const Frame tensor(context(), formats::gray, 256, static_cast<int>(expected.size() / 256));
  const Stream stream(context());
  {
    const FrameAccess memory = tensor.access(stream);
    reader.frames_into(numbers, memory.plane(0).data, expected.size(), stream);
    EXPECT_TRUE(throws(ErrorCode::invalid_argument, "11 frames need 101376 bytes",
                       [&] { reader.frames_into(numbers, memory.plane(0).data, 1000, stream); }));
  }
  EXPECT_TRUE(bytes_of(tensor) == expected);
  EXPECT_FALSE(reader.read()) << "the failed request is over";
  EXPECT_EQ(reader.frame(0).width(), 32);
}

TEST_P(Reader, ReadersCanBeAbandonedAndTheirFramesLiveOn) {
  const std::string path = make_clip(folder, "h264_open.mp4");
  const Fingerprints all = read_all(path, as_stored(context()));
  for (const int frames : {1, 2, 24, 25, 26, 100, 180}) {
    std::optional<VideoReader> reader(std::in_place, path, as_stored(context(), 7));
    const Track track = reader->track();
    std::optional<Frame> last;
    for (int frame = 0; frame < frames; ++frame) last = reader->read();
    reader.reset();
    EXPECT_EQ(fingerprint(last.value(), track), all[frames - 1]);
  }
}

TEST_P(Reader, FallingBackIsReportedAndCanBeForbidden) {
  const std::string path = make_clip(folder, "flv1.flv");
  const std::string reason = context().is_gpu() ? "NVDEC does not decode flv1" : "the CPU was chosen";
  VideoReader reader(path, {.context = context()});
  EXPECT_EQ(reader.read().value().context(), context());
  EXPECT_EQ(reader.status().decoder.name, "flv");
  EXPECT_TRUE(reader.status().decoder.fallback_reason.starts_with(reason));
  const ErrorCode code = context().is_gpu() ? ErrorCode::unsupported : ErrorCode::unavailable;
  EXPECT_TRUE(throws(
      code, reason, [&] { VideoReader(path, {.context = context(), .backend = Backend::hardware}).read(); }));
}

TEST(Plan, DecodesEachGroupOnceAndOnlyAsFarAsNeeded) {
  const ScratchFolder folder;
  // Groups of 25, shown as I B B P B B P ..., in which nothing refers to a B-frame.
  encode_pattern(folder / "a.mp4", "64x64", 200,
                 "-c:v libx264 -g 25 -sc_threshold 0 -x264-params b-adapt=0:bframes=2:b-pyramid=0");
  Demuxer demuxer(folder / "a.mp4");
  const Track track = demuxer.best_video_track();
  const auto index = detail::PacketIndex::build(demuxer, track);
  detail::PacketCursor cursor(demuxer, track.index, index);
  const auto plan = [&](detail::FrameSet wanted, detail::CutAdvice advice) {
    detail::PlannedFeed feed(cursor, track, std::move(wanted));
    std::string text;
    while (const std::optional<detail::Piece> piece = feed.next(advice)) {
      text += piece->kind == detail::Piece::Kind::starts_segment ? "| " : "";
      text += std::to_string(index.frames.at_time(piece->packet.pts * track.time_base.value())) +
              (piece->packet.discard ? " " : "! ");
    }
    return text;
  };
  EXPECT_EQ(plan(detail::FrameSet({28, 32, 150}), {}), "| 25 28! 31 34 32! | 150! ");
  // Of the last frames, as many as have room to wait, those that take longest come first.
  EXPECT_EQ(plan(detail::FrameSet({0, 50, 103, 156}), {.roomy_frames = 3}),
            "| 0! | 150 153 156! | 100 103! | 50! ");
}

/// All that an index holds, but for the headers.
std::vector<std::int64_t> numbers_in(const detail::PacketIndex& index) {
  std::vector<std::int64_t> numbers;
  for (const detail::PacketRecord& packet : index.packets)
    numbers.insert(numbers.end(),
                   {packet.position, packet.seek_time, packet.size, packet.frame, packet.skippable});
  for (std::int64_t number = 0; const detail::FramePlace& source : index.sources) {
    const FrameIndex::Entry& frame = index.frames[number++];
    numbers.insert(numbers.end(), {frame.pts, frame.duration, frame.key_frame,
                                   static_cast<std::int64_t>(index.entries[source.entry].packet)});
  }
  return numbers;
}

TEST(Plan, AnIndexIsTheSameFromSeveralThreads) {
  const ScratchFolder folder;
  const std::string path = folder / "a.mp4";
  const detail::Sharing sharing{.threads = 3, .part_packets = 10};
  const auto is_shared = [&] {
    Demuxer alone(path);
    Demuxer shared(path);
    const Track& track = alone.best_video_track();
    const bool whole = detail::read_heads_in_parallel(shared, track, sharing, [](const auto&) {});
    EXPECT_EQ(numbers_in(detail::PacketIndex::build(shared, track, sharing)),
              numbers_in(detail::PacketIndex::build(alone, track, {.threads = 1})));
    return whole;
  };
  encode_pattern(path, "160x128", 70, "-c:v libx265 -x265-params keyint=8:qp=4:log-level=error");
  EXPECT_TRUE(is_shared());
  encode_pattern(path, "160x128", 70,
                 "-c:v libx264 -g 8 -qp 4 -x264-params open-gop=1:slices=2 -movflags faststart");
  EXPECT_TRUE(is_shared());

  Demuxer interrupted(path);
  interrupted.interrupt();
  EXPECT_TRUE(throws(ErrorCode::cancelled, "interrupted", [&] {
    detail::read_heads_in_parallel(interrupted, interrupted.best_video_track(), sharing, [](const auto&) {});
  }));
  std::filesystem::resize_file(path, std::filesystem::file_size(path) * 3 / 4);
  EXPECT_FALSE(is_shared());
}

TEST(Plan, TheLastFramesMayArriveInAnyOrder) {
  std::vector<FrameIndex::Entry> entries(100);
  for (std::int64_t pts = 0; FrameIndex::Entry & entry : entries) entry.pts = pts++;
  const FrameIndex index(entries, {1, 25});
  const auto first_is_lost_after_last = [&](std::int64_t count) {
    auto selection = detail::Selection::of(index, index.range(0, count));
    Frame last;
    last.pts = count - 1;
    selection.add(last);
    return selection.is_lost(false);
  };
  EXPECT_FALSE(first_is_lost_after_last(detail::Selection::unordered_frames));
  EXPECT_TRUE(first_is_lost_after_last(detail::Selection::unordered_frames + 1));
}

}  // namespace
}  // namespace cuvio::test
