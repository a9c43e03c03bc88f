// A local fault in a file leaves the times of all that is far from it as they were.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>

#include "base/packet_times.hpp"
#include "cuvio/log.hpp"
#include "cuvio/transcode.hpp"
#include "faults/clips.hpp"
#include "faults/timed_clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

using detail::start_of;

// In seconds: how far from a fault frames may be moved or lost, and how well the others keep their times.
constexpr double reach = 2.5;
constexpr double tolerance = 0.0021;

struct Fault {
  std::string bytes;
  double start = 0;  // In the undamaged file's seconds.
  double end = 0;
  std::string description;
};

/// Wipes, garbles or removes a run of bytes.
Fault spoil_bytes(const std::string& name, const std::vector<Packet>& packets, std::size_t first,
                  std::mt19937& random) {
  Fault fault{timed_clip(name), start_of(packets[first]), 0, {}};
  const std::size_t start = packets[first].position + random() % 200;
  const std::size_t length = 1 + random() % (fault.bytes.size() / timed_clip_seconds);
  // MP4 finds its packets by their positions, so nothing is left of it after a removal.
  const auto kind = random() % (name.ends_with(".mp4") ? 2 : 3);
  for (std::size_t at = start; at < start + length; ++at)
    fault.bytes[at] = static_cast<char>(kind * random());
  if (kind == 2) fault.bytes.erase(start, length);
  fault.end = fault.start + 1;
  fault.description =
      fmt::format("{} bytes at {} are {}", length, start, std::array{"wiped", "garbled", "removed"}.at(kind));
  return fault;
}

/// Moves one packet or a run of them, of one track or of all, or gives them the same time.
Fault spoil_times(const std::string& name, const std::vector<Packet>& packets, std::size_t first,
                  std::mt19937& random) {
  Fault fault{timed_clip(name), start_of(packets[first]), 0, {}};
  const bool in_fragments = name.ends_with(".mp4");
  const int track = static_cast<int>(random() % 3);
  const std::size_t count = in_fragments || random() % 2 == 0 ? 1 : 2 + random() % 30;
  const std::array steps{0.0, 0.04, 0.2, 0.9, 1.5, 3.0, 4.5, 9.0, 20.0, 3000.0};
  const double size = steps.at(random() % steps.size());
  const double step = random() % 2 == 0 ? size : -size;
  std::size_t moved = 0;
  for (std::size_t index = first; moved < count && index < packets.size(); ++index) {
    const Packet& packet = packets[index];
    if (track < 2 && packet.track != track) continue;
    ++moved;
    const double seconds = step != 0 ? step : fault.start - start_of(packet);
    if (move_packet(fault.bytes, name, packet, seconds))
      fault.end = start_of(packet) + (in_fragments ? 1 : 0);
  }
  fault.description =
      fmt::format("{} packets of track {} at {} s are moved by {} s", count, track, fault.start, step);
  return fault;
}

/// Whether all of `sound` that is far from the fault is in `found`, at the same time.
testing::AssertionResult is_local(const Fault& fault, const Times& sound, const Times& found) {
  int missing = 0;
  std::map<double, double> moved;
  for (const auto& [content, time] : sound) {
    if (time > fault.start - reach && time < std::max(fault.start, fault.end) + reach) continue;
    const auto match = found.find(content);
    if (match == found.end()) {
      ++missing;
    } else if (std::abs(match->second - time) > tolerance) {
      moved.emplace(time, match->second);
    }
  }
  if (missing == 0 && moved.empty()) return testing::AssertionSuccess();
  testing::AssertionResult failure = testing::AssertionFailure() << missing << " are missing";
  if (moved.empty()) return failure;
  return failure << fmt::format(", and {} have moved, from {:.3f} (to {:.3f}) until {:.3f} (to {:.3f})",
                                moved.size(), moved.begin()->first, moved.begin()->second,
                                moved.rbegin()->first, moved.rbegin()->second);
}

/// What the times of a file come to in each way of reading it.
struct Outcomes {
  Times frames;
  Times transcoded_frames;
  Times transcoded_sound;
};

Outcomes outcomes_of(const std::string& bytes) {
  const ScratchFolder folder;
  transcode(input_of(bytes), folder / "out.mkv",
            {.reader = {.context = Context::cpu()},
             .writer = {.encoder = "libx264",
                        .compression = {.preset = "ultrafast", .lossless = true},
                        .audio_codec = "copy"}});
  return {frame_times(input_of(bytes)), frame_times(folder / "out.mkv"), sound_times(folder / "out.mkv")};
}

/// The index may have more frames, as it cannot know which of them fail to decode.
void expect_index_has(const Times& far_frames, const Fault& fault) {
  VideoReader reader(input_of(fault.bytes), {.context = Context::cpu()});
  const FrameIndex& index = reader.index();
  Times indexed;
  for (const auto& [content, time] : far_frames) {
    if (time + tolerance < index.end_seconds())
      indexed.emplace(content, index.seconds(index.at_time(time + tolerance)));
  }
  EXPECT_TRUE(is_local(fault, far_frames, indexed)) << "in the index";
}

