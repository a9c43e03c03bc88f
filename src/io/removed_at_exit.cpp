#include "io/removed_at_exit.hpp"

#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <set>

namespace cuvio::detail {
namespace {

namespace fs = std::filesystem;

struct Temporaries {
  std::mutex mutex;
  std::set<fs::path> paths;
};

Temporaries& temporaries();

void remove_temporaries() {
  const std::lock_guard lock(temporaries().mutex);
  for (const fs::path& path : temporaries().paths) {
    // A new file may arrive in a folder while it is being emptied.
    std::error_code error;
    for (int tries = 0; tries < 10 && fs::exists(path, error); ++tries) fs::remove_all(path, error);
  }
}

Temporaries& temporaries() {
  // Never destroyed, as threads may go on while the process exits.
  static Temporaries* const instance = [] {
    auto* const made = new Temporaries;
    std::atexit(remove_temporaries);
    // They stay the parent's.
    pthread_atfork([] { temporaries().mutex.lock(); }, [] { temporaries().mutex.unlock(); },
                   [] {
                     temporaries().paths.clear();
                     temporaries().mutex.unlock();
                   });
    return made;
  }();
  return *instance;
}

}  // namespace

RemovedAtExit::RemovedAtExit(fs::path path) : path_(std::move(path)) {
  const std::lock_guard lock(temporaries().mutex);
  temporaries().paths.insert(path_);
}

RemovedAtExit::~RemovedAtExit() {
  const std::lock_guard lock(temporaries().mutex);
  temporaries().paths.erase(path_);
}

}  // namespace cuvio::detail
