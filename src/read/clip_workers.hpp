#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "cuvio/stream.hpp"
#include "frame/batch_buffer.hpp"
#include "read/clip_reading.hpp"

namespace cuvio::detail {

/// A batch in the making. Each slot is one worker's until ClipWorkers::wait() has said that all are done.
struct PendingBatch {
  struct Slot {
    std::size_t source = 0;
    ClipOutcome outcome = {};
    std::exception_ptr failure = {};
  };

  BatchBuffer buffer;
  std::int64_t epoch = 0;
  std::vector<Slot> slots = {};
  std::size_t slots_done = 0;
  std::stop_source stop = {};  ///< For when nobody wants it any longer.
};

/// Threads that fill batches, one clip each at a time and in the order in which the batches were added.
class ClipWorkers {
 public:
  /// `reading` must outlive them. They start as they are needed.
  ClipWorkers(const ClipReading& reading, int most) : reading_(reading), most_(most), most_busy_(most) {}

  /// Waits for the clips that are being read, so stop their batches first.
  ~ClipWorkers();

  ClipWorkers(const ClipWorkers&) = delete;
  ClipWorkers& operator=(const ClipWorkers&) = delete;

  void add(const std::shared_ptr<PendingBatch>& batch);

  /// Whether the batch was complete within that time. Throws ErrorCode::cancelled after interrupt().
  bool wait(const PendingBatch& batch, std::chrono::duration<double> time);

  /// Safe from any thread.
  void interrupt() noexcept;
  void require_not_interrupted();

 private:
  struct Job {
    std::shared_ptr<PendingBatch> batch;
    std::size_t slot = 0;
  };

  void work();
  std::optional<Job> take_job(bool& is_alone);

  /// Returns false if memory ran out.
  bool run(const Job& job, std::optional<Stream>& stream) const;

  const ClipReading& reading_;
  const int most_;

  std::mutex mutex_;
  std::condition_variable workers_wake_;
  std::condition_variable consumer_wake_;
  std::deque<Job> jobs_;
  int busy_ = 0;
  int most_busy_;  // Falls when memory runs out.
  int clips_since_shortage_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace cuvio::detail
