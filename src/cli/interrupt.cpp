#include "interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

#include "command.hpp"

namespace cuvio::cli {
namespace {

// Never destroyed, as the watching thread outlives main().
std::stop_source& source() {
  static auto* const instance = new std::stop_source;
  return *instance;
}

std::atomic<bool> is_heeded{false};

}  // namespace

void watch_for_interrupts() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A thread of its own may do what a signal handler may not: run the stop's callbacks.
  std::thread([signals] {
    int signal = 0;
    sigwait(&signals, &signal);
    const auto first = std::chrono::steady_clock::now();
    if (!is_heeded) _exit(interrupted);
    source().request_stop();
    // `timeout` and some terminals deliver one interrupt twice.
    do {
      sigwait(&signals, &signal);
    } while (std::chrono::steady_clock::now() - first < std::chrono::milliseconds(200));
    _exit(interrupted);
  }).detach();
}

std::stop_token interrupt_token() {
  is_heeded = true;
  return source().get_token();
}

}  // namespace cuvio::cli
