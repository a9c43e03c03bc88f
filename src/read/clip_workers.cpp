#include "read/clip_workers.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/fail.hpp"

namespace cuvio::detail {
namespace {

// After so many clips with no shortage of memory, one more worker is let in again.
constexpr int clips_to_recover = 64;

}  // namespace

ClipWorkers::~ClipWorkers() {
  interrupt();
  for (std::thread& thread : threads_) thread.join();
}

void ClipWorkers::interrupt() noexcept {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  workers_wake_.notify_all();
  consumer_wake_.notify_all();
}

void ClipWorkers::require_not_interrupted() {
  const std::lock_guard lock(mutex_);
  if (stopping_) fail(ErrorCode::cancelled, "loading was interrupted");
}

void ClipWorkers::add(const std::shared_ptr<PendingBatch>& batch) {
  const std::lock_guard lock(mutex_);
  const std::size_t useful = std::min<std::size_t>(most_, busy_ + jobs_.size() + batch->slots.size());
  try {
    while (threads_.size() < useful) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error& error) {
    if (threads_.empty()) fail(ErrorCode::out_of_memory, "cannot start a thread: {}", error.what());
  }
  for (std::size_t slot = 0; slot < batch->slots.size(); ++slot) jobs_.push_back({batch, slot});
  workers_wake_.notify_all();
}

bool ClipWorkers::wait(const PendingBatch& batch, std::chrono::duration<double> time) {
  std::unique_lock lock(mutex_);
  const bool is_done = consumer_wake_.wait_for(
      lock, time, [&] { return stopping_ || batch.slots_done == batch.slots.size(); });
  lock.unlock();
  require_not_interrupted();
  return is_done;
}

std::optional<ClipWorkers::Job> ClipWorkers::take_job(bool& is_alone) {
  std::unique_lock lock(mutex_);
  workers_wake_.wait(lock, [this] { return stopping_ || (!jobs_.empty() && busy_ < most_busy_); });
  if (stopping_) return std::nullopt;
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  ++busy_;
  is_alone = most_busy_ == 1;
  return job;
}

void ClipWorkers::work() {
  std::optional<Stream> stream;
  bool is_alone = false;
  // A job outlives the lock, as the application's allocator may run when its batch is dropped.
  while (const std::optional<Job> job = take_job(is_alone)) {
    const bool had_room = job->batch->stop.stop_requested() || run(*job, stream);
    const std::lock_guard lock(mutex_);
    --busy_;
    if (had_room || is_alone) {
      if (++job->batch->slots_done == job->batch->slots.size()) consumer_wake_.notify_one();
      if (most_busy_ == most_ || ++clips_since_shortage_ % clips_to_recover != 0) continue;
      ++most_busy_;
      workers_wake_.notify_one();
    } else {
      // The other workers' decoders have the memory, so fewer of them try again.
      most_busy_ = std::max(1, std::min(most_busy_ - 1, busy_));
      clips_since_shortage_ = 0;
      jobs_.push_front(*job);
    }
  }
}

bool ClipWorkers::run(const Job& job, std::optional<Stream>& stream) const {
  PendingBatch& batch = *job.batch;
  PendingBatch::Slot& slot = batch.slots[job.slot];
  slot.failure = nullptr;
  bool had_room = true;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      had_room = had_room && error.code() != ErrorCode::out_of_memory;
      slot.failure = std::current_exception();
    } catch (...) {
      slot.failure = std::current_exception();
    }
  };
  attempt([&] {
    if (!stream) stream.emplace(batch.buffer.context());
    batch.buffer.order_after_allocation(*stream);
    void* const place = batch.buffer.picture(job.slot * reading_.options().frames_per_clip);
    slot.outcome = reading_.read(slot.source, batch.epoch, {place, *stream}, batch.stop.get_token());
  });
  // Also after a failure: the memory goes back to its owner with the batch.
  if (stream) attempt([&] { stream->synchronize(); });
  return had_room;
}

}  // namespace cuvio::detail
