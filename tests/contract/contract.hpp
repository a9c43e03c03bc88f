#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <string>

#include "cuvio/frame.hpp"

namespace cuvio::contract {

/// Fails the test unless this thread's context stack is the application's own.
void expect_callers_stack(const char* after);

struct StackCheck {
  const char* call;
  ~StackCheck() { expect_callers_stack(call); }
};

/// One call of the public API, after which the caller's stack must be as it was, even if it threw.
#define CALL(...) (static_cast<void>(::cuvio::contract::StackCheck{#__VA_ARGS__}), (__VA_ARGS__))

/// A use of the library from start to end. It returns a digest of what it got, which a fall-back must match.
using Scenario = std::function<std::string()>;

/// Runs scenarios on the three doubles, as an application that has a context of its own current.
class Contract : public testing::Test {
 protected:
  /// Runs the scenario, and checks that the library was a good guest and left nothing. Returns the digest.
  std::string run(const Scenario& scenario);

  /// Runs it again for each of its driver calls, with that call failing; and with the GPU faulting for good
  /// from some of them on. Of a function that is called more than `most` times, that many calls are picked,
  /// unless CUVIO_EXHAUSTIVE is set.
  void fail_each_call(const Scenario& scenario, std::size_t most = 1000);

  /// Runs it with every call of a function failing. For what a process does only once.
  void fail_always(const Scenario& scenario, const std::string& function);

  /// Changes the doubles' settings before each run.
  std::function<void()> set_up_card_ = [] {};
};

/// A pattern that depends on `seed`, uploaded to the context.
Frame test_frame(const Context& context, unsigned seed);
inline constexpr int frame_width = 160;
inline constexpr int frame_height = 96;

/// A short text that stands for the frame's size, timestamp and pixels.
std::string digest(const Frame& frame);

/// An H.264 file in groups of four pictures, with B-frames. It is made once a process.
std::string clip(int frames, const std::string& pixel_format = "yuv420p");

}  // namespace cuvio::contract
