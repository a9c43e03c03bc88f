#include "read/deinterlacing.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"

namespace cuvio::detail {

Deinterlacing::Deinterlacing(const Context& context, const DeinterlaceOptions& options, std::string name)
    : options_(options), name_(std::move(name)), deinterlacer_(context, options), stream_(context) {}

std::optional<Frame> Deinterlacing::read(const FrameSupply& source) {
  while (ready_.empty()) {
    if (!fill_window(source)) return std::nullopt;
    if (const Frame& frame = window_[1]) {
      note_tags(frame);
      // At the video's ends a selected frame is its own neighbour.
      const auto other = [&](const Frame& neighbor) {
        return neighbor.pts == frame.pts ? Frame{} : neighbor;
      };
      for (Frame& picture : deinterlacer_.apply(other(window_[0]), frame, other(window_[2]), stream_)) {
        ready_.push_back(std::move(picture));
      }
    }
    window_.erase(window_.begin(), window_.begin() + (selected_ ? 3 : 1));
  }
  Frame picture = std::move(ready_.front());
  ready_.pop_front();
  return picture;
}

bool Deinterlacing::fill_window(const FrameSupply& source) {
  if (!selected_ && window_.size() == 2 && !window_.back()) {
    if (failure_) std::rethrow_exception(failure_);
    return false;
  }
  while (window_.size() < 3) {
    const bool is_successor = !selected_ && window_.size() == 2;
    std::optional<Frame> frame;
    try {
      frame = source();
    } catch (...) {
      if (!is_successor) throw;
      failure_ = std::current_exception();
    }
    if (!frame && !is_successor) return false;
    window_.push_back(frame.value_or(Frame{}));
  }
  return true;
}

FrameNumbers Deinterlacing::select(const FrameNumbers& numbers, const FrameIndex& index) {
  FrameNumbers wanted;
  for (const std::int64_t number : numbers) {
    index[number];  // Throws if there is no such frame.
    wanted.insert(wanted.end(),
                  {std::max<std::int64_t>(number - 1, 0), number, std::min(number + 1, index.size() - 1)});
  }
  restart(true);
  return wanted;
}

std::int64_t Deinterlacing::seek(std::int64_t number) {
  restart(false);
  if (number > 0) return number - 1;
  window_.emplace_back();
  return 0;
}

void Deinterlacing::restart(bool selected) {
  selected_ = selected;
  window_.clear();
  ready_.clear();
  failure_ = nullptr;
}

void Deinterlacing::note_tags(const Frame& frame) {
  if (std::exchange(has_noted_tags_, true) || options_.field_order) return;
  if (frame.appearance.field_order == FieldOrder::progressive) {
    log(LogLevel::warning,
        "{}: frames that are tagged as progressive are not deinterlaced, unless a field order is given",
        name_);
  }
}

}  // namespace cuvio::detail
