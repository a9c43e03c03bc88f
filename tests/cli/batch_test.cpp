// `cuvio batch`.

#include <filesystem>
#include <map>

#include "support/contexts.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

class BatchCommand : public OnEachContext {
 protected:
  Outcome cuvio(Arguments arguments) const {
    arguments.insert(arguments.begin(), built_program("cuvio"));
    arguments.insert(arguments.end(), {"--device", context().is_gpu() ? "0" : "cpu"});
    return run(arguments);
  }

  Outcome batch(Arguments arguments) const {
    arguments.insert(arguments.begin(),
                     {"batch", "-o", folder / "out", "--lossless", "--encoder", "libx264", "--preset", "p1"});
    return cuvio(arguments);
  }

  /// Scenes of 25, 20 and 15 frames, with sound.
  std::string film(const std::string& name) const {
    ffmpeg({"-f", "lavfi", "-i",
            "testsrc2=192x160:d=1[a];smptebars=192x160:d=0.8[b];testsrc=192x160:d=0.6[c];[a][b][c]concat=n=3",
            "-f", "lavfi", "-i", "sine=d=2.4", "-c:v", "libx264", "-pix_fmt", "yuv420p", "-c:a", "aac",
            folder / name});
    return folder / name;
  }

  Arguments hashes(const std::string& path, int first = 0, int count = 1000) const {
    Arguments all;
    for (const std::string& line : split(cuvio({"decode", path, "--md5"}).out, '\n')) {
      if (first-- <= 0 && std::ssize(all) < count) all.push_back(split(line, ' ').at(3));
    }
    return all;
  }

  /// The frames of each new file, by its name.
  using Files = std::map<std::string, Arguments>;
  Files made() const {
    Files files;
    for (const auto& entry : std::filesystem::directory_iterator(folder / "out"))
      files[entry.path().filename()] = hashes(entry.path());
    return files;
  }

  ScratchFolder folder;
};
CUVIO_ON_EACH_CONTEXT(BatchCommand);

testing::AssertionResult ends_with(const Outcome& outcome, int status, const std::string& words) {
  if (outcome.status == status && outcome.err.find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << outcome.status << ": " << outcome.err;
}

TEST_P(BatchCommand, ABadInputFailsAlone) {
  write_file(folder / "bad.mp4", "no video");
  const Outcome outcome = batch({film("a.mp4"), folder / "bad.mp4", film("b c.mkv"), "--extension", "mov"});
  EXPECT_TRUE(ends_with(outcome, 1, "bad.mp4: it is not a video file"));
  EXPECT_TRUE(ends_with(outcome, 1, "2 files made"));
  const Arguments frames = hashes(folder / "a.mp4");
  ASSERT_EQ(frames.size(), 60U);
  EXPECT_EQ(made(), (Files{{"a.mov", frames}, {"b c.mov", frames}}));
}

TEST_P(BatchCommand, CutsExcerptsWithTheirSound) {
  const std::string path = film("a.mp4");
  EXPECT_TRUE(ends_with(batch({path, "--excerpts", "0.4-1,0.8-0:01.2,2-"}), 0, "3 files made"));
  EXPECT_EQ(made(), (Files{{"a_0001.mp4", hashes(path, 10, 15)},
                           {"a_0002.mp4", hashes(path, 20, 10)},
                           {"a_0003.mp4", hashes(path, 50, 10)}}));
  const std::string sound = ffprobe({"-select_streams", "a", "-show_entries", "stream=duration", "-of",
                                     "csv=p=0", folder / "out/a_0001.mp4"});
  EXPECT_NEAR(std::stod(sound), 0.6, 0.03);
}

TEST_P(BatchCommand, SplitsAtTheCutsOnAnyClock) {
  const std::string path = film("a.ts");
  EXPECT_TRUE(ends_with(batch({path, "--scenes", "0.1"}), 0, "3 files made"));
  EXPECT_EQ(made(), (Files{{"a_0001.mp4", hashes(path, 0, 25)},
                           {"a_0002.mp4", hashes(path, 25, 20)},
                           {"a_0003.mp4", hashes(path, 45, 15)}}));
}

TEST_P(BatchCommand, NeverReplacesAnInputOrWritesOneNameTwice) {
  std::filesystem::create_directory(folder / "out");
  const std::string path = film("a.mp4");
  const std::string other = film("out/a_0001.mp4");
  const std::string before = read_file(other);
  EXPECT_TRUE(ends_with(batch({path, other, "--excerpts", "0-1", "-y"}), 1, "a_0001.mp4: the output is"));
  EXPECT_TRUE(read_file(other) == before);

  EXPECT_TRUE(ends_with(batch({path, folder / "a.mkv"}), 2, "inputs 1 and 2 are both named 'a'"));
  EXPECT_TRUE(ends_with(batch({path, "--excerpts", "2-1"}), 2, "ends after it starts"));
  EXPECT_TRUE(ends_with(batch({path, "--scenes", "0.1", "--start", "1"}), 2, "do not go with --start"));
  EXPECT_TRUE(ends_with(batch({path, "--container", "mkv"}), 2, "--container needs --extension"));
  EXPECT_TRUE(ends_with(cuvio({"batch", path}), 2, "with -o"));
}

}  // namespace
}  // namespace cuvio::test
