#include "read/reading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>
#include <utility>

#include "cuvio/checksum.hpp"
#include "support/files.hpp"
#include "support/pictures.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

std::string ffmpeg_frames(const std::string& path, int track, const Arguments& output) {
  Arguments arguments{
      "-flags",       "unaligned", "-noautorotate", "-i", path, "-map", "0:" + std::to_string(track),
      "-noautoscale", "-fps_mode", "passthrough"};
  // Newer versions convert frames whose matrix is not the first one's.
  arguments.insert(arguments.end(), {"-vf", "setparams=colorspace=unknown"});
  // From 7.1 on, ffmpeg applies the container's crop.
  static const bool crops = ffmpeg({"-h", "full"}).find("-apply_cropping[") != std::string::npos;
  if (crops) arguments.insert(arguments.begin(), {"-apply_cropping", "codec"});
  arguments.insert(arguments.end(), output.begin(), output.end());
  arguments.emplace_back("-");
  return ffmpeg(arguments);
}

std::vector<std::string> ffmpeg_hashes(const std::string& path, int track, const Arguments& format) {
  Arguments output = format;
  output.insert(output.end(), {"-f", "framemd5"});
  std::vector<std::string> hashes;
  for (const std::string& line : split(ffmpeg_frames(path, track, output), '\n')) {
    if (!line.starts_with('#')) hashes.push_back(split(line, ',').at(5).substr(1, 32));
  }
  return hashes;
}

void expect_close_to_ffmpeg(const std::string& path, const Context& context, const Track& track) {
  const std::string expected = ffmpeg_frames(path, track.index, {"-pix_fmt", "yuv420p", "-f", "rawvideo"});
  ReaderOptions options = as_stored(context, 1);
  options.transform.format = formats::yuv420p;
  std::size_t offset = 0;
  std::string poor;
  for (const Frame& frame : VideoReader(path, options)) {
    const Bytes actual = bytes_of(frame);
    const std::string part = expected.substr(offset, actual.size());
    const double decibels = psnr(actual, Bytes(part.begin(), part.end()));
    if (decibels < 45) poor += fmt::format(" {}: {:.1f} dB", offset / actual.size(), decibels);
    offset += actual.size();
  }
  EXPECT_EQ(offset, expected.size());
  EXPECT_EQ(poor, "") << "frames below 45 dB";
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Fingerprint& frame) {
  const FrameProperties& tags = frame.properties;
  const Appearance& look = tags.appearance;
  return out << frame.width << "x" << frame.height << " " << to_string(frame.format) << " " << frame.md5
             << " pts " << tags.pts << "+" << tags.duration << (tags.key_frame ? " key" : "")
             << (tags.damaged ? " damaged" : "") << " " << to_string(look.color.matrix) << "/"
             << to_string(look.color.primaries) << "/" << to_string(look.color.transfer) << "/"
             << to_string(look.color.range) << "/" << static_cast<int>(look.color.siting) << " aspect "
             << look.pixel_aspect.value() << " fields " << static_cast<int>(look.field_order)
             << (look.hdr.mastering_display ? " hdr" : "");
}

Fingerprint fingerprint(const Frame& frame, const Track& track) {
  return {frame, frame.width(), frame.height(), frame.format(), md5(frame, track)};
}

ReaderOptions as_stored(const Context& context, int engines) {
  return {.context = context, .transform = {.upright = false}, .engines = engines};
}

Fingerprints read_all(VideoReader& reader) {
  // Hashing comes afterwards: a consumer that keeps the reader waiting makes it open more decoders.
  std::vector<Frame> frames;
  Fingerprints all;
  const auto hash = [&] {
    for (const Frame& frame : std::exchange(frames, {})) all.push_back(fingerprint(frame, reader.track()));
  };
  for (const Frame& frame : reader) {
    frames.push_back(frame);
    if (frames.size() == 200) hash();
  }
  hash();
  return all;
}

Fingerprints read_all(const Input& input, const ReaderOptions& options) {
  VideoReader reader(input, options);
  return read_all(reader);
}

