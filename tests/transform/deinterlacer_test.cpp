#include "cuvio/deinterlacer.hpp"

#include <cmath>

#include "transform/fixture.hpp"

namespace cuvio::test {
namespace {

class Deinterlacing : public WithFrames {
 protected:
  static constexpr int width = 150;
  static constexpr int height = 40;

  /// The left is still, and so fine that only both fields together hold it. On the right a bar moves.
  static double scene(int component, int x, int y, int field) {
    if (component > 0) return 128;
    if (x < 50) return 40 + (x * 37 + y * y * 91) % 180;
    return x >= 60 + 8 * field && x < 84 + 8 * field ? 220 : 30;
  }

  Frame woven(int number, FieldOrder order, PixelFormat format = formats::nv12) const {
    Frame frame = painted(format, width, height, [&](int c, int x, int y) {
      return scene(c, x, y, 2 * number + ((y % 2 == 0) == (order == FieldOrder::top_first) ? 0 : 1));
    });
    frame.set_properties(
        {.pts = number, .duration = 1, .time_base = {1, 25}, .appearance = {.field_order = order}});
    return frame;
  }

  Components at_field(int field, PixelFormat format = formats::nv12) const {
    return components_of(
        painted(format, width, height, [&](int c, int x, int y) { return scene(c, x, y, field); }));
  }

  std::vector<Frame> deinterlaced(const std::vector<Frame>& frames, const DeinterlaceOptions& options) const {
    Deinterlacer deinterlacer(context(), options);
    const Stream stream(context());
    std::vector<Frame> all;
    for (std::size_t index = 0; index <= frames.size(); ++index) {
      const auto made =
          index < frames.size() ? deinterlacer.push(frames[index], stream) : deinterlacer.flush(stream);
      all.insert(all.end(), made.begin(), made.end());
    }
    return all;
  }
};

TEST_P(Deinterlacing, KeepsStillDetailAndRemovesCombs) {
  for (const FieldOrder order : {FieldOrder::top_first, FieldOrder::bottom_first}) {
    for (const PixelFormat format : {formats::nv12, formats::p010, formats::yuv422p}) {
      const auto pictures =
          deinterlaced({woven(0, order, format), woven(1, order, format), woven(2, order, format)}, {});
      ASSERT_EQ(pictures.size(), 3U);
      for (int number = 0; number < 3; ++number) {
        EXPECT_TRUE(within(0, at_field(2 * number, format), components_of(pictures[number]))) << number;
        EXPECT_EQ(pictures[number].pts, number);
        EXPECT_EQ(pictures[number].appearance.field_order, FieldOrder::progressive);
      }
    }
  }
}

TEST_P(Deinterlacing, MakesAPictureOfEachField) {
  const FieldOrder order = FieldOrder::bottom_first;
  const auto pictures =
      deinterlaced({woven(0, order), woven(1, order).to_host(), woven(2, order)}, {.double_rate = true});
  ASSERT_EQ(pictures.size(), 6U);
  for (int field = 0; field < 6; ++field) {
    EXPECT_TRUE(within(0, at_field(field), components_of(pictures[field]))) << field;
    EXPECT_DOUBLE_EQ(pictures[field].seconds(), field / 50.0);
    EXPECT_EQ(pictures[field].duration, 1);
  }
}

TEST_P(Deinterlacing, LeavesProgressiveFramesUnlessTold) {
  Frame frame = woven(0, FieldOrder::top_first);
  frame.appearance.field_order = FieldOrder::progressive;
  EXPECT_EQ(bytes_of(deinterlaced({frame}, {}).at(0)), bytes_of(frame));
  const Samples alone = components_of(deinterlaced({frame}, {.field_order = FieldOrder::top_first}).at(0))[0];
  for (int y = 0; y < height; ++y) EXPECT_EQ(alone.at(62, y), 220);
}

TEST_P(Deinterlacing, SurvivesTinyFramesAndSizeChanges) {
  const std::vector<Frame> frames{flat(formats::nv12, 1, 1, {7, 8, 9}), flat(formats::nv12, 3, 2, {7, 8, 9}),
                                  flat(formats::nv12, 3, 2, {7, 8, 9}),
                                  flat(formats::rgba, 5, 3, {1, 2, 3, 4})};
  const auto pictures = deinterlaced(frames, {.field_order = FieldOrder::bottom_first});
  ASSERT_EQ(pictures.size(), frames.size());
  for (std::size_t index = 0; index < frames.size(); ++index)
    EXPECT_EQ(bytes_of(pictures[index]), bytes_of(frames[index]));
}

CUVIO_ON_EACH_CONTEXT(Deinterlacing);

}  // namespace
}  // namespace cuvio::test
