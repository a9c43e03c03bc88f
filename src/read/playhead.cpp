#include "read/playhead.hpp"

#include <algorithm>
#include <utility>

#include "schedule/planned_feed.hpp"
#include "schedule/selection.hpp"

namespace cuvio::detail {
namespace {

// A request may start this far before the last one did.
constexpr std::int64_t max_step_back = 2;

// In frames: what it costs to start a decoder and to drain it.
constexpr std::int64_t restart_cost = 8;

// A plan leaves out the pictures that nothing refers to, which are about every other one.
constexpr std::int64_t cost_of_reading_on = 2;

}  // namespace

Playhead::Playhead(PacketCursor& cursor, const Track& track, std::function<SchedulerSettings()> settings)
    : cursor_(cursor), track_(track), settings_(std::move(settings)) {}

bool Playhead::takes(const FrameSet& wanted) {
  if (wanted.size() == 0) {
    stop();
    return false;
  }
  const std::int64_t first = wanted[0];
  const std::int64_t last = wanted.is_run() ? first : wanted[wanted.size() - 1];
  const FramePlace place = cursor_.index().sources[first];
  const auto lead_in = static_cast<std::int64_t>(place.packet - cursor_.index().entries[place.entry].packet);
  const std::int64_t earlier_start = std::exchange(request_start_, first);
  const bool is_near = position_ && first >= std::max(earlier_start - max_step_back, *position_ - max_kept) &&
                       cost_of_reading_on * (last - *position_) <= lead_in + restart_cost;
  if (!is_near || first < oldest_) stop();
  if (scheduler_) drop_before(first - max_step_back);
  return is_near;
}

std::optional<Frame> Playhead::frame(std::int64_t number) {
  try {
    if (!scheduler_) start(number);
    drop_before(number - max_kept);
    decode_up_to(number);
  } catch (...) {
    stop();  // A scheduler that has failed stays so.
    throw;
  }
  const auto found = kept_.find(number);
  if (found == kept_.end()) return std::nullopt;
  // The caller may draw on its frame, and ask for it again.
  const Frame& kept = found->second;
  Frame own = pool_->acquire(kept.format(), kept.width(), kept.height());
  copy(kept, own, *stream_);
  return own;
}

void Playhead::start(std::int64_t number) {
  SchedulerSettings settings = settings_();
  settings.engines = 1;
  settings.process = [](const Frame& frame, CUstream) { return frame; };
  if (!pool_) pool_.emplace(settings.context);
  if (!stream_) stream_.emplace(settings.context);
  const FrameSet rest(number, cursor_.index().frames.size());
  scheduler_ =
      std::make_unique<Scheduler>(std::make_unique<PlannedFeed>(cursor_, track_, rest), std::move(settings));
  oldest_ = latest_ = number;
}

void Playhead::decode_up_to(std::int64_t number) {
  const FrameIndex& index = cursor_.index().frames;
  const FrameSet all(0, index.size());
  while (!kept_.contains(number) && std::cmp_less_equal(latest_, number + Selection::max_reordered)) {
    std::optional<Frame> frame = scheduler_->next();
    if (!frame) return;
    const std::size_t slot = all.slot_at(frame->pts, index);
    if (slot == all.size()) continue;
    latest_ = std::max(latest_, all[slot]);
    if (all[slot] >= oldest_) kept_.emplace(all[slot], std::move(*frame));
  }
}

void Playhead::drop_before(std::int64_t number) {
  oldest_ = std::max(oldest_, number);
  kept_.erase(kept_.begin(), kept_.lower_bound(oldest_));
}

void Playhead::stop() noexcept {
  scheduler_.reset();
  kept_.clear();
}

}  // namespace cuvio::detail
