#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "cuvio/frame_index.hpp"

namespace cuvio::detail {

/// Frame numbers in ascending order, without repeats. A run of them takes no memory, and copies are cheap.
class FrameSet {
 public:
  /// From `first` to just before `end`.
  FrameSet(std::int64_t first, std::int64_t end) : first_(first), size_(end - first) {}

  explicit FrameSet(FrameNumbers numbers) {
    std::sort(numbers.begin(), numbers.end());
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    size_ = numbers.size();
    listed_ = std::make_shared<const FrameNumbers>(std::move(numbers));
  }

  std::size_t size() const noexcept { return size_; }
  bool is_run() const noexcept { return !listed_; }

  std::int64_t operator[](std::size_t slot) const {
    return listed_ ? (*listed_)[slot] : first_ + static_cast<std::int64_t>(slot);
  }

  /// The slot of the first number for which `is_before` is false, or size().
  template <class IsBefore>
  std::size_t partition_point(IsBefore is_before) const {
    std::size_t low = 0;
    for (std::size_t high = size_; low < high;) {
      const std::size_t middle = low + (high - low) / 2;
      if (is_before((*this)[middle])) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /// size() if it is not in the set.
  std::size_t slot_of(std::int64_t number) const {
    const std::size_t slot = partition_point([&](std::int64_t each) { return each < number; });
    return slot < size_ && (*this)[slot] == number ? slot : size_;
  }

  /// The same for the frame with that timestamp.
  std::size_t slot_at(std::int64_t pts, const FrameIndex& index) const {
    const std::size_t slot = partition_point([&](std::int64_t each) { return index[each].pts < pts; });
    return slot < size_ && index[(*this)[slot]].pts == pts ? slot : size_;
  }

 private:
  std::int64_t first_ = 0;
  std::size_t size_ = 0;
  std::shared_ptr<const FrameNumbers> listed_;
};

}  // namespace cuvio::detail
