#include "transform/reference.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "frame/layout_traits.hpp"
#include "kernels/portable.hpp"
#include "transform/plan.hpp"

namespace cuvio::test {
namespace {

using detail::is_float;
using detail::Plan;
using detail::traits;
using Triple = std::array<double, 3>;

/// Calls `visit(component, x, y, offset in bytes)` for each sample of a picture without padding.
template <class Visit>
void for_each_sample(PixelFormat format, int width, int height, Visit visit) {
  const auto& layout = traits(format.layout);
  for (int component = 0; component < layout.components; ++component) {
    const auto [plane, channel] = layout.places[component];
    std::size_t start = 0;
    for (int earlier = 0; earlier < plane; ++earlier) {
      const PlaneShape shape = plane_shape(format, width, height, earlier);
      start += shape.row_bytes * shape.height;
    }
    const PlaneShape shape = plane_shape(format, width, height, plane);
    const int bytes = bytes_per_sample(format.sample);
    for (int y = 0; y < shape.height; ++y) {
      for (int x = 0; x < shape.width; ++x) {
        visit(component, x, y, start + y * shape.row_bytes + (x * shape.channels + channel) * bytes);
      }
    }
  }
}

Components blank(PixelFormat format, int width, int height) {
  const auto& layout = traits(format.layout);
  Components components;
  for (int component = 0; component < layout.components; ++component) {
    const PlaneShape shape = plane_shape(format, width, height, layout.places[component].plane);
    components.push_back({shape.width, shape.height, std::vector<double>(shape.width * shape.height)});
  }
  return components;
}

double largest(Sample sample) { return is_float(sample) ? 1 : std::exp2(bit_depth(sample)) - 1; }

double kernel(Filter filter, double distance, double width) {
  const double x = std::abs(distance) / width;
  const auto sinc = [](double t) {
    return t == 0 ? 1 : std::sin(std::numbers::pi * t) / (std::numbers::pi * t);
  };
  if (filter == Filter::bilinear) return std::max(0.0, 1 - x);
  if (filter == Filter::lanczos) return x < 3 ? sinc(x) * sinc(x / 3) : 0;
  if (filter == Filter::area) {
    return std::max(0.0, std::min(distance + 0.5, width / 2) - std::max(distance - 0.5, -width / 2));
  }
  constexpr double a = -0.5;
  if (x < 1) return (a + 2) * x * x * x - (a + 3) * x * x + 1;
  return x < 2 ? a * (x * x * x - 5 * x * x + 8 * x - 4) : 0;
}

using Taps = std::vector<std::pair<int, double>>;

Taps taps_at(Filter filter, double position, double step, int first, int last) {
  position = std::clamp(position, first - 0.5, last + 0.5);
  if (filter == Filter::nearest)
    return {{std::min(last, static_cast<int>(std::floor(position + 0.5 + 1e-9))), 1}};
  Taps taps;
  double sum = 0;
  for (int index = first; index <= last; ++index) {
    const double weight = kernel(filter, index - position, std::max(1.0, step));
    if (std::abs(weight) > 1e-14) taps.emplace_back(index, weight);
    sum += weight;
  }
  for (auto& tap : taps) tap.second /= sum;
  return taps;
}

/// Sample k of a component is at luma pixel `spacing` * k + `offset`.
struct Lattice {
  int spacing = 1;
  double offset = 0;
};

Lattice lattice_of(PixelFormat format, ChromaSiting siting, int component, bool vertical) {
  const auto& layout = traits(format.layout);
  if (component == 0 || (vertical ? layout.chroma_shift_y : layout.chroma_shift_x) == 0) return {};
  constexpr std::array<double, 7> across{0, 0, 0.5, 0, 0.5, 0, 0.5};
  constexpr std::array<double, 7> down{0.5, 0.5, 0.5, 0, 0, 1, 1};
  return {2, (vertical ? down : across)[static_cast<int>(siting)]};
}

/// For each output along the target's axis that follows the source's x or y, its taps in `input`.
std::vector<Taps> taps_along(const Plan& plan, bool vertical, int input, int output, int count) {
  const auto& [window, turn, width, height, picture, aspect] = plan.geometry;
  const bool target_vertical = vertical != turn.transpose;
  const Lattice from = lattice_of(plan.source.format, plan.from.siting, input, vertical);
  const Lattice to = lattice_of(plan.target.format, plan.to.siting, output, target_vertical);
  const int start = vertical ? window.y : window.x;
  const int size = vertical ? window.height : window.width;
  const int picture_start = target_vertical ? picture.y : picture.x;
  const int picture_size = target_vertical ? picture.height : picture.width;
  const bool flips = vertical ? turn.flip_y : turn.flip_x;
  const int first = start / from.spacing;
  const int last = (start + size - 1) / from.spacing;

  std::vector<Taps> all(count);
  for (int index = 0; index < count; ++index) {
    const int inside = index * to.spacing - picture_start;
    if (inside < 0 || inside >= picture_size) continue;
    const double part = (inside + to.offset + 0.5) / picture_size;
    double position = (start + size * (flips ? 1 - part : part) - 0.5 - from.offset) / from.spacing;
    if (plan.moves_chroma && input > 0 && output > 0) {
      position = flips ? last - inside / to.spacing : first + inside / to.spacing;
    }
    all[index] =
        taps_at(plan.filter, position, 1.0 * size * to.spacing / (picture_size * from.spacing), first, last);
  }
  return all;
}

/// A source component on the grid of an output component. NaN in the bars.
Samples resampled(const Plan& plan, const Samples& source, int input, int output, Samples grid) {
  const bool transpose = plan.geometry.turn.transpose;
  const auto across = taps_along(plan, false, input, output, transpose ? grid.height : grid.width);
  const auto down = taps_along(plan, true, input, output, transpose ? grid.width : grid.height);
  for (int y = 0; y < grid.height; ++y) {
    for (int x = 0; x < grid.width; ++x) {
      const Taps& columns = across[transpose ? y : x];
      const Taps& rows = down[transpose ? x : y];
      double sum = columns.empty() || rows.empty() ? NAN : 0;
      for (const auto& [row, row_weight] : rows) {
        for (const auto& [column, weight] : columns) sum += row_weight * weight * source.at(column, row);
      }
      grid.at(x, y) = sum;
    }
  }
  return grid;
}

/// How a format stores colours, by ITU-T H.273.
struct Coding {
  Coding(PixelFormat format, const Color& color)
      : is_rgb(traits(format.layout).is_rgb),
        full(largest(format.sample)),
        unit(is_float(format.sample) ? 1 / 255.0 : std::exp2(bit_depth(format.sample) - 8)),
        limited(color.range == ColorRange::limited),
        red(color.matrix == ColorMatrix::bt709    ? 0.2126
            : color.matrix == ColorMatrix::bt2020 ? 0.2627
                                                  : 0.299),
        blue(color.matrix == ColorMatrix::bt709    ? 0.0722
             : color.matrix == ColorMatrix::bt2020 ? 0.0593
                                                   : 0.114) {}

