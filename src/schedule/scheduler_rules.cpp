// The scheduler's decisions: how far to read and decode ahead, and on how many decoders.

#include <algorithm>
#include <utility>

#include "schedule/scheduler.hpp"

namespace cuvio::detail {
namespace {

// What a decoder may always run ahead, whatever the budget: enough to work while the consumer does.
constexpr std::size_t lead_frames = 3;
constexpr std::size_t lead_packets = 8;

// What is read ahead for a single decoder.
constexpr std::size_t solo_packets = 64;

// Beyond two segments a decoder, further ones are started only while fewer frames than this wait.
constexpr std::size_t few_frames = 64;

}  // namespace

CutAdvice Scheduler::cut_advice() const {
  if (max_workers_ <= 1 || bytes_per_frame_ == 0) return {.wanted = max_workers_ != 1};
  return {.roomy_frames = frame_budget() / bytes_per_frame_ / (max_workers_ - 1)};
}

bool Scheduler::may_feed() const {
  if (other_bytes_ > packet_budget_) return false;
  if (segments_.empty() || (segments_.size() == 1 && packet_count_ < lead_packets)) return true;
  if (packet_bytes_ >= packet_budget_) return false;
  if (max_workers_ == 1) return packet_count_ < solo_packets;
  // Decoders tend to finish together, and each should find a whole segment waiting.
  return unclaimed_ <= workers_ + 1;
}

bool Scheduler::is_worth_waking_feeder() const {
  // A single decoder's feeder is woken for many packets at a time.
  return !fed_ && (max_workers_ != 1 || packet_count_ <= solo_packets / 2) && may_feed();
}

Scheduler::Segment* Scheduler::claimable() {
  const auto first =
      std::find_if(segments_.begin(), segments_.end(), [](const Segment& each) { return !each.claimed; });
  if (first == segments_.end()) return nullptr;
  if (first == segments_.begin()) return &*first;
  if (first - segments_.begin() >= 2 * std::max(workers_, 1) && frame_count_ >= few_frames) return nullptr;

  // n decoders that finish in turn keep (n - 1) / 2 segments waiting. More than the budget has room for
  // would all crawl, and give fewer frames in all.
  const std::size_t segment_bytes = std::max<std::size_t>(1, frames_per_segment_ * bytes_per_frame_);
  const std::size_t useful = std::max<std::size_t>(2, 1 + frame_budget() / (segment_bytes / 2 + 1));
  const auto at_work =
      std::count_if(segments_.begin(), first, [](const Segment& each) { return !each.decoded; });
  return std::cmp_less(at_work, useful) ? &*first : nullptr;
}

std::size_t Scheduler::frame_budget() const {
  return std::min(settings_.budget_bytes,
                  std::min(settings_.budget_bytes, ledger_.room_to_wait()) + frame_bytes_);
}

bool Scheduler::has_room(const Segment& segment) const {
  // The consumer waits for a segment that was given back, which only a decoder that gets done can take.
  if (!segments_.front().claimed && idle_workers_ + opening_workers_ == 0) return true;
  if ((&segment == &segments_.front() ? segment.frames.size() : frame_count_) < lead_frames) return true;
  return workers_ > 1 && frame_bytes_ + packet_bytes_ < settings_.budget_bytes &&
         ledger_.room_to_wait() > bytes_per_frame_;
}

bool Scheduler::is_surplus() const {
  return workers_ > 1 &&
         (workers_ > max_workers_ || (settings_.engines == 0 && load_.running > max_workers_));
}

void Scheduler::add_worker_if_useful() {
  if (stopping_ || unclaimed_ == 0 || (broken_ && segments_.front().claimed)) return;
  if (workers_ > 0) {
    // Decoders open one after the other anyway, and each may be the last that the consumer needs.
    if (!consumer_waiting_ || idle_workers_ > 0 || opening_workers_ > 0 || workers_ >= max_workers_) return;
    if (settings_.engines == 0 && (load_.running >= max_workers_ || load_.open >= 2 * max_workers_)) return;
    if (!ledger_.has_room_for_extra_decoder()) return;
  }
  if (Segment* const segment = claimable()) add_worker(*segment);
}

}  // namespace cuvio::detail
