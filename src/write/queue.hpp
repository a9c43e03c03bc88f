#pragma once

#include <functional>
#include <future>
#include <memory>

namespace cuvio::detail {

/// Runs jobs in order on a thread of its own, behind a bounded queue. The first job that throws ends it.
class JobQueue {
 public:
  explicit JobQueue(int capacity);
  /// Drops the jobs that have not started, and waits for the one that has, unless it was abandoned.
  ~JobQueue();

  /// Waits while the queued jobs' weights fill the capacity. Throws what an earlier job threw.
  void push(int weight, std::function<void()> job);

  /// Waits until all jobs are done, and throws likewise. False if a stop has ended the wait.
  bool drain();

  /// From now on push() does not wait, and drain() only for a moment. These two are safe from any thread.
  void stop() noexcept;
  bool stopped() const noexcept;

  /// Drops the jobs that have not started. The thread ends the one that has, runs `last` and leaves. This
  /// waits a moment for that, and then only the process's exit does, so both must own all that they use.
  void abandon(std::function<void()> last);

 private:
  struct State;
  std::shared_ptr<State> state_;
  std::future<void> thread_;
};

}  // namespace cuvio::detail
