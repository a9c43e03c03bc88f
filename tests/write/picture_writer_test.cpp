#include "cuvio/picture_writer.hpp"

#include <filesystem>

#include "support/files.hpp"
#include "support/process.hpp"
#include "transform/fixture.hpp"

namespace cuvio::test {
namespace {

class PictureFiles : public WithFrames {
 protected:
  std::string write(const std::string& name, const std::vector<Frame>& frames,
                    const PictureWriterOptions& options = {}) const {
    PictureWriter writer(folder_ / name, options);
    for (const Frame& frame : frames) writer.write(frame);
    writer.finish();
    return folder_ / name;
  }

  static Bytes decoded(const std::string& path, const std::string& format) {
    const std::string bytes = ffmpeg({"-i", path, "-f", "rawvideo", "-pix_fmt", format, "-"});
    return {bytes.begin(), bytes.end()};
  }

  std::ptrdiff_t files() const {
    return std::distance(std::filesystem::directory_iterator(folder_.path()), {});
  }

  ScratchFolder folder_;
};

TEST_P(PictureFiles, Y4mHoldsTheSamplesAndTags) {
  Frame frame = noisy(formats::p010, 33, 17);
  frame.set_properties({.duration = 1001,
                        .time_base = {1, 30000},
                        .appearance = {.color = {.range = ColorRange::full},
                                       .pixel_aspect = {4, 3},
                                       .field_order = FieldOrder::top_first}});
  const std::string path = write("a.y4m", {frame, frame});
  EXPECT_TRUE(
      read_file(path).starts_with("YUV4MPEG2 W33 H17 F30000:1001 It A4:3 C420p10 XCOLORRANGE=FULL\nFRAME\n"));
  const Bytes planar = bytes_of(transformed(frame, {.format = formats::yuv420p10}));
  const std::string file = read_file(path);
  EXPECT_EQ(Bytes(file.end() - std::ssize(planar), file.end()), planar);

  const Frame plain = noisy(formats::yuv420p, 33, 17);
  EXPECT_EQ(decoded(write("b.Y4M", {plain}), "yuv420p"), bytes_of(plain));
}

TEST_P(PictureFiles, RawFramesArePlanarUnlessAFormatIsNamed) {
  const Frame frame = noisy(formats::nv12, 20, 10);
  const auto bytes = [](const std::string& path) {
    const std::string file = read_file(path);
    return Bytes(file.begin(), file.end());
  };
  EXPECT_EQ(bytes(write("a.yuv", {frame})), bytes_of(transformed(frame, {.format = formats::yuv420p})));
  EXPECT_EQ(bytes(write("b.yuv", {frame}, {.format = formats::nv12})), bytes_of(frame));
  EXPECT_EQ(bytes(write("c.rgb", {frame})), bytes_of(transformed(frame, {.format = formats::rgb})));
  EXPECT_EQ(bytes(write("d.raw", {frame, noisy(formats::p010, 64, 64), frame})).size(), 3U * 300);
}

TEST_P(PictureFiles, PngsAreExactAndNumbered) {
  const std::vector<Frame> frames{noisy(formats::rgb, 21, 9), noisy(formats::rgba, 8, 8),
                                  noisy(formats::gray, 5, 7)};
  write("100%_%03d.png", frames);
  const char* const names[] = {"rgb24", "rgba", "gray"};
  for (int index = 0; index < 3; ++index) {
    std::filesystem::rename(folder_ / ("100%_00" + std::to_string(index) + ".png"), folder_ / "plain.png");
    EXPECT_EQ(decoded(folder_ / "plain.png", names[index]), bytes_of(frames[index]));
  }
  const Frame deep = noisy({Layout::rgb, Sample::u16}, 9, 9);
  EXPECT_EQ(decoded(write("deep.png", {deep}, {.format = deep.format()}), "rgb48le"), bytes_of(deep));
}

TEST_P(PictureFiles, JpegsHaveTheColorsThatViewersAssume) {
  const Frame green = flat(formats::nv12, 33, 17, {133, 63, 52}, {ColorMatrix::bt709});
  const Components shown = components_of(formats::rgb, 33, 17, decoded(write("a.jpg", {green}), "rgb24"));
  EXPECT_TRUE(within(3, components_of(flat(formats::rgb, 33, 17, {0, 191, 0})), shown));
}

TEST_P(PictureFiles, NothingIsLostOrLeftBehind) {
  const Frame frame = noisy(formats::nv12, 16, 16);
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, "a.mp4: frames are written as", [&] { write("a.mp4", {frame}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "put %d", [&] { write("a.png", {frame, frame}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "Y4M holds",
                     [&] { write("a.y4m", {frame}, {.format = formats::rgb}); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "no frame", [&] { write("a.y4m", {}); }));
  EXPECT_TRUE(throws(ErrorCode::io, "none/0.png: cannot create", [&] { write("none/%d.png", {frame}); }));
  EXPECT_EQ(files(), 0);

  write_file(folder_ / "0.png", "old");
  EXPECT_TRUE(throws(ErrorCode::already_exists, "0.png", [&] { write("%d.png", {frame}); }));
  EXPECT_TRUE(throws(ErrorCode::io, "input file itself",
                     [&] { write("%d.png", {frame}, {.overwrite = true, .input = folder_ / "0.png"}); }));
  EXPECT_EQ(read_file(folder_ / "0.png"), "old");
  write("%d.png", {frame}, {.overwrite = true});
  EXPECT_NE(read_file(folder_ / "0.png"), "old");

  PictureWriter full("/dev/full");
  full.write(frame);
  EXPECT_TRUE(throws(ErrorCode::io, "/dev/full: cannot write", [&] { full.finish(); }));
}

CUVIO_ON_EACH_CONTEXT(PictureFiles);

}  // namespace
}  // namespace cuvio::test
