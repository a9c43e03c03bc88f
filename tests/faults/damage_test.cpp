// Damaged and cut-off input.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "cuvio/log.hpp"
#include "cuvio/transcode.hpp"
#include "faults/clips.hpp"
#include "read/reading.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

constexpr std::size_t ts_packet = 188;

struct Reading {
  Fingerprints frames;
  ReaderStatus status;

  bool reports_damage() const { return status.damaged_frames + status.lost_frames > 0 || status.truncated; }
};

std::vector<Packet> packets_of(const std::string& bytes) {
  Demuxer demuxer(input_of(bytes));
  std::vector<Packet> packets;
  while (const std::optional<Packet> packet = demuxer.read()) packets.push_back(*packet);
  return packets;
}

/// Where a packet's bytes lie in a container that keeps them in one piece.
std::size_t offset_of(const Packet& packet, const std::string& bytes) {
  return bytes.find(std::string(packet.data().begin(), packet.data().end()), packet.position);
}

/// Overwrites a packet from a share of its length on.
std::string with_packet_spoiled(std::string bytes, std::size_t number, double from, char filler) {
  const Packet packet = packets_of(bytes).at(number);
  const auto kept = static_cast<std::size_t>(from * static_cast<double>(packet.data().size()));
  const std::size_t spoiled = packet.data().size() - kept;
  return bytes.replace(offset_of(packet, bytes) + kept, spoiled, spoiled, filler);
}

std::string with_random_damage(std::string bytes, unsigned seed) {
  std::mt19937 random(seed);
  const auto anywhere = [&] { return random() % bytes.size(); };
  const std::size_t start = anywhere();
  const std::size_t length = std::min<std::size_t>(1 + random() % 4000, bytes.size() - start);
  switch (seed % 4) {
    case 0:
      return bytes.substr(0, start);
    case 1:
      return bytes.replace(start, length, length, '\0');
    case 2:
      return bytes.erase(start, length);
    default:
      for (auto hits = 1 + random() % 60; hits > 0; --hits) bytes[anywhere()] = static_cast<char>(random());
      return bytes;
  }
}

unsigned seeds_for_each_clip() { return std::getenv("CUVIO_EXHAUSTIVE") != nullptr ? 100 : 4; }

bool blames_the_input(const Error& error) {
  return error.code() == ErrorCode::invalid_data || error.code() == ErrorCode::unsupported;
}

class Damage : public OnEachContext {
 protected:
  Damage() { capture_ffmpeg_log(); }

  Reading read(const Input& input, int engines = 3) const {
    VideoReader reader(input, as_stored(context(), engines));
    Fingerprints frames = read_all(reader);
    return {std::move(frames), reader.status()};
  }

  /// The frames that a strict reader gives before it fails. Nothing if it does not.
  std::optional<std::size_t> frames_before_refusal(const std::string& bytes) const {
    ReaderOptions options = as_stored(context(), 3);
    options.strict = true;
    VideoReader reader(input_of(bytes), options);
    std::size_t frames = 0;
    const auto read_on = [&] {
      for (const Frame& frame : reader) frames += frame.damaged ? clip_frames : 1;
    };
    return throws(ErrorCode::invalid_data, "without the strict option", read_on) ? std::optional(frames)
                                                                                 : std::nullopt;
  }

  /// For damage within the second group of pictures, which takes no other frame with it.
  Reading expect_recovery(const std::string& name, const std::string& bytes) const {
    const Fingerprints sound = read(input_of(clip(name))).frames;
    Reading reading = read(input_of(bytes));
    EXPECT_TRUE(reading.reports_damage());
    EXPECT_FALSE(reading.status.truncated);
    EXPECT_EQ(reading.status.frames + reading.status.lost_frames, clip_frames);
    // An open group ends with pictures that come after the next key frame in the file.
    const int before = group_frames - 2;
    const int after = 2 * group_frames;
    if (std::ssize(reading.frames) < before + after) return ADD_FAILURE() << "too few frames", reading;
    EXPECT_TRUE(std::equal(sound.begin(), sound.begin() + before, reading.frames.begin()));
    EXPECT_TRUE(same_frames({reading.frames.end() - after, reading.frames.end()},
                            {sound.end() - after, sound.end()}));
    const std::optional<std::size_t> strictly = frames_before_refusal(bytes);
    EXPECT_TRUE(strictly >= before && strictly <= 2 * group_frames) << strictly.value_or(0);
    return reading;
  }
};
CUVIO_ON_EACH_CONTEXT(Damage);

