#include "write/value_watch.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/log.hpp"
#include "frame/layout_traits.hpp"
#include "transform/plan.hpp"

namespace cuvio::detail {

void ValueWatch::look_at(const Frame& frame, const Context& context) {
  constexpr int period = 32;
  constexpr int side = 32;
  const PixelFormat format = frame.format();
  const bool is_from_a_model =
      is_float(format.sample) && (traits(format.layout).is_rgb || format.layout == Layout::gray);
  if (has_warned_ || !is_from_a_model || frames_++ % period != 0) return;
  if (!sampler_) {
    stream_.emplace(context);
    sampler_.emplace(context, TransformOptions{.width = side,
                                               .height = side,
                                               .format = PixelFormat{Layout::rgb, Sample::f32},
                                               .filter = Filter::nearest,
                                               .tone_map = ToneMap::off});
  }
  const Frame grid = sampler_->apply(frame, *stream_).to_host();
  const FrameAccess pixels = grid.access();

  // A model overshoots a little, and that is no mistake.
  const float slack = (range_[1] - range_[0]) / 20;
  int outside = 0;
  float least = INFINITY;
  float most = -INFINITY;
  for (int row = 0; row < side; ++row) {
    const Plane plane = pixels.plane(0);
    for (const float value :
         std::span(reinterpret_cast<const float*>(plane.data + row * plane.pitch), 3 * side)) {
      if (value < range_[0] - slack || value > range_[1] + slack) ++outside;
      least = std::fmin(least, value);
      most = std::fmax(most, value);
    }
  }
  const int percent = 100 * outside / (3 * side * side);
  has_warned_ = percent >= 10;
  if (!has_warned_) return;
  log(LogLevel::warning,
      "{}: about {}% of a frame's values lie outside {} to {} and are clipped; they run from {:.3g} to "
      "{:.3g}, so set value_range",
      output_, percent, range_[0], range_[1], least, most);
}

}  // namespace cuvio::detail