  double luma_code(double signal) const { return limited ? (16 + 219 * signal) * unit : signal * full; }
  double chroma_code(double signal) const { return 128 * unit + signal * (limited ? 224 * unit : full); }

  Triple encode(const Triple& rgb) const {
    if (is_rgb) return {luma_code(rgb[0]), luma_code(rgb[1]), luma_code(rgb[2])};
    const double y = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];
    return {luma_code(y), chroma_code((rgb[2] - y) / (2 * (1 - blue))),
            chroma_code((rgb[0] - y) / (2 * (1 - red)))};
  }

  Triple decode(const Triple& codes) const {
    const auto luma = [&](double code) { return (code - luma_code(0)) / (luma_code(1) - luma_code(0)); };
    const auto chroma = [&](double code) {
      return (code - chroma_code(0)) / (chroma_code(1) - chroma_code(0));
    };
    if (is_rgb) return {luma(codes[0]), luma(codes[1]), luma(codes[2])};
    const double y = luma(codes[0]);
    const double r = y + 2 * (1 - red) * chroma(codes[2]);
    const double b = y + 2 * (1 - blue) * chroma(codes[1]);
    return {r, (y - red * r - blue * b) / (1 - red - blue), b};
  }

  bool is_rgb;
  double full;
  double unit;
  bool limited;
  double red;
  double blue;
};

double pq_to_nits(double signal) {
  const double power = std::pow(signal, 1 / 78.84375);
  return 10000 *
         std::pow(std::max(power - 0.8359375, 0.0) / (18.8515625 - 18.6875 * power), 1 / 0.1593017578125);
}

double nits_to_pq(double nits) {
  const double power = std::pow(nits / 10000, 0.1593017578125);
  return std::pow((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power), 78.84375);
}

/// For BT.2020 primaries.
Triple tone_mapped(Triple color, const Appearance& appearance) {
  const bool is_pq = appearance.color.transfer == ColorTransfer::pq;
  for (double& value : color) {
    constexpr double a = 0.17883277;
    value = std::clamp(value, 0.0, 1.0);
    const double scene = value <= 0.5 ? value * value / 3
                                      : (std::exp((value - 0.5 + a * std::log(4 * a)) / a) + 1 - 4 * a) / 12;
    value = is_pq ? pq_to_nits(value) : scene;
  }
  const double gain =
      is_pq ? 1 : 1000 * std::pow(0.2627 * color[0] + 0.678 * color[1] + 0.0593 * color[2], 0.2);
  const auto [r, g, b] = color;
  color = {1.660491002 * r - 0.587641139 * g - 0.072849863 * b,
           -0.124550475 * r + 1.132899897 * g - 0.008349423 * b,
           -0.018150763 * r - 0.100578898 * g + 1.118729661 * b};
  for (double& value : color) value = std::max(0.0, value * gain);

  const double peak =
      nits_to_pq(is_pq && appearance.hdr.content_light ? appearance.hdr.content_light->max_nits : 1000);
  const double brightest = std::max({color[0], color[1], color[2], 1e-9});
  const double most = nits_to_pq(203) / peak;
  const double knee = 1.5 * most - 0.5;
  double signal = std::min(1.0, nits_to_pq(brightest) / peak);
  if (const double t = (signal - knee) / (1 - knee); t > 0) {
    signal = (2 * t * t * t - 3 * t * t + 1) * knee + (t * t * t - 2 * t * t + t) * (1 - knee) +
             (-2 * t * t * t + 3 * t * t) * most;
  }
  for (double& value : color) value = std::pow(value / brightest * pq_to_nits(signal * peak) / 203, 1 / 2.4);
  return color;
}

/// The overlay is 8-bit RGBA, at a position that is not negative, over SDR.
void blend(const Plan& plan, const Overlay& overlay, int component, Samples& samples) {
  const Components logo = components_of(overlay.picture);
  const Coding coding(plan.target.format, plan.to);
  const int across = lattice_of(plan.target.format, {}, component, false).spacing;
  const int down = lattice_of(plan.target.format, {}, component, true).spacing;
  const Samples under = samples;
  for (int y = 0; y < logo[0].height; ++y) {
    for (int x = 0; x < logo[0].width; ++x) {
      const int column = (x + overlay.x) / across;
      const int row = (y + overlay.y) / down;
      if (column >= samples.width || row >= samples.height) continue;
      const Triple codes =
          coding.encode({logo[0].at(x, y) / 255, logo[1].at(x, y) / 255, logo[2].at(x, y) / 255});
      const double share = overlay.opacity * logo[3].at(x, y) / 255 / (across * down);
      samples.at(column, row) +=
          share * ((component < 3 ? codes[component] : coding.full) - under.at(column, row));
    }
  }
}

void convert(const Plan& plan, const TransformOptions& options, const Components& inputs, int component,
             Samples& made) {
  const Coding from(plan.source.format, plan.from);
  const Coding to(plan.target.format, plan.to);
  for (std::size_t index = 0; index < made.values.size(); ++index) {
    const auto input = [&](std::size_t which, double missing) {
      return which < inputs.size() ? inputs[which].values[index] : missing;
    };
    Triple rgb = from.decode({input(0, 0), input(1, from.chroma_code(0)), input(2, from.chroma_code(0))});
    double alpha = input(3, from.full) / from.full;
    if (plan.tone_maps) rgb = tone_mapped(rgb, plan.source.appearance);
    const bool in_bar = std::isnan(input(0, 0));
    if (in_bar) {
      rgb = {options.background[0], options.background[1], options.background[2]};
      alpha = 1;
    }
    double value = component < 3 ? to.encode(rgb)[component] : alpha * to.full;
    if (in_bar && !is_float(plan.target.format.sample)) value = std::round(value);
    made.values[index] = plan.clamps ? std::clamp(value, 0.0, to.full) : value;
  }
}

}  // namespace