TEST_P(Damage, AfterAWipedPictureDecodingPicksUpAtTheNextKeyFrame) {
  for (const char* name :
       {"h264.mp4", "h264.mkv", "hevc.mp4", "mpeg4.mp4", "vp8.webm", "vp9.webm", "jpeg.avi"}) {
    SCOPED_TRACE(name);
    const Reading reading = expect_recovery(name, with_packet_spoiled(clip(name), group_frames + 1, 0, '\0'));
    EXPECT_GE(reading.status.lost_frames, 1);
  }
}

TEST_P(Damage, ABrokenKeyFrameMarksItsWholeGroup) {
  for (const char* name : {"h264.mp4", "hevc.mp4", "mpeg2.mp4"}) {
    SCOPED_TRACE(name);
    // The double of NVDEC has only libavcodec's word, which knows no damage in HEVC.
    if (name[1] == 'e' && context().is_gpu() && on_doubles()) continue;
    const Reading reading = expect_recovery(name, with_packet_spoiled(clip(name), group_frames, 0.2, '\xff'));
    EXPECT_GE(reading.status.damaged_frames + reading.status.lost_frames, group_frames);
  }
}

TEST_P(Damage, AWipedFirstPictureIsNotTakenForALateStart) {
  const Reading reading = read(input_of(with_packet_spoiled(clip("h264.mp4"), 0, 0, '\0')));
  EXPECT_EQ(reading.status.lost_frames, group_frames);
  EXPECT_EQ(reading.status.frames, clip_frames - group_frames);
}

TEST_P(Damage, PacketsThatTheContainerLostAreCounted) {
  // Without its block's header, Matroska's demuxer passes over the rest of the cluster.
  std::string bytes = clip("h264.mkv");
  bytes.replace(packets_of(bytes).at(group_frames + 5).position - 3, 8, 8, '\0');
  EXPECT_EQ(expect_recovery("h264.mkv", bytes).status.lost_frames, group_frames - 5);

  bytes = clip("h264.ts");
  const std::vector<Packet> packets = packets_of(bytes);
  const std::int64_t start = packets.at(group_frames + 5).position;
  bytes.erase(start, packets.at(group_frames + 9).position - start + ts_packet);
  EXPECT_GE(expect_recovery("h264.ts", bytes).status.lost_frames, 5);
}

TEST_P(Damage, ACutOffFileGivesItsStartAndSaysSo) {
  for (const std::string name : {"h264.mp4", "h264.mkv", "h264.ts", "h264.flv", "vp9.webm", "jpeg.avi"}) {
    const Reading whole = read(input_of(clip(name)));
    EXPECT_FALSE(whole.reports_damage()) << name;
    const Packet first_missing = packets_of(clip(name)).at(2 * group_frames);
    // These two do not say how long they are, so a cut between their packets leaves a sound file.
    const bool states_size = !name.ends_with(".ts") && !name.ends_with(".flv");
    for (const int into_packet : {states_size ? 0 : 300, 500}) {
      SCOPED_TRACE(fmt::format("{}, {} bytes into a packet", name, into_packet));
      const std::string bytes = clip(name).substr(0, first_missing.position + into_packet);
      const Reading reading = read(input_of(bytes));
      EXPECT_TRUE(reading.status.truncated);
      ASSERT_GE(reading.frames.size(), 2U * group_frames);
      for (int number = 0; number < 2 * group_frames; ++number)
        ASSERT_EQ(reading.frames[number].md5, whole.frames[number].md5) << number;
      EXPECT_GE(frames_before_refusal(bytes), 2 * group_frames - 3);
    }
  }
}

TEST_P(Damage, ACutShowsInAPipeToo) {
  for (const char* name : {"h264.mp4", "h264.mkv"}) {
    for (const std::size_t size : {clip(name).size(), clip(name).size() / 2}) {
      std::string_view rest = std::string_view(clip(name)).substr(0, size);
      const auto pipe = [&](std::span<std::uint8_t> buffer) {
        const std::size_t count = rest.copy(reinterpret_cast<char*>(buffer.data()), buffer.size());
        rest.remove_prefix(count);
        return count;
      };
      EXPECT_EQ(read(Input::from_callbacks({.read = pipe})).status.truncated, size < clip(name).size())
          << name;
    }
  }
}

