#include "pipeline/selection.hpp"

#include <algorithm>

namespace cuvio::detail {

Selection::Selection(const FrameIndex& index, FrameNumbers numbers)
    : index_(index), numbers_(std::move(numbers)), distinct_(numbers_) {
  for (const std::int64_t number : numbers_) index[number];
  std::sort(distinct_.begin(), distinct_.end());
  distinct_.erase(std::unique(distinct_.begin(), distinct_.end()), distinct_.end());
  last_turns_.resize(distinct_.size());
  for (std::size_t turn = 0; turn < numbers_.size(); ++turn) last_turns_[slot_of(numbers_[turn])] = turn;
}

std::size_t Selection::slot_of(std::int64_t number) const {
  return std::lower_bound(distinct_.begin(), distinct_.end(), number) - distinct_.begin();
}

std::optional<Frame> Selection::take() {
  const auto held = held_.find(numbers_[turn_]);
  if (held == held_.end()) return std::nullopt;
  Frame frame = held->second;
  if (last_turns_[slot_of(held->first)] == turn_++) held_.erase(held);
  return frame;
}

void Selection::add(Frame frame) {
  const auto number = std::partition_point(distinct_.begin(), distinct_.end(),
                                           [&](std::int64_t each) { return index_[each].pts < frame.pts; });
  if (number == distinct_.end() || index_[*number].pts != frame.pts) return;
  latest_ = std::max(latest_, *number);
  held_.emplace(*number, std::move(frame));
}

bool Selection::is_lost(bool decoding_ended) const {
  // A decoder that was given only some pictures may put its last few out in another order.
  constexpr std::size_t max_reordered = 16;
  return decoding_ended || (latest_ >= 0 && slot_of(latest_) > slot_of(numbers_[turn_]) + max_reordered);
}

}  // namespace cuvio::detail