Components components_of(PixelFormat format, int width, int height, const Bytes& bytes) {
  Components components = blank(format, width, height);
  for_each_sample(format, width, height, [&](int component, int x, int y, std::size_t offset) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &bytes.at(offset), bytes_per_sample(format.sample));
    double& value = components[component].at(x, y);
    value = std::ldexp(bits, -detail::sample_shift(format.sample));
    if (format.sample == Sample::f16) value = detail::kernels::float_of_half(bits);
    if (format.sample == Sample::f32) value = std::bit_cast<float>(bits);
  });
  return components;
}

Components components_of(const Frame& frame) {
  return components_of(frame.format(), frame.width(), frame.height(), bytes_of(frame));
}

Bytes paint(PixelFormat format, int width, int height, const std::function<double(int, int, int)>& value) {
  Bytes bytes(detail::picture_bytes(format, width, height));
  for_each_sample(format, width, height, [&](int component, int x, int y, std::size_t offset) {
    const auto sample = static_cast<float>(value(component, x, y));
    auto bits = static_cast<std::uint32_t>(std::lround(sample)) << detail::sample_shift(format.sample);
    if (format.sample == Sample::f16) bits = detail::kernels::half_of(sample);
    if (format.sample == Sample::f32) bits = std::bit_cast<std::uint32_t>(sample);
    std::memcpy(&bytes[offset], &bits, bytes_per_sample(format.sample));
  });
  return bytes;
}

