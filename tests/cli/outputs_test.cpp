// A file is what its name says, a name is only a name, and no input is ever replaced.

#include <gtest/gtest.h>

#include <filesystem>

#include "io/playlist_files.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

class Outputs : public testing::Test {
 protected:
  Outputs() {
    ffmpeg({"-f", "lavfi", "-i", "color=red:64x48:d=1", "-f", "lavfi", "-i", "sine=d=1", "-preset",
            "ultrafast", folder_ / "in.mp4"});
  }

  /// Runs a script in the folder, where `cuvio` is the program on the CPU and `ff` is ffmpeg.
  Outcome shell(const std::string& script) const {
    const std::string prologue = R"(cd "$1"; cuvio() { command=$1; shift; "$0" $command --device cpu "$@"; }
                                    ff() { ffmpeg -nostdin -v error -y "$@"; }; )";
    return run({"sh", "-ec", prologue + script, built_program("cuvio"), folder_.path()});
  }

  /// What the script prints. It must succeed.
  std::string printed(const std::string& script) const {
    const Outcome outcome = shell(script);
    EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome.err;
    return outcome.out;
  }

  testing::AssertionResult says(const std::string& script, int status, const std::string& words) const {
    const Outcome outcome = shell(script);
    if (outcome.status == status && outcome.err.find(words) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << script << ": status " << outcome.status << ": " << outcome.err;
  }

  std::string codecs_in(const std::string& name) const {
    return ffprobe({"-show_entries", "stream=codec_name", "-of", "csv=p=0", folder_ / name});
  }

  bool exists(const std::string& name) const { return std::filesystem::exists(folder_ / name); }

  ScratchFolder folder_;
};

TEST_F(Outputs, AGifHasColour) {
  for (const std::string options : {"", "--encoder gif"}) {
    const std::string pixel = printed("cuvio transcode -y in.mp4 out.gif " + options +
                                      "; ff -i out.gif -frames:v 1 -s 1x1 -pix_fmt rgb24 -f rawvideo -");
    EXPECT_GT(static_cast<unsigned char>(pixel.at(0)), 200);
    EXPECT_LT(static_cast<unsigned char>(pixel.at(1)), 60);
  }
}

TEST_F(Outputs, AnAudioFileGetsTheSoundAloneOrIsRefused) {
  for (const auto& [name, codec] : {std::pair("out.m4a", "aac\n"),
                                    {"out.MKA", "aac\n"},
                                    {"out.aac", "aac\n"},
                                    {"out.flac", "flac\n"},
                                    {"out.wav", "pcm_s16le\n"},
                                    {"out.mp3", "mp3\n"},
                                    {"out.opus", "opus\n"}}) {
    EXPECT_TRUE(says(std::string("cuvio transcode in.mp4 ") + name, 0, "the video is left out"));
    EXPECT_EQ(codecs_in(name), codec);
  }
  const std::string duration = printed(
      "cuvio transcode in.mp4 part.m4a --start 0.4 --end 0.8;"
      "ffprobe -v error -show_entries format=duration -of csv=p=0 part.m4a");
  EXPECT_NEAR(std::stod(duration), 0.4, 0.03);
  EXPECT_TRUE(says("cuvio transcode in.mp4 mute.m4a --no-audio", 1, "gets no audio that it can hold"));
  EXPECT_TRUE(says("cuvio transcode in.mp4 out.ac3", 1, "gets no audio that it can hold"));
  EXPECT_FALSE(exists("mute.m4a") || exists("out.ac3"));
}

TEST_F(Outputs, APercentSignNumbersOnlyWhereItIsMeantTo) {
  printed(
      "mkdir a%d; cuvio thumbnails in.mp4 my%20dog.jpg; cuvio thumbnails in.mp4 100%d.png;"
      "cuvio decode in.mp4 --frames 3 -o a%d/my%20dog.png; cuvio decode in.mp4 --frames 3 -o "
      "a%d/my%20dog%02d.png");
  for (const char* name : {"my%20dog.jpg", "100%d.png", "a%d/my%20dog.png", "a%d/my%20dog03.png"})
    EXPECT_TRUE(exists(name)) << name;
}

