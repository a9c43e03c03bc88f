#include "cuvio/frame_index.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"

namespace cuvio {
namespace {

using detail::fail;

// A time that was printed to the microsecond, or summed from fractions, still finds its frame.
constexpr double slack_seconds = 1e-6;

/// More would only repeat frames, and take seconds that nothing can interrupt.
std::int64_t max_samples(const FrameIndex& index) {
  return std::max<std::int64_t>(1'000'000, 10 * index.size());
}

}  // namespace

FrameIndex::FrameIndex(std::vector<Entry> frames, Rational time_base)
    : frames_(std::move(frames)), time_base_(time_base) {}

const FrameIndex::Entry& FrameIndex::operator[](std::int64_t number) const {
  if (number < 0 || number >= size()) {
    fail(ErrorCode::out_of_range, "there is no frame {}: the video has {} frames, numbered from 0", number,
         size());
  }
  return frames_[number];
}

double FrameIndex::seconds(std::int64_t number) const {
  return static_cast<double>((*this)[number].pts) * time_base_.num / time_base_.den;
}

double FrameIndex::end_seconds() const {
  return frames_.empty()
             ? 0
             : seconds(size() - 1) + static_cast<double>(frames_.back().duration) * time_base_.value();
}

std::int64_t FrameIndex::at_time(double time) const {
  const double start = frames_.empty() ? 0 : seconds(0);
  if (frames_.empty() ||
      !(time + slack_seconds >= std::min(start, 0.0) && time + slack_seconds < end_seconds())) {
    fail(ErrorCode::out_of_range, "there is no frame at {} s: the video runs from {:.3f} to {:.3f} s", time,
         start, end_seconds());
  }
  const double ticks = (time + slack_seconds) / time_base_.value();
  const auto later = std::partition_point(frames_.begin(), frames_.end(), [&](const Entry& frame) {
    return static_cast<double>(frame.pts) <= ticks;
  });
  return std::max<std::int64_t>(0, later - frames_.begin() - 1);
}

std::int64_t FrameIndex::nearest(double time, std::optional<double> tolerance) const {
  if (tolerance && !(*tolerance >= 0))
    fail(ErrorCode::invalid_argument, "a tolerance must be 0 s or more, not {}", *tolerance);
  const double start = seconds(0);
  const auto half = [&](const Entry& frame) {
    return static_cast<double>(frame.duration) * time_base_.value() / 2;
  };
  const bool is_within =
      time >= start - half(frames_.front()) && time <= end_seconds() + half(frames_.back());
  if (std::isnan(time) || (!tolerance && !is_within)) {
    fail(ErrorCode::out_of_range, "there is no frame near {} s: the video runs from {:.3f} to {:.3f} s", time,
         start, end_seconds());
  }
  const auto later = std::partition_point(frames_.begin(), frames_.end() - 1, [&](const Entry& frame) {
    return static_cast<double>(frame.pts) * time_base_.value() < time;
  });
  std::int64_t number = later - frames_.begin();
  if (number > 0 && time - seconds(number - 1) <= seconds(number) - time) --number;
  if (tolerance && std::abs(seconds(number) - time) > *tolerance) {
    fail(ErrorCode::out_of_range,
         "there is no frame within {} s of {} s: the nearest is frame {}, at {:.6f} s", *tolerance, time,
         number, seconds(number));
  }
  return number;
}

FrameNumbers FrameIndex::range(std::int64_t first, std::int64_t end, std::int64_t stride) const {
  if (stride < 1) fail(ErrorCode::invalid_argument, "a stride must be 1 or more, not {}", stride);
  if (first != end) (*this)[first];
  FrameNumbers numbers;
  for (std::int64_t number = first; number < std::min(end, size()); number += std::min(stride, size())) {
    numbers.push_back(number);
  }
  return numbers;
}

FrameNumbers FrameIndex::between(double start, double end) const {
  if (!(end > start))
    fail(ErrorCode::invalid_argument, "the end, {} s, is not after the start, {} s", end, start);
  FrameNumbers numbers;
  for (std::int64_t number = at_time(start); number < size() && seconds(number) + slack_seconds < end;
       ++number) {
    numbers.push_back(number);
  }
  return numbers;
}

FrameNumbers FrameIndex::at_rate(double fps, double start, double end) const {
  if (!(fps > 0 && std::isfinite(fps)))
    fail(ErrorCode::invalid_argument, "a rate must be above 0, not {}", fps);
  if (!(end > start))
    fail(ErrorCode::invalid_argument, "the end, {} s, is not after the start, {} s", end, start);
  at_time(start);
  end = std::min(end, end_seconds());
  if ((end - start) * fps > static_cast<double>(max_samples(*this))) {
    fail(ErrorCode::invalid_argument, "{} frames a second would be over {} frames, and the video has {}", fps,
         max_samples(*this), size());
  }
  // Containers round timestamps to their ticks, so a frame can be due up to half a tick before its own.
  const double rounding = std::min(time_base_.value() / 2, 0.001);
  FrameNumbers numbers{at_time(start)};
  for (;;) {
    const double time = start + static_cast<double>(numbers.size()) / fps + rounding;
    if (time + rounding + slack_seconds >= end) return numbers;
    numbers.push_back(at_time(time));
  }
}

FrameNumbers FrameIndex::evenly_spaced(std::int64_t count) const {
  if (count < 0 || count > max_samples(*this))
    fail(ErrorCode::invalid_argument, "cannot pick {} frames of a video that has {}", count, size());
  if (count > 0) (*this)[0];
  FrameNumbers numbers;
  for (std::int64_t part = 0; part < count; ++part) numbers.push_back((2 * part + 1) * size() / (2 * count));
  return numbers;
}

FrameNumbers FrameIndex::key_frames() const {
  FrameNumbers numbers;
  for (std::int64_t number = 0; number < size(); ++number) {
    if (frames_[number].key_frame) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace cuvio