Bytes noise(PixelFormat format, int width, int height, std::mt19937& random) {
  std::uniform_real_distribution<double> any(0, largest(format.sample));
  return paint(format, width, height, [&](int, int, int) { return any(random); });
}

Components reference(const PictureDescription& source, const Components& pixels,
                     const TransformOptions& options) {
  const Plan plan = detail::make_plan(source, options);
  Components made = blank(plan.target.format, plan.target.width, plan.target.height);
  Components inputs;
  for (int component = 0; component < static_cast<int>(made.size()); ++component) {
    if (component == 0 || (component == 1 && traits(plan.target.format.layout).chroma_shift_x > 0)) {
      inputs.clear();
      for (const Samples& input : pixels) {
        inputs.push_back(resampled(plan, input, static_cast<int>(inputs.size()), component, made[component]));
      }
    }
    convert(plan, options, inputs, component, made[component]);
    if (options.overlay) blend(plan, *options.overlay, component, made[component]);
    if (component == 3) continue;
    for (double& value : made[component].values)
      value = (value - options.mean[component]) / options.deviation[component];
  }
  return made;
}

testing::AssertionResult within(double tolerance, const Components& wanted, const Components& made) {
  if (wanted.size() != made.size()) return testing::AssertionFailure() << made.size() << " components";
  for (std::size_t component = 0; component < made.size(); ++component) {
    const Samples& a = wanted[component];
    const Samples& b = made[component];
    if (a.width != b.width || a.height != b.height) {
      return testing::AssertionFailure() << "component " << component << " is " << b.width << "x" << b.height;
    }
    for (std::size_t index = 0; index < a.values.size(); ++index) {
      if (std::abs(a.values[index] - b.values[index]) <= tolerance) continue;
      return testing::AssertionFailure()
             << "component " << component << " at " << index % a.width << "," << index / a.width << " is "
             << b.values[index] << ", not " << a.values[index];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace cuvio::test
