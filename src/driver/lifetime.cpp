#include "driver/lifetime.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace cuvio::detail {
namespace {

std::atomic<bool> driver_started{false};
std::atomic<bool> forked{false};
std::atomic<bool> exiting{false};
std::atomic<int> open_runs{0};
thread_local int own_open_runs = 0;

void stop_driver_calls() {
  if (exiting.exchange(true) || in_forked_child()) return;
  // The wait has a limit, since a thread of the application may hold a ContextGuard for good.
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  while (open_runs > own_open_runs && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace

void set_driver_started(bool started) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, [] { forked = driver_started.load(); }); });
  driver_started = started;
}

bool in_forked_child() noexcept { return forked.load(std::memory_order_relaxed); }

void stop_driver_calls_at_exit() { std::atexit(stop_driver_calls); }

bool begin_driver_calls() noexcept {
  ++open_runs;
  // A run within a run may go on: exit() waits for the outer one.
  if (++own_open_runs > 1 || !exiting) return true;
  end_driver_calls();
  return false;
}

void end_driver_calls() noexcept {
  --own_open_runs;
  --open_runs;
}

}  // namespace cuvio::detail
