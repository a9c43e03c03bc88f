#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace cuvio::doubles {

/// How many resources of each kind are alive. Kinds with none are left out.
using Census = std::map<std::string, std::size_t>;
using Lines = std::vector<std::string>;

/// Makes one or more coming calls of a double return an error. A call that gives something back (free,
/// destroy, pop, release, unmap) still takes effect, so that a leak is always the client's fault.
struct Fault {
  std::string call{};     ///< Only calls of this name, without a `_v2` suffix. Empty: any call.
  std::size_t after = 0;  ///< Matching calls to let through first.
  std::size_t times = 1;  ///< Matching calls to fail after those.
  int status = 0;         ///< What they return. 0: the API's "unknown error".
};
inline constexpr std::size_t forever = static_cast<std::size_t>(-1);

/// What one double has seen, and the faults that it is to inject. Thread safe.
class Monitor {
 public:
  /// Reads `<prefix>_FAIL`, and writes a report to the file `<prefix>_REPORT` in `write_report()`.
  Monitor(std::string prefix, int unknown_error, std::function<Census()> census);

  /// Breaches of the API's contract, each as "call: what was wrong".
  Lines violations() const;
  /// Calls of this name, without a `_v2` suffix.
  std::size_t calls(std::string_view name) const;
  /// The name of every call, in order.
  Lines log() const;
  Census live() const;

  void inject(Fault fault);
  /// The calls that were made to fail.
  Lines injected() const;
  /// Forgets violations, calls and faults.
  void clear();

  // The rest is for the doubles themselves.

  /// Logs a call. Returns the status to fail it with, or 0.
  int enter(std::string_view call);
  void violation(std::string_view call, std::string_view what);
  void write_report() const;
  /// The environment variable `<prefix>_<name>`.
  std::string text_setting(std::string_view name) const;
  long long setting(std::string_view name, long long otherwise) const;
  template <class T>
  void read_setting(std::string_view name, T& value) const {
    value = static_cast<T>(setting(name, static_cast<long long>(value)));
  }

 private:
  void inject_from_environment();

  std::string prefix_;
  int unknown_error_;
  std::function<Census()> census_;
  mutable std::mutex mutex_;
  Lines violations_;
  Lines injected_;
  std::vector<std::string_view> log_;  // Calls are named by string literals.
  std::vector<Fault> faults_;
};

}  // namespace cuvio::doubles
