#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace cuvio::bench {

/// A C function that returns 0 for success. The arguments must have exactly its parameters' types.
struct Function {
  void* address;
  const char* name;

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    const int status = reinterpret_cast<int (*)(Arguments...)>(address)(arguments...);
    if (status != 0) throw std::runtime_error(std::string(name) + " returned " + std::to_string(status));
  }
};

/// The first of some shared libraries that loads. It stays loaded.
class Library {
 public:
  explicit Library(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      handle_ = dlopen(name.c_str(), RTLD_NOW);
      if (handle_ != nullptr) return;
    }
    throw std::runtime_error(names.front() + " was not found");
  }

  Function find(const char* name) const {
    void* const address = dlsym(handle_, name);
    if (address == nullptr) throw std::runtime_error(std::string(name) + " was not found");
    return {address, name};
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace cuvio::bench
