#include "cuda/driver.hpp"

namespace cuvio::doubles::cuda {
namespace {

template <class Read>
auto locked(const Read& read) {
  Driver& self = driver();
  const std::lock_guard lock(self.mutex);
  return read(self);
}

}  // namespace

Monitor& monitor() { return driver().monitor; }

Settings settings() {
  return locked([](Driver& self) { return self.settings; });
}

void configure(const Settings& settings) {
  locked([&](Driver& self) { self.settings = settings; });
}

void reset(const Settings& settings) {
  locked([&](Driver& self) {
    for (auto& [handle, context] : self.contexts) {
      self.deactivate(handle);
      context = {.device = context.device, .primary = context.primary};
    }
    std::erase_if(self.contexts, [](const auto& entry) { return !entry.second.primary; });
    self.timeline = {};
    self.habits.clear();
    self.kernels.clear();
    self.contexts_created = 0;
    self.settings = settings;
  });
  thread_stack().clear();
  monitor().clear();
}

void define_kernel(const std::string& name, std::size_t argument_bytes, KernelBody body) {
  locked([&](Driver& self) { self.kernels[name] = {argument_bytes, std::move(body)}; });
}

std::size_t count(Habit habit) {
  return locked([&](Driver& self) { return self.habits[habit]; });
}

std::size_t contexts_created() {
  return locked([](Driver& self) { return self.contexts_created; });
}

int retains(int device) {
  return locked([&](Driver& self) {
    return self.contexts.at(self.primaries.at(static_cast<std::size_t>(device))).retains;
  });
}

std::size_t device_bytes_in_use(int device) {
  return locked([&](Driver& self) { return self.bytes_in_use(device); });
}

bool still_being_read(CUdeviceptr address) {
  return locked([&](Driver& self) {
    const Allocation* allocation = self.allocation_at(address);
    return allocation != nullptr && !allocation->history.all_read_by(self.timeline.host());
  });
}

std::vector<CUcontext> context_stack() { return thread_stack(); }

Unwatched::Unwatched() { cuda_double_unwatch(1); }
Unwatched::~Unwatched() { cuda_double_unwatch(-1); }

}  // namespace cuvio::doubles::cuda
