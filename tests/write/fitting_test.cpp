#include "write/fitting.hpp"

#include "support/contexts.hpp"
#include "transform/reference.hpp"

namespace cuvio::test {
namespace {

class Fitting : public OnEachContext {
 protected:
  Frame picture(PixelFormat format, int width, int height) {
    return frame_from(context(), format, width, height, noise(format, width, height, random_));
  }

  Frame transformed(const Frame& frame, const TransformOptions& options) const {
    return Transform(context(), options).apply(frame, Stream(context()));
  }

  /// What a writer of H.264 gives its encoder for the last of these frames.
  Frame fitted(const std::vector<Frame>& frames, const TransformOptions& first_step) const {
    detail::FrameFitter fitter(context(), frames.front(), first_step, {}, "h264", true);
    const Encoder encoder(fitter.video(), {.context = context(), .encoder = "libx264"});
    Frame last;
    for (const Frame& frame : frames) last = fitter.fit(frame, encoder);
    return last;
  }

 private:
  std::mt19937 random_{7};
};
CUVIO_ON_EACH_CONTEXT(Fitting);

TEST_P(Fitting, TurnsResizesAndConvertsInOneTransform) {
  Frame frame = picture(formats::p010, 128, 96);
  frame.appearance.orientation = {90};
  frame.appearance.color = {ColorMatrix::bt2020, ColorPrimaries::bt2020, ColorTransfer::pq};
  const Bytes at_once = bytes_of(transformed(frame, {.width = 48, .format = formats::nv12}));
  // A picture between two transforms is rounded, which tells the two ways apart.
  ASSERT_NE(bytes_of(transformed(transformed(frame, {.width = 48}), {.format = formats::nv12})), at_once);
  EXPECT_EQ(bytes_of(fitted({frame}, {.width = 48})), at_once);
}

TEST_P(Fitting, KeepsWhatTheFirstStepTookAway) {
  const Components grey = components_of(fitted({picture(formats::nv12, 64, 48)}, {.format = formats::gray}));
  for (const double chroma : grey.at(1).values) ASSERT_EQ(chroma, 128);
}

TEST_P(Fitting, PutsALaterFrameOfAnotherShapeBetweenBars) {
  const Frame tall =
      fitted({picture(formats::nv12, 128, 96), picture(formats::nv12, 48, 96)}, {.height = 48});
  ASSERT_EQ(tall.width(), 64);
  const Samples luma = components_of(tall).front();
  for (int y = 0; y < luma.height; ++y) ASSERT_EQ(luma.at(10, y), 16);
}

}  // namespace
}  // namespace cuvio::test
