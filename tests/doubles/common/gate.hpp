#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/monitor.hpp"

namespace cuvio::doubles {

/// Thrown inside a double to end a call with a status.
struct Refusal {
  int status = 0;
  std::string violation{};  ///< Empty where the client did nothing wrong.
};

/// Ends the call with `status`, and records a violation, unless `holds`.
inline void require(bool holds, int status, std::string_view violation) {
  if (!holds) throw Refusal{status, std::string(violation)};
}

/// Whether a call that is made to fail does its work first.
enum class OnFault { does_nothing, takes_effect };

/// Runs the body of one API call and returns its status. `fault` comes from `Monitor::enter`.
template <class Body>
int run_call(Monitor& monitor, std::string_view name, int fault, OnFault on_fault, const Body& body) {
  if (fault != 0 && on_fault == OnFault::does_nothing) return fault;
  try {
    body();
  } catch (const Refusal& refusal) {
    if (!refusal.violation.empty()) monitor.violation(name, refusal.violation);
    return refusal.status;
  }
  return fault;
}

/// An opaque handle that is never given out twice, so that a stale one is always recognised.
inline void* new_handle() {
  static std::atomic<std::uintptr_t> next = 0x10000;
  return reinterpret_cast<void*>(next += 16);
}

}  // namespace cuvio::doubles
