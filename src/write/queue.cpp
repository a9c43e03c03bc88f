#include "write/queue.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "base/process.hpp"

namespace cuvio::detail {
namespace {

using Clock = std::chrono::steady_clock;

// What a stop leaves the jobs, and the least that a drain() leaves them however late it comes.
constexpr std::chrono::milliseconds time_after_stop{400};
constexpr std::chrono::milliseconds least_time{50};

/// Threads that nobody else waits for. They must end before the libraries that they are in are shut down.
class Stragglers {
 public:
  ~Stragglers() { abandon_if_forked(threads_); }

  static void add(std::future<void> thread) {
    static Stragglers instance;
    const std::lock_guard lock(instance.mutex_);
    if (instance.threads_->home.left()) {
      abandon_if_forked(instance.threads_);
      instance.threads_ = std::make_unique<Threads>();
    }
    std::erase_if(instance.threads_->running, [](const std::future<void>& other) {
      return other.wait_for(Clock::duration::zero()) == std::future_status::ready;
    });
    instance.threads_->running.push_back(std::move(thread));
  }

 private:
  struct Threads {
    HomeProcess home;
    std::vector<std::future<void>> running;
  };

  std::mutex mutex_;
  std::unique_ptr<Threads> threads_ = std::make_unique<Threads>();
};

struct Job {
  int weight;
  std::function<void()> run;
};

}  // namespace

struct JobQueue::State {
  explicit State(int most) : capacity(most) {}

  /// Puts one job in place of those that wait, after which the thread ends.
  void end_with(std::function<void()> job) {
    std::deque<Job> dropped;  // What they hold goes after the lock is released.
    const std::lock_guard lock(mutex);
    dropped.swap(jobs);
    last = std::move(job);
    has_job.notify_one();
  }

  void work() {
    std::unique_lock lock(mutex);
    while (true) {
      has_job.wait(lock, [&] { return last || (!failure && !jobs.empty()); });
      if (last) break;
      Job job = std::move(jobs.front());
      jobs.pop_front();
      lock.unlock();
      const std::exception_ptr thrown = run(std::exchange(job.run, nullptr));
      lock.lock();
      failure = thrown;
      load -= job.weight;
      has_room.notify_one();
    }
    lock.unlock();
    run(std::exchange(last, nullptr));
  }

  static std::exception_ptr run(const std::function<void()>& job) noexcept {
    try {
      job();
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  const int capacity;
  std::mutex mutex;
  std::condition_variable has_job;
  std::condition_variable has_room;
  std::deque<Job> jobs;
  std::function<void()> last;
  int load = 0;  // The running job counts too.
  std::optional<Clock::time_point> deadline;
  std::exception_ptr failure;
};

JobQueue::JobQueue(int capacity)
    : state_(std::make_shared<State>(capacity)),
      thread_(std::async(std::launch::async, [state = state_] { state->work(); })) {}

JobQueue::~JobQueue() {
  if (thread_.valid()) state_->end_with([] {});
}

void JobQueue::push(int weight, std::function<void()> job) {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  state.has_room.wait(lock, [&] { return state.failure || state.deadline || state.load < state.capacity; });
  if (state.failure) std::rethrow_exception(state.failure);
  state.jobs.push_back({weight, std::move(job)});
  state.load += weight;
  state.has_job.notify_one();
}

bool JobQueue::drain() {
  State& state = *state_;
  const auto is_over = [&] { return state.failure || state.load == 0; };
  std::unique_lock lock(state.mutex);
  state.has_room.wait(lock, [&] { return is_over() || state.deadline; });
  if (state.deadline)
    state.has_room.wait_until(lock, std::max(*state.deadline, Clock::now() + least_time), is_over);
  if (state.failure) std::rethrow_exception(state.failure);
  return state.load == 0;
}

void JobQueue::stop() noexcept {
  const std::lock_guard lock(state_->mutex);
  if (!state_->deadline) state_->deadline = Clock::now() + time_after_stop;
  state_->has_room.notify_one();
}

bool JobQueue::stopped() const noexcept {
  const std::lock_guard lock(state_->mutex);
  return state_->deadline.has_value();
}

void JobQueue::abandon(std::function<void()> last) {
  state_->end_with(std::move(last));
  std::future<void> thread = std::move(thread_);
  if (thread.wait_for(least_time) != std::future_status::ready) Stragglers::add(std::move(thread));
}

}  // namespace cuvio::detail
