// The origins that --start and --end count from.

#include <gtest/gtest.h>

#include "support/files.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

/// The hashes of the frames that `decode` gives with these options.
Arguments hashes(const std::string& path, Arguments options = {}) {
  options.insert(options.begin(), {built_program("cuvio"), "decode", path, "--md5", "--device", "cpu"});
  Arguments all;
  for (const std::string& line : split(run(options).out, '\n')) all.push_back(split(line, ' ').at(3));
  return all;
}

TEST(TimeOrigin, MeansTheSameToDecodeAndToTranscode) {
  // On the file's clock the sound starts at 2 s, and the video at 3 s with ten frames a second.
  const ScratchFolder folder;
  const std::string path = folder / "in.mkv";
  ffmpeg(split(
      "-itsoffset 1 -f lavfi -i testsrc2=64x48:r=10:d=6 -f lavfi -i sine=d=7:r=8000 -fps_mode passthrough "
      "-c:v libx264 -c:a pcm_s16le -output_ts_offset 2 " +
          path,
      ' '));
  const Arguments all = hashes(path);
  ASSERT_EQ(all.size(), 60U);

  const auto expect_from = [&](int decoded, int transcoded, Arguments options) {
    SCOPED_TRACE(testing::PrintToString(options));
    options.insert(options.end(), {"--start", "4", "--end", "4.5"});
    EXPECT_EQ(hashes(path, options), Arguments(all.begin() + decoded, all.begin() + decoded + 5));
    options.insert(options.begin(), {built_program("cuvio"), "transcode", path, folder / "out.mkv", "-y",
                                     "--lossless", "--device", "cpu"});
    const Outcome outcome = run(options);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(hashes(folder / "out.mkv"), Arguments(all.begin() + transcoded, all.begin() + transcoded + 5));
  };
  expect_from(40, 30, {});
  expect_from(40, 40, {"--time-origin", "first-frame"});
  expect_from(30, 30, {"--time-origin", "player"});
  expect_from(10, 10, {"--time-origin", "file-clock"});

  EXPECT_EQ(hashes(path, {"--time-origin", "player", "--start", "0.5", "--end", "1.2"}),
            Arguments(all.begin(), all.begin() + 2));
  const Outcome refused = run({built_program("cuvio"), "decode", path, "--time-origin", "noon"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_NE(refused.err.find("player, first-frame or file-clock"), std::string::npos) << refused.err;
}

}  // namespace
}  // namespace cuvio::test
