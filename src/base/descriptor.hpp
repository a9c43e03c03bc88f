#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/fail.hpp"

namespace cuvio::detail {

/// `action` completes "cannot ...", as in "open it".
[[noreturn]] inline void fail_with_errno(std::string_view action, int number = errno) {
  throw Error(ErrorCode::io, fmt::format("cannot {}: {}", action, std::generic_category().message(number)),
              -number);
}

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;

  /// Takes the result of a system call, and throws if that failed.
  Descriptor(int number, std::string_view action) : number_(number) {
    if (number < 0) fail_with_errno(action);
    if (number > STDERR_FILENO) return;
    // A standard stream was closed. Whatever is printed there must not end up in this file.
    number_ = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int error = errno;
    close(number);
    if (number_ < 0) fail_with_errno(action, error);
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  int number() const noexcept { return number_; }

 private:
  int number_ = -1;
};

}  // namespace cuvio::detail