testing::AssertionResult same_frames(const Fingerprints& actual, const Fingerprints& expected) {
  const auto [got, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end());
  if (got == actual.end() && wanted == expected.end()) return testing::AssertionSuccess();
  testing::AssertionResult failure = testing::AssertionFailure();
  failure << actual.size() << " frames for " << expected.size() << ", differing from "
          << got - actual.begin();
  if (got != actual.end() && wanted != expected.end()) failure << ":\n  " << *got << "\n  " << *wanted;
  return failure;
}

Fingerprints expect_frames_of_ffmpeg(const std::string& path, const Context& context) {
  ReaderOptions options = as_stored(context, 1);
  options.strict = true;  // No sound file is taken for a damaged one.
  VideoReader reader(path, options);
  Fingerprints frames = read_all(reader);
  const std::set<std::string> inexact{"mpeg1video", "mpeg2video", "mpeg4"};
  if (reader.status().decoder.hardware && inexact.contains(reader.track().codec)) {
    expect_close_to_ffmpeg(path, context, reader.track());
    return frames;
  }
  // ffmpeg converts all frames to one format, so a stream that changes its depth takes a run for each.
  const bool changes_depth = frames.front().format != frames.back().format;
  std::vector<std::string> expected = ffmpeg_hashes(
      path, reader.track().index, changes_depth ? Arguments{"-pix_fmt", "yuv420p"} : Arguments{});
  if (changes_depth) {
    const auto deep = ffmpeg_hashes(path, reader.track().index, {"-pix_fmt", "yuv420p10le"});
    for (std::size_t index = 0; index < std::min(frames.size(), expected.size()); ++index) {
      if (frames[index].format == formats::p010) expected[index] = deep.at(index);
    }
  }
  Fingerprints wanted = frames;
  wanted.resize(expected.size());
  for (std::size_t index = 0; index < expected.size(); ++index) wanted[index].md5 = expected[index];
  EXPECT_TRUE(same_frames(frames, wanted));
  return frames;
}

void expect_exact_random_access(const std::string& path, const ReaderOptions& options,
                                const Fingerprints& all) {
  VideoReader reader(path, options);
  const FrameIndex& index = reader.index();
  ASSERT_EQ(index.size(), std::ssize(all));
  for (std::int64_t number = 0; number < index.size(); ++number) {
    ASSERT_EQ(index[number].pts, all[number].properties.pts) << number;
    ASSERT_EQ(index.at_time(all[number].properties.seconds()), number);
  }

  std::mt19937 random(std::hash<std::string>()(all.back().md5));
  const auto any = [&] { return static_cast<std::int64_t>(random() % all.size()); };
  std::vector<FrameNumbers> requests{
      {index.size() - 1}, {any()}, {0}, index.key_frames(), index.range(any(), index.size(), 7)};
  FrameNumbers& scattered = requests.emplace_back(12);
  std::generate(scattered.begin(), scattered.end(), any);
  scattered.push_back(scattered.front());
  // The frames just before a key frame are an open group's leading pictures.
  FrameNumbers& leading = requests.emplace_back();
  for (const std::int64_t key : index.key_frames()) leading.push_back(std::max<std::int64_t>(0, key - 1));

  // Requests that overlap are served by a decoder that reads on.
  for (std::int64_t first = any(), end = std::min(first + 5, index.size() - 1); first < end; ++first)
    requests.push_back({first + 1, first});

  for (const FrameNumbers& numbers : requests) {
    Fingerprints expected;
    for (const std::int64_t number : numbers) expected.push_back(all[number]);
    reader.select(numbers);
    EXPECT_TRUE(same_frames(read_all(reader), expected)) << testing::PrintToString(numbers);
  }
  const std::int64_t start = std::max(any(), index.size() - 80);
  reader.seek(start);
  EXPECT_TRUE(same_frames(read_all(reader), Fingerprints(all.begin() + start, all.end())))
      << "from " << start;
}

}  // namespace cuvio::test
