#include "process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "command.hpp"

namespace cuvio::cli {
namespace {

// Made beforehand, since a signal handler may not allocate.
std::array<char, 160> last_words{};
std::size_t last_words_size = 0;

void say_last_words(int /*signal*/) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, last_words.data(), last_words_size);
  _exit(failed);
}

rlim_t limit_on(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

}  // namespace

void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // A new descriptor has the lowest free number.
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void explain_crashes_at_memory_limit() {
  const rlim_t bytes = std::min(limit_on(RLIMIT_AS), limit_on(RLIMIT_DATA));
  if (bytes == RLIM_INFINITY) return;
  last_words_size =
      fmt::format_to_n(last_words.data(), last_words.size(),
                       "cuvio: crashed, probably out of memory: this process is limited to {} MiB "
                       "(ulimit -v or -d)\n",
                       bytes >> 20)
          .size;
  for (const int signal : {SIGABRT, SIGSEGV}) std::signal(signal, say_last_words);
}

}  // namespace cuvio::cli