TEST_F(Outputs, HlsIsReadBackUnderAnyName) {
  for (const std::string name : {"my film", "été", "50%25 off", "what? #1", "a b%20c/d e", "c#/x"}) {
    const std::string hashes = printed("out='" + name + R"sh(.m3u8'; mkdir -p "$(dirname "$out")"
        cuvio transcode --preset p1 in.mp4 "$out"; cuvio decode --strict --md5 "$out")sh");
    EXPECT_EQ(split(hashes, '\n').size(), 25U) << name;
  }
}

TEST_F(Outputs, NoInputIsReplacedHoweverItIsGiven) {
  printed(
      "ff -i in.mp4 -frames:v 1 logo.png; ff -i in.mp4 -c copy part.ts; cuvio transcode in.mp4 old.m3u8;"
      "printf \"ffconcat version 1.0\\nfile 'in.mp4'\\n\" >list.ffconcat; cp old.m3u8 copy.m3u8;"
      " ff -i in.mp4 in.y4m;"
      "printf 'ffconcat version 1.0\\nfile in.y4m\\n' >raw.ffconcat;"
      "printf '#EXTM3U\\n#EXT-X-TARGETDURATION:1\\n#EXTINF:1,\\npart.ts\\n#EXT-X-ENDLIST\\n' >parts.m3u8");
  const std::string list_files = "find . -type f | sort | xargs cksum";
  const std::string before = printed(list_files);
  for (const std::string command :
       {"transcode list.ffconcat in.mp4", "transcode parts.m3u8 part.ts", "transcode copy.m3u8 old.m3u8",
        "decode raw.ffconcat -o in.y4m", "transcode /dev/stdin in.mp4 <in.mp4",
        "decode in.mp4 --frames 0 --overlay logo.png -o logo.png",
        "transcode in.mp4 logo.png --container mp4 --overlay logo.png",
        "transcode in.mp4 in.mp4 --container m4a"}) {
    EXPECT_TRUE(says("cuvio " + command + " -y", 1, "another name"));
  }
  EXPECT_EQ(printed(list_files), before);
}

TEST_F(Outputs, TheFilesOfADashManifestAreInputsToo) {
  write_file(folder_ / "in.mpd", "<?xml version=\"1.0\"?>\n<MPD>\n  <BaseURL>in.mp4</BaseURL>\n</MPD>\n");
  EXPECT_EQ(detail::with_listed_files({folder_ / "in.mpd"}).back(), folder_ / "in.mp4");
}

TEST_F(Outputs, ClosedStandardStreamsGetNoFile) {
  EXPECT_EQ(printed("cuvio decode -v in.mp4 -o out.y4m <&- >&- 2>&-; head -c 9 out.y4m"), "YUV4MPEG2");
  EXPECT_TRUE(says("cuvio decode in.mp4 -o - >&-", 1, "standard output"));
}

TEST_F(Outputs, AStartAloneGivesOnePicture) {
  printed(
      "ff -f lavfi -i testsrc2=64x48:d=2 moving.mp4; cuvio decode moving.mp4 --start 1.5 -o a.png;"
      "cuvio decode moving.mp4 --frames 37 -o b.png; cmp a.png b.png");
  EXPECT_TRUE(says("cuvio decode moving.mp4 --start 1 --end 2 -o c.png", 2, "there are several frames"));
}

TEST_F(Outputs, MistakesGetAMessageThatNamesTheCause) {
  EXPECT_EQ(printed("cuvio transcode in.mp4 seg%03d.mp4 --segment 0.6; ls seg*"), "seg000.mp4\nseg001.mp4\n");
  EXPECT_TRUE(says("cuvio transcode in.mp4 one.mp4 --segment 1", 0,
                   "only HLS and numbered files are cut into segments"));
  EXPECT_TRUE(
      says("cuvio transcode in.mp4 big.mp4 --size 30000x30000", 2, "30000x30000 is beyond the limit"));
}

TEST_F(Outputs, ACrashUnderAMemoryLimitIsExplained) {
  // The program has opened the pipe, and so has started, once the shell's own opening of it returns.
  EXPECT_TRUE(says("mkfifo pipe; ulimit -v 4000000; \"$0\" info pipe & exec 3>pipe; kill -ABRT $!; wait $!",
                   1, "probably out of memory: this process is limited to 3906 MiB"));
}

}  // namespace
}  // namespace cuvio::test
