#include "schedule/selection.hpp"

#include <algorithm>

namespace cuvio::detail {

Selection Selection::of(const FrameIndex& index, const FrameNumbers& numbers) {
  for (const std::int64_t number : numbers) index[number];
  Selection selection(index, FrameSet(numbers));
  selection.turns_.resize(numbers.size());
  std::vector<bool> comes_later(selection.wanted_.size());
  for (std::size_t turn = numbers.size(); turn-- > 0;) {
    const std::size_t slot = selection.wanted_.slot_of(numbers[turn]);
    selection.turns_[turn] = {slot, !comes_later[slot]};
    comes_later[slot] = true;
  }
  return selection;
}

Selection Selection::from(const FrameIndex& index, std::int64_t first) {
  return {index, FrameSet(first, index.size())};
}

std::optional<Frame> Selection::take() {
  const auto held = held_.find(turn().slot);
  if (held == held_.end()) return std::nullopt;
  Frame frame = held->second;
  if (turn().is_last) held_.erase(held);
  ++turn_;
  return frame;
}

void Selection::add(Frame frame) {
  const std::size_t slot = wanted_.slot_at(frame.pts, *index_);
  if (slot == wanted_.size()) return;
  latest_slot_ = std::max(latest_slot_, slot);
  held_.emplace(slot, std::move(frame));
}

bool Selection::is_lost(bool decoding_ended) const {
  const std::size_t slot = turn().slot;
  return decoding_ended || (latest_slot_ > slot + max_reordered && slot + unordered_frames < wanted_.size());
}

}  // namespace cuvio::detail
