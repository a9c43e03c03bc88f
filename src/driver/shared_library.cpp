#include "driver/shared_library.hpp"

#include <dlfcn.h>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "driver/lifetime.hpp"

namespace cuvio::detail {

SharedLibrary::SharedLibrary(const char* soname, const char* if_missing)
    : soname_(soname), handle_(dlopen(soname, RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ != nullptr) {
    stop_driver_calls_at_exit();
    return;
  }
  log(LogLevel::debug, "{}", dlerror());
  fail(ErrorCode::unavailable, "cannot load {}: {}", soname, if_missing);
}

void* SharedLibrary::find(const char* name) const { return dlsym(handle_, name); }

void* SharedLibrary::require(const char* name) const {
  void* const symbol = find(name);
  if (symbol == nullptr) {
    fail(ErrorCode::unavailable, "the NVIDIA driver is too old: {} lacks {}; update the driver", soname_,
         name);
  }
  return symbol;
}

}  // namespace cuvio::detail
