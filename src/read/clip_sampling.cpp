#include "read/clip_sampling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "transform/plan.hpp"

namespace cuvio::detail {
namespace {

constexpr int max_loader_count = 1 << 16;
constexpr int max_loader_threads = 256;

void require_within(const char* name, double value, double low, double high) {
  if (!(value >= low && value <= high))
    fail(ErrorCode::invalid_argument, "{} must be from {} to {}, not {}", name, low, high, value);
}

void validate_pictures(const ClipLoaderOptions& options) {
  const TransformOptions& transform = options.reader.transform;
  validate(transform);
  if (transform.width == 0 || transform.height == 0 || transform.fit == Fit::inside) {
    fail(ErrorCode::invalid_argument,
         "the clips of a batch have one size: give a width and a height, and a fit other than inside");
  }
  if (options.reader.deinterlace && options.reader.deinterlace->pictures_per_frame() > 1)
    fail(ErrorCode::invalid_argument, "clips cannot be deinterlaced at the double rate");
  require_within("mirror_probability", options.mirror_probability, 0, 1);
  if (!options.random_crop) return;
  if (transform.crop) fail(ErrorCode::invalid_argument, "a random crop does not go with a fixed one");
  const RandomCrop& crop = *options.random_crop;
  require_within("a random crop's max_area", crop.max_area, 1e-6, 1);
  require_within("a random crop's min_area", crop.min_area, 0, crop.max_area);
  require_within("a random crop's max_aspect", crop.max_aspect, 1e-3, 1e3);
  require_within("a random crop's min_aspect", crop.min_aspect, 1e-3, crop.max_aspect);
}

void validate_sampling(const ClipLoaderOptions& options) {
  require_within("frames_per_clip", options.frames_per_clip, 1, max_loader_count);
  require_within("stride", options.stride, 1, max_loader_count);
  require_within("fps", options.fps, 0, 1000);
  if (options.stride > 1 && options.fps > 0) fail(ErrorCode::invalid_argument, "stride does not go with fps");
  if (options.sampling == Sampling::evenly_spaced && (options.stride > 1 || options.fps > 0))
    fail(ErrorCode::invalid_argument, "stride and fps are for a window, and this sampling is evenly spaced");
}

void validate_source(const ClipSource& source, const ClipLoaderOptions& options) {
  const std::size_t own = source.frames.size() + source.seconds.size();
  const bool has_part = source.start_seconds || source.end_seconds;
  if ((!source.frames.empty() && !source.seconds.empty()) || (own > 0 && has_part))
    fail(ErrorCode::invalid_argument, "give its frames, or their times, or a part to sample from");
  if (std::cmp_greater(own, options.frames_per_clip))
    fail(ErrorCode::invalid_argument, "it lists {} frames, and a clip has {}", own, options.frames_per_clip);
  if (!(source.end_seconds.value_or(INFINITY) > source.start_seconds.value_or(-INFINITY)))
    fail(ErrorCode::invalid_argument, "its end is not after its start");
  if (source.input.path() == "-") fail(ErrorCode::invalid_argument, "a pipe cannot be read in each epoch");
}

/// The frames to sample from.
FrameNumbers part_of(const ClipSource& source, const FrameIndex& index) {
  FrameNumbers part = index.between(std::max(source.start_seconds.value_or(-INFINITY), index.seconds(0)),
                                    source.end_seconds.value_or(INFINITY));
  if (part.empty()) fail(ErrorCode::out_of_range, "it has no frame between that start and that end");
  return part;
}

FrameNumbers spread_over(const FrameNumbers& part, std::int64_t count) {
  if (std::ssize(part) <= count) return part;
  FrameNumbers numbers;
  for (std::int64_t each = 0; each < count; ++each)
    numbers.push_back(part[(2 * each + 1) * std::ssize(part) / (2 * count)]);
  return numbers;
}

FrameNumbers window_in(const FrameNumbers& part, const FrameIndex& index, const ClipLoaderOptions& options,
                       Dice& dice) {
  const std::int64_t steps = options.frames_per_clip - 1;
  const double span = options.fps > 0 ? static_cast<double>(steps) / options.fps : 0;
  // Containers round their timestamps, so a window that just fits may seem a little too long.
  const double rounding = std::min(index.time_base().value(), 0.001);
  const auto fits = [&](std::int64_t first) {
    return options.fps > 0 ? index.seconds(first) + span <= index.seconds(part.back()) + rounding
                           : first + steps * options.stride <= part.back();
  };
  const std::int64_t starts =
      std::max<std::int64_t>(1, std::ranges::partition_point(part, fits) - part.begin());
  const std::int64_t first =
      part[options.sampling == Sampling::random_window ? dice.below(starts) : (starts - 1) / 2];
  if (options.fps == 0)
    return index.range(first, std::min(first + steps * options.stride, part.back()) + 1, options.stride);

  FrameNumbers numbers;
  for (std::int64_t step = 0; step <= steps; ++step) {
    const double time = index.seconds(first) + static_cast<double>(step) / options.fps;
    if (time > index.seconds(part.back()) + rounding) break;
    numbers.push_back(std::min(index.nearest(time, INFINITY), part.back()));
  }
  return numbers;
}

FrameNumbers sample(const ClipSource& source, const FrameIndex& index, const ClipLoaderOptions& options,
                    Dice& dice) {
  FrameNumbers numbers = source.frames;
  for (const double time : source.seconds) numbers.push_back(index.nearest(time));
  if (!numbers.empty()) return numbers;
  const FrameNumbers part = part_of(source, index);
  return options.sampling == Sampling::evenly_spaced ? spread_over(part, options.frames_per_clip)
                                                     : window_in(part, index, options, dice);
}

}  // namespace

Dice::Dice(std::uint64_t seed, std::int64_t epoch, std::size_t source, Purpose purpose) {
  for (const std::uint64_t part :
       {seed, static_cast<std::uint64_t>(epoch), std::uint64_t{source}, static_cast<std::uint64_t>(purpose)})
    state_ = next() ^ part;
}

/// SplitMix64.
std::uint64_t Dice::next() {
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

std::int64_t Dice::below(std::int64_t count) { return static_cast<std::int64_t>(next() % count); }

double Dice::between(double low, double high) {
  return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
}

void validate(const std::vector<ClipSource>& sources, const ClipLoaderOptions& options) {
  validate_pictures(options);
  validate_sampling(options);
  require_within("batch_size", options.batch_size, 1, max_loader_count);
  require_within("world_size", options.world_size, 1, 1 << 24);
  require_within("rank", options.rank, 0, options.world_size - 1);
  require_within("threads", options.threads, 0, max_loader_threads);
  require_within("prefetch", options.prefetch, 0, max_loader_count);
  for (const ClipSource& source : sources)
    naming(source.input.name(), [&] { validate_source(source, options); });
}

std::size_t clips_per_epoch(std::size_t sources, const ClipLoaderOptions& options) {
  const std::size_t ranks = options.world_size;
  if (options.drop_last) return sources / ranks / options.batch_size * options.batch_size;
  return (sources + ranks - 1 - options.rank) / ranks;
}

std::vector<std::size_t> epoch_order(std::size_t sources, const ClipLoaderOptions& options,
                                     std::int64_t epoch) {
  std::vector<std::size_t> all(sources);
  std::iota(all.begin(), all.end(), 0);
  Dice dice(options.seed, epoch, 0, Dice::Purpose::order);
  for (std::int64_t left = std::ssize(all); options.shuffle && left > 1; --left)
    std::swap(all[left - 1], all[dice.below(left)]);
  std::vector<std::size_t> own(clips_per_epoch(sources, options));
  for (std::size_t turn = 0; turn < own.size(); ++turn)
    own[turn] = all[turn * options.world_size + options.rank];
  return own;
}

void choose_frames(LoadedClip& clip, const ClipSource& source, const FrameIndex& index,
                   const ClipLoaderOptions& options, Dice dice) {
  clip.frames = sample(source, index, options, dice);
  const auto found = static_cast<int>(clip.frames.size());
  clip.padding = options.frames_per_clip - found;
  if (clip.padding > 0 && options.padding == Padding::none) {
    fail(ErrorCode::out_of_range, "it is too short: it gives {} of a clip's {} frames", found,
         options.frames_per_clip);
  }
  for (int extra = 0; extra < clip.padding; ++extra)
    clip.frames.push_back(clip.frames[options.padding == Padding::loop ? extra : found - 1]);
}

Rect draw_crop(const PictureDescription& picture, const RandomCrop& bounds, Dice dice) {
  constexpr int tries = 10;
  const Rational pixel = picture.appearance.pixel_aspect;
  const double widening = pixel.known() ? pixel.value() : 1;
  const auto side = [](double pixels) { return static_cast<int>(std::lround(std::clamp(pixels, 1.0, 1e6))); };
  for (int attempt = 0; attempt < tries; ++attempt) {
    const double area = dice.between(bounds.min_area, bounds.max_area) * picture.width * picture.height;
    const double shape =
        std::exp(dice.between(std::log(bounds.min_aspect), std::log(bounds.max_aspect))) / widening;
    Rect crop{.width = side(std::sqrt(area * shape)), .height = side(std::sqrt(area / shape))};
    if (crop.width > picture.width || crop.height > picture.height) continue;
    crop.x = static_cast<int>(dice.below(picture.width - crop.width + 1));
    crop.y = static_cast<int>(dice.below(picture.height - crop.height + 1));
    return crop;
  }
  // The largest part of an allowed shape, in the middle.
  const int width = std::min(picture.width, side(picture.height * bounds.max_aspect / widening));
  const int height = std::min(picture.height, side(picture.width * widening / bounds.min_aspect));
  return {(picture.width - width) / 2, (picture.height - height) / 2, width, height};
}

}  // namespace cuvio::detail
