#include "io/pipe.hpp"

#include <fcntl.h>
#include <poll.h>

#include <climits>
#include <csignal>

namespace cuvio::detail {
namespace {

constexpr std::chrono::milliseconds patience_after_stop{600};

/// Keeps this thread's writes from raising SIGPIPE, without a change to the process's handlers.
class WithoutSigpipe {
 public:
  WithoutSigpipe() {
    sigemptyset(&sigpipe_);
    sigaddset(&sigpipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe_, &before_);
  }
  ~WithoutSigpipe() {
    if (sigismember(&before_, SIGPIPE) == 1) return;
    const timespec at_once{};
    sigtimedwait(&sigpipe_, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }
  WithoutSigpipe(const WithoutSigpipe&) = delete;
  WithoutSigpipe& operator=(const WithoutSigpipe&) = delete;

 private:
  sigset_t sigpipe_{};
  sigset_t before_{};
};

}  // namespace

OutputPipe::OutputPipe(const std::string& path, std::stop_token stop)
    : file_(path == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                        : open(path.c_str(), O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC),
            "open it for writing"),
      stop_(std::move(stop)) {
  if (isatty(file_.number()) != 0)
    fail(ErrorCode::io, "it is a terminal; send the video to a file or a program");
}

void OutputPipe::write(std::string_view bytes) {
  const WithoutSigpipe guard;
  while (!bytes.empty()) {
    wait_for_room();
    // Only so much is sure to be taken without a wait, which no stop could end.
    const std::string_view part = bytes.substr(0, stop_.stop_possible() ? PIPE_BUF : bytes.size());
    const ssize_t count = ::write(file_.number(), part.data(), part.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) fail_with_errno("write to it");
    if (count > 0) bytes.remove_prefix(count);
  }
}

void OutputPipe::wait_for_room() {
  constexpr int poll_milliseconds = 50;
  pollfd room{file_.number(), POLLOUT, 0};
  for (int wait = 0; poll(&room, 1, wait) <= 0; wait = poll_milliseconds) {
    if (!stop_.stop_requested()) continue;
    const auto now = std::chrono::steady_clock::now();
    if (!deadline_) deadline_ = now + patience_after_stop;
    if (now > *deadline_) fail(ErrorCode::cancelled, "stopped while its reader took no more");
  }
}

}  // namespace cuvio::detail
