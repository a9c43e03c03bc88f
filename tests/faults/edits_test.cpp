// MP4 files whose edit lists show several parts of a track.

#include <cmath>

#include "cuvio/transcode.hpp"
#include "demux/iso_boxes.hpp"
#include "faults/clips.hpp"
#include "faults/timed_clips.hpp"
#include "read/reading.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

using detail::Box;
using detail::to_big_endian;

constexpr int frame_milliseconds = 40;
constexpr int frame_ticks = 512;

/// In frames. A pause has no `first`.
struct Edit {
  std::optional<int> first;
  int count = 0;
};

/// For a file with one track, whose index is at its end.
std::string with_edits(std::string bytes, const std::vector<Edit>& edits) {
  const detail::ReadAt read = detail::reading_from(bytes);
  const Box movie = detail::find_movie(read).value();
  const Box track = detail::descend(read, movie, {"trak"}).value();
  const Box parent = detail::descend(read, track, {"edts"}).value();
  const Box old = detail::descend(read, parent, {"elst"}).value();
  const std::uint64_t first_shown = detail::from_big_endian(read(old.body + 12, 4));

  std::string body = to_big_endian(edits.size(), 8);
  for (const Edit& edit : edits) {
    body += to_big_endian(std::uint64_t{frame_milliseconds} * edit.count, 4);
    body +=
        to_big_endian(edit.first ? first_shown + std::uint64_t{frame_ticks} * *edit.first : UINT32_MAX, 4);
    body += to_big_endian(0x10000, 4);
  }
  const std::string list = detail::make_box("elst", body);
  bytes.replace(old.start, old.end - old.start, list);
  for (const Box& box : {movie, track, parent})
    bytes.replace(box.start, 4, to_big_endian(box.end - box.start + list.size() - (old.end - old.start), 4));
  return bytes;
}

using Shown = std::vector<std::pair<std::int64_t, std::string>>;

/// Each frame's time, in frames, and its hash.
Shown shown(const Fingerprints& frames) {
  Shown all;
  for (const Fingerprint& frame : frames)
    all.emplace_back(std::llround(frame.properties.seconds() * 1000 / frame_milliseconds), frame.md5);
  return all;
}

TEST(SeveralEdits, ShowEachFrameWhenTheListSays) {
  const ScratchFolder folder;
  encode_pattern(folder / "plain.mp4", "64x48", 120, coding("h264"));
  const ReaderOptions options = as_stored(Context::cpu());
  const Fingerprints plain = read_all(folder / "plain.mp4", options);

  const std::vector<std::vector<Edit>> lists{{{0, 30}, {60, 30}},
                                             {{7, 19}, {52, 31}, {101, 10}},
                                             {{80, 22}, {3, 40}},
                                             {{16, 20}, {16, 20}},
                                             {{5, 21}, {std::nullopt, 25}, {47, 20}}};
  for (const std::vector<Edit>& edits : lists) {
    SCOPED_TRACE(testing::Message() << "list " << &edits - lists.data());
    Shown expected;
    std::int64_t time = 0;
    for (const Edit& edit : edits) {
      for (int step = 0; step < edit.count; ++step, ++time) {
        if (edit.first) expected.emplace_back(time, plain.at(*edit.first + step).md5);
      }
    }
    const std::string bytes = with_edits(read_file(folder / "plain.mp4"), edits);
    const Fingerprints frames = read_all(input_of(bytes), options);
    EXPECT_EQ(shown(frames), expected);

    write_file(folder / "edited.mp4", bytes);
    expect_exact_random_access(folder / "edited.mp4", options, frames);
    transcode(folder / "edited.mp4", folder / "out.mkv",
              {.reader = {.context = Context::cpu(), .strict = true},
               .writer = {.encoder = "libx264", .compression = {.lossless = true}, .overwrite = true}});
    EXPECT_EQ(shown(read_all(folder / "out.mkv", options)), expected) << "in a transcode";
  }
}

}  // namespace
}  // namespace cuvio::test
