#include "pipeline/video_writer_queue.hpp"

namespace cuvio::detail {

JobQueue::JobQueue(int capacity) : capacity_(capacity), thread_([this] { work(); }) {}

JobQueue::~JobQueue() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  has_job_.notify_one();
  thread_.join();
}

void JobQueue::push(int weight, std::function<void()> job) {
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [&] { return failure_ || load_ < capacity_; });
  if (failure_) std::rethrow_exception(failure_);
  jobs_.push_back({weight, std::move(job)});
  load_ += weight;
  has_job_.notify_one();
}

void JobQueue::drain() {
  std::unique_lock lock(mutex_);
  has_room_.wait(lock, [&] { return failure_ || load_ == 0; });
  if (failure_) std::rethrow_exception(failure_);
}

void JobQueue::work() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    has_job_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    if (stopping_) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    std::exception_ptr failure;
    try {
      job.run();
    } catch (...) {
      failure = std::current_exception();
    }
    job.run = nullptr;  // What it holds goes before the lock is taken.
    lock.lock();
    failure_ = failure;
    load_ -= job.weight;
    has_room_.notify_one();
  }
}

}  // namespace cuvio::detail
