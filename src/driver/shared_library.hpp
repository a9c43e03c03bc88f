#pragma once

#include <string>

// The exported name of a function, after cuda.h's macros have mapped it to its current version.
#define CUVIO_SYMBOL_NAME(name) CUVIO_STRINGIZE(name)
#define CUVIO_STRINGIZE(name) #name

namespace cuvio::detail {

/// A library of the NVIDIA driver, loaded for good: unloading one that has started threads is not safe.
class SharedLibrary {
 public:
  /// Throws ErrorCode::unavailable, with `if_missing` as the explanation.
  SharedLibrary(const char* soname, const char* if_missing);

  /// Throws ErrorCode::unavailable if the driver is too old to have the function.
  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(require(name));
  }

  /// Leaves `function` null if the driver lacks it.
  template <class Function>
  void bind_if_present(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(find(name));
  }

 private:
  void* find(const char* name) const;
  void* require(const char* name) const;

  std::string soname_;
  void* handle_;
};

}  // namespace cuvio::detail
