#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace cuvio::detail {

/// Runs jobs in order on a thread of its own, behind a bounded queue. The first job that throws ends it.
class JobQueue {
 public:
  explicit JobQueue(int capacity);
  /// Drops the jobs that have not started.
  ~JobQueue();

  /// Waits while the queued jobs' weights fill the capacity. Throws what an earlier job threw.
  void push(int weight, std::function<void()> job);

  /// Waits until all jobs are done, and throws likewise.
  void drain();

 private:
  struct Job {
    int weight;
    std::function<void()> run;
  };

  void work();

  std::mutex mutex_;
  std::condition_variable has_job_;
  std::condition_variable has_room_;
  std::deque<Job> jobs_;
  const int capacity_;
  int load_ = 0;  // The running job counts too.
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace cuvio::detail
