#pragma once

// What a ClipLoader draws: an epoch's order, and each clip's frames and crop.

#include <cstdint>
#include <vector>

#include "cuvio/clip_loader.hpp"

namespace cuvio::detail {

/// Random numbers that are the same with every standard library, which its distributions are not.
class Dice {
 public:
  /// Each purpose has numbers of its own, so that an option changes only what it is about.
  enum class Purpose { order, frames, crop, mirror, replacement };

  Dice(std::uint64_t seed, std::int64_t epoch, std::size_t source, Purpose purpose);

  /// From 0 to `count` - 1.
  std::int64_t below(std::int64_t count);

  /// From `low` until just before `high`.
  double between(double low, double high);

 private:
  std::uint64_t next();

  std::uint64_t state_ = 0;
};

/// Throws ErrorCode::invalid_argument for what no video could satisfy.
void validate(const std::vector<ClipSource>& sources, const ClipLoaderOptions& options);

/// How many clips the rank loads in an epoch.
std::size_t clips_per_epoch(std::size_t sources, const ClipLoaderOptions& options);

/// Their sources' numbers.
std::vector<std::size_t> epoch_order(std::size_t sources, const ClipLoaderOptions& options,
                                     std::int64_t epoch);

/// Sets the clip's frames and its padding. Throws ErrorCode::out_of_range if the video lacks them.
void choose_frames(LoadedClip& clip, const ClipSource& source, const FrameIndex& index,
                   const ClipLoaderOptions& options, Dice dice);

/// For the upright picture.
Rect draw_crop(const PictureDescription& picture, const RandomCrop& bounds, Dice dice);

}  // namespace cuvio::detail