TEST_P(Damage, ReadingByNumberCountsWhatIsLost) {
  const std::string bytes = with_packet_spoiled(clip("jpeg.avi"), 20, 0, '\0');
  VideoReader reader(input_of(bytes), as_stored(context()));
  reader.seek(18);
  EXPECT_EQ(std::ssize(read_all(reader)), clip_frames - 19);
  EXPECT_EQ(reader.status().lost_frames, 1);
  EXPECT_TRUE(throws(ErrorCode::invalid_data, "frame 20 is too damaged", [&] { reader.frame(20); }));
}

TEST_P(Damage, RandomDamageEndsInFramesOrInAClearError) {
  int reported = 0;
  unsigned seed = 0;
  for (const char* name : {"h264.mp4", "h264.mkv", "h264.ts", "h264.h264", "hevc.mp4", "mpeg2.mpg",
                           "mpeg4.avi", "vp8.ivf", "vp9.webm", "jpeg.avi"}) {
    for (const unsigned end = seed + seeds_for_each_clip(); seed < end; ++seed) {
      SCOPED_TRACE(fmt::format("{}, seed {}", name, seed));
      const std::string bytes = with_random_damage(clip(name), seed);
      try {
        VideoReader reader(input_of(bytes), as_stored(context(), seed % 3 + 1));
        std::int64_t damaged = 0;
        std::int64_t last_pts = no_timestamp;
        for (const Frame& frame : reader) {
          ASSERT_GT(frame.pts, std::exchange(last_pts, frame.pts));
          damaged += frame.damaged ? 1 : 0;
        }
        EXPECT_EQ(reader.status().damaged_frames, damaged);
        reported += Reading{{}, reader.status()}.reports_damage() ? 1 : 0;
      } catch (const Error& error) {
        EXPECT_TRUE(blames_the_input(error)) << error.what();
        ++reported;
      }
    }
  }
  EXPECT_GT(reported, static_cast<int>(seed / 2));
  EXPECT_TRUE(same_frames(read(input_of(clip("h264.mp4"))).frames,
                          read_all(input_of(clip("h264.mp4")), as_stored(Context::cpu()))));
}

TEST(DamagedTranscode, EndsInAPlayableFileOrInNone) {
  capture_ffmpeg_log();
  const ScratchFolder folder;
  write_file(folder / "words.srt", "1\n00:00:00,200 --> 00:00:01,500\nHello\n");
  const std::vector<std::pair<std::string, Arguments>> sources{
      {"in.mp4", {"-c:a", "aac", "-c:s", "mov_text", "-movflags", "+faststart"}},
      {"in.mkv", {"-c:a", "flac"}},
      {"in.ts", {"-c:a", "mp2"}}};
  unsigned seed = 0;
  unsigned written = 0;
  for (auto [name, arguments] : sources) {
    arguments.insert(arguments.begin(),
                     {"-f", "lavfi", "-i", "testsrc2=64x48:d=2", "-f", "lavfi", "-i", "sine=d=2:r=16000",
                      "-i", folder / "words.srt", "-c:v", "libx264", "-g", "10"});
    arguments.push_back(folder / name);
    ffmpeg(arguments);
    const std::string sound = read_file(folder / name);
    for (const unsigned end = seed + 2 * seeds_for_each_clip(); seed < end; ++seed) {
      SCOPED_TRACE(fmt::format("{}, seed {}", name, seed));
      write_file(folder / name, with_random_damage(sound, seed));
      const std::string output = folder / (seed % 3 == 0 ? "out.mkv" : "out.mp4");
      TranscodeOptions options{.reader = {.context = Context::cpu()}, .writer = {.encoder = "libx264"}};
      if (seed / 4 % 2 == 1) options.start_seconds = 0.5;
      std::optional<TranscodeResult> result;
      try {
        result = transcode(folder / name, output, options);
      } catch (const Error& error) {
        EXPECT_TRUE(blames_the_input(error) || error.code() == ErrorCode::out_of_range) << error.what();
      }
      if (result) {
        VideoReader reader(output, {.context = Context::cpu(), .strict = true});
        EXPECT_EQ(std::ssize(read_all(reader)), result->outputs.at(0).frames);
        ++written;
      }
      EXPECT_EQ(std::filesystem::remove(output), result.has_value());
    }
  }
  EXPECT_GT(written, seed / 2);
}

}  // namespace
}  // namespace cuvio::test