class LocalFaults : public testing::TestWithParam<std::string> {
 protected:
  template <class Spoil>
  static void expect_local(Spoil spoil) {
    capture_ffmpeg_log();
    const std::string& name = GetParam();
    const Outcomes sound = outcomes_of(timed_clip(name));
    ASSERT_EQ(std::ssize(sound.frames), timed_clip_frames);
    std::vector<Packet> packets = all_packets(input_of(timed_clip(name)));
    std::erase_if(packets,
                  [](const Packet& packet) { return packet.position < 0 || std::isnan(start_of(packet)); });
    const unsigned seeds = std::getenv("CUVIO_EXHAUSTIVE") != nullptr ? 50 : 4;
    for (unsigned seed = 0; seed < seeds; ++seed) {
      std::seed_seq sequence{seed, static_cast<unsigned>(name.back())};
      std::mt19937 random(sequence);
      const Fault fault = spoil(name, packets, packets.size() / 4 + random() % (packets.size() / 4), random);
      SCOPED_TRACE(fmt::format("seed {}: {}", seed, fault.description));
      const Outcomes found = outcomes_of(fault.bytes);
      EXPECT_TRUE(is_local(fault, sound.frames, found.frames)) << "in reading through";
      expect_index_has(sound.frames, fault);
      // A transcode's clock starts at 0.
      Fault in_output = fault;
      const double origin = sound.frames.begin()->second - sound.transcoded_frames.begin()->second;
      in_output.start -= origin;
      in_output.end -= origin;
      EXPECT_TRUE(is_local(in_output, sound.transcoded_frames, found.transcoded_frames)) << "in a transcode";
      EXPECT_TRUE(is_local(in_output, sound.transcoded_sound, found.transcoded_sound)) << "in its sound";
    }
  }
};

using WrongTimes = LocalFaults;
using WrongBytes = LocalFaults;

TEST_P(WrongTimes, MoveNothingFarFromThem) { expect_local(spoil_times); }
INSTANTIATE_TEST_SUITE_P(, WrongTimes,
                         testing::Values("a.flv", "a.ivf", "a.mkv", "a.ts", "a.webm", "fragments.mp4"),
                         name_of_clip);

TEST_P(WrongBytes, MoveNothingFarFromThem) { expect_local(spoil_bytes); }
INSTANTIATE_TEST_SUITE_P(, WrongBytes,
                         testing::Values("a.asf", "a.avi", "a.flv", "a.mkv", "a.mp4", "a.mpg", "a.ogv",
                                         "a.ts", "a.webm"),
                         name_of_clip);

double last_time(const std::string& path) {
  VideoReader reader(path, {.context = Context::cpu()});
  double last = 0;
  for (const Frame& frame : reader) last = frame.seconds();
  EXPECT_EQ(last, reader.index().seconds(reader.index().size() - 1));
  return last - reader.index().seconds(0);
}

TEST(Times, ExtraFramesThatRepeatATimeDoNotAddUp) {
  const ScratchFolder folder;
  encode_pattern(
      folder / "in.mkv", "64x48", 260,
      "-c:v libx264 -preset ultrafast -enc_time_base 1:1000 -bsf:v setts=ts='(N-floor((N+13)/26))*40'");
  EXPECT_NEAR(last_time(folder / "in.mkv"), 9.96, 1e-9);
}

TEST(Times, AGapThatMp4CannotHoldIsNamed) {
  const ScratchFolder folder;
  encode_pattern(folder / "in.mkv", "64x48", 20,
                 "-c:v libx264 -vf setpts=PTS+floor(N/10)*3e6/TB -fps_mode passthrough");
  for (const int b_frames : {0, 2}) {
    const TranscodeOptions options{
        .reader = {.context = Context::cpu()},
        .writer = {.encoder = "libx264", .compression = {.b_frames = b_frames}, .overwrite = true}};
    EXPECT_TRUE(throws(ErrorCode::unsupported, "a gap of 3000000 s",
                       [&] { transcode(folder / "in.mkv", folder / "out.mp4", options); }));
    transcode(folder / "in.mkv", folder / "out.mkv", options);
    EXPECT_NEAR(last_time(folder / "out.mkv"), 3e6 + 0.76, tolerance);
  }
}

TEST(Times, AWriterPlaysFramesInTheOrderGivenAtTheirOwnPace) {
  const ScratchFolder folder;
  std::vector<Frame> frames;
  for (const Frame& frame : VideoReader(input_of(clip("h264.mp4")), {.context = Context::cpu()}))
    frames.push_back(frame);
  VideoWriter writer(folder / "out.mp4", {.encoder = "libx264", .compression = {.preset = "ultrafast"}});
  for (const bool backwards : {false, false, true}) {
    if (backwards) std::ranges::reverse(frames);
    for (const Frame& frame : frames) writer.write(frame);
  }
  writer.finish();
  VideoReader reader(folder / "out.mp4", {.context = Context::cpu()});
  ASSERT_EQ(reader.index().size(), 3 * clip_frames);
  for (int number = 0; number < 3 * clip_frames; ++number)
    ASSERT_NEAR(reader.index().seconds(number), number / 25.0, tolerance) << number;
}

}  // namespace
}  // namespace cuvio::test
