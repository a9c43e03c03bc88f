#include "cuvio/muxer.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "encode/clips.hpp"
#include "mux/languages.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"

namespace cuvio::test {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

class MuxerTest : public testing::Test {
 protected:
  static void fill(Muxer& muxer, Codec codec = Codec::h264) {
    Encoder encoder(small_video, {.context = Context::cpu(),
                                  .codec = codec,
                                  .compression = {.preset = "p1"},
                                  .repeat_headers = !muxer.wants_extradata()});
    muxer.add_track(encoder.track());
    for (const Packet& packet : encode_all(encoder, patterns(Context::cpu(), small_video, 5)))
      muxer.write(packet);
  }

  static void write(const std::string& path, const MuxerOptions& options = {}, Codec codec = Codec::h264) {
    Muxer muxer(path, options);
    fill(muxer, codec);
    muxer.finish();
  }

  static std::size_t frames_in(const std::string& path) { return probe(path, "frame=width").size(); }

  ScratchFolder folder_;
};

TEST_F(MuxerTest, TheExtensionChoosesTheContainer) {
  const std::pair<const char*, const char*> cases[] = {
      {"a.MP4", "mp4"},   {"a.m4v", "mp4"},  {"a.Mkv", "matroska"}, {"a.mov", "mov"},
      {"a.ts", "mpegts"}, {"a.264", "h264"}, {"a.avi", "avi"},      {"a.flv", "flv"}};
  for (const auto& [name, container] : cases) {
    EXPECT_EQ(Muxer(folder_ / name).container(), container);
    write(folder_ / name);
    EXPECT_EQ(frames_in(folder_ / name), 5U) << name;
  }
  EXPECT_EQ(Muxer(folder_ / "b.bin", {.container = "MKV"}).container(), "matroska");
  EXPECT_TRUE(throws(ErrorCode::invalid_argument,
                     "b.xyz: cannot write a container of the kind 'xyz'; use mp4",
                     [&] { Muxer(folder_ / "b.xyz"); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "no extension", [&] { Muxer(folder_ / "b"); }));
  EXPECT_EQ(files_in(folder_.path()).size(), std::size(cases));
}

TEST_F(MuxerTest, NamesAreOnlyNames) {
  const Names names{
      "-.mp4",         "100%d {x}?#.mp4", "concat:a|b.mp4", "pipe:1.mkv", std::string(251, 'x') + ".mp4",
      "видео 映画.mkv"};
  const fs::path before = fs::current_path();
  fs::current_path(folder_.path());
  for (const std::string& name : names) write(name);
  fs::current_path(before);
  EXPECT_EQ(files_in(folder_.path()), names);
}

TEST_F(MuxerTest, Mp4HasItsIndexInFrontAndHvc1AndPrintsNothing) {
  testing::internal::CaptureStderr();
  write(folder_ / "a.mp4", {.tags = {{"title", "Über: 100%"}}}, Codec::hevc);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  const std::string bytes = read_file(folder_ / "a.mp4");
  EXPECT_LT(bytes.find("moov"), bytes.find("mdat"));
  EXPECT_EQ(probe(folder_ / "a.mp4", "stream=codec_tag_string:format_tags=title"),
            (Names{"hvc1", "Über: 100%"}));
}

TEST_F(MuxerTest, AnEarlierFileStaysUntilTheNewOneIsWhole) {
  const std::string path = folder_ / "a.mp4";
  write_file(path, "earlier");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_TRUE(throws(ErrorCode::already_exists, "a.mp4: the file exists", [&] { Muxer{path}; }));
  {
    Muxer abandoned(path, {.overwrite = true});
    fill(abandoned);
  }
  EXPECT_EQ(read_file(path), "earlier");
  EXPECT_EQ(files_in(folder_.path()), Names{"a.mp4"});
  write(path, {.overwrite = true});
  EXPECT_EQ(frames_in(path), 5U);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(MuxerTest, AFileThatAppearsMeanwhileIsNotReplaced) {
  Muxer muxer(folder_ / "a.mp4");
  fill(muxer);
  write_file(folder_ / "a.mp4", "another's");
  EXPECT_TRUE(throws(ErrorCode::already_exists, "a.mp4", [&] { muxer.finish(); }));
  EXPECT_EQ(read_file(folder_ / "a.mp4"), "another's");
}

TEST_F(MuxerTest, WritesThroughASymbolicLink) {
  fs::create_symlink("target.mp4", folder_ / "link.mp4");
  write(folder_ / "link.mp4");
  EXPECT_TRUE(fs::is_symlink(folder_ / "link.mp4"));
  EXPECT_EQ(frames_in(folder_ / "target.mp4"), 5U);
}

TEST_F(MuxerTest, APipeGetsFragmentedMp4) {
  const std::string pipe = folder_ / "pipe.mp4";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  std::thread reader([&] { write_file(folder_ / "copy.mp4", read_file(pipe)); });
  write(pipe);
  reader.join();
  EXPECT_TRUE(fs::is_fifo(pipe));
  EXPECT_NE(read_file(folder_ / "copy.mp4").find("moof"), std::string::npos);
  EXPECT_EQ(frames_in(folder_ / "copy.mp4"), 5U);
}

TEST_F(MuxerTest, AFileIsFragmentedOnRequest) {
  write(folder_ / "a.mp4", {.fragmented = true});
  EXPECT_NE(read_file(folder_ / "a.mp4").find("moof"), std::string::npos);
  EXPECT_EQ(frames_in(folder_ / "a.mp4"), 5U);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "a.mkv: only MP4 and MOV",
                     [&] { Muxer(folder_ / "a.mkv", {.fragmented = true}); }));
}

TEST_F(MuxerTest, StandardOutputGetsMatroska) {
  testing::internal::CaptureStdout();
  write("-");
  write_file(folder_ / "captured", testing::internal::GetCapturedStdout());
  EXPECT_EQ(probe(folder_ / "captured", "format=format_name"), Names{"\"matroska,webm\""});
  EXPECT_EQ(frames_in(folder_ / "captured"), 5U);
}

TEST_F(MuxerTest, AnOutputThatCannotBeWrittenIsNamedWithTheCause) {
  EXPECT_TRUE(throws(ErrorCode::io, "none/a.mp4: cannot create the file: No such file",
                     [&] { Muxer(folder_ / "none/a.mp4"); }));
  EXPECT_TRUE(throws(ErrorCode::io, "Is a directory", [&] { Muxer(folder_.path()); }));
  EXPECT_TRUE(throws(ErrorCode::io, "/dev/full: cannot", [&] { write("/dev/full"); }));
  EXPECT_TRUE(throws(ErrorCode::io, "No space left", [&] { write("/dev/full", {.container = "mp4"}); }));
}

TEST_F(MuxerTest, KnowsWhatAContainerHolds) {
  Muxer webm(folder_ / "a.webm");
  EXPECT_TRUE(webm.holds({.codec = "vp9"}));
  EXPECT_TRUE(
      throws(ErrorCode::unsupported, "a.webm: the webm container cannot hold h264", [&] { fill(webm); }));
  EXPECT_FALSE(Muxer(folder_ / "a.mp4").holds({.kind = TrackKind::audio, .codec = "vorbis"}));
  EXPECT_TRUE(Muxer(folder_ / "a.mkv").holds({.kind = TrackKind::audio, .codec = "vorbis"}));
  EXPECT_FALSE(Muxer(folder_ / "a.h264").holds({.kind = TrackKind::audio, .codec = "aac"}));
  EXPECT_FALSE(Muxer(folder_ / "a.ts").holds({.codec = "vp9"}));
}

TEST_F(MuxerTest, CallsOutOfOrderAreRefused) {
  Muxer muxer(folder_ / "a.mp4");
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "no track", [&] { muxer.write({}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "no track", [&] { muxer.finish(); }));
  fill(muxer);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "before the first packet",
                     [&] { muxer.add_track({.codec = "h264"}); }));
}

TEST(Languages, BecomeTheTagsOfRfc5646) {
  for (const auto& [code, tag] : {std::pair("ger", "de"),
                                  {"deu", "de"},
                                  {"DE", "de"},
                                  {"por_BR", "pt-BR"},
                                  {"chi-Hant", "zh-Hant"},
                                  {"fil", "fil"},
                                  {"und", "und"},
                                  {"aar", "aa"}}) {
    EXPECT_EQ(detail::language_tag(code), tag);
  }
}

}  // namespace
}  // namespace cuvio::test
