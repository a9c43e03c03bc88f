#include "contract/contract.hpp"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <set>

#include "cuda/cuda_double.hpp"
#include "cuvio/error.hpp"
#include "nvcuvid/nvcuvid_double.hpp"
#include "nvenc/nvenc_double.hpp"
#include "support/files.hpp"
#include "support/pictures.hpp"
#include "support/process.hpp"

namespace cuvio::contract {
namespace {

using doubles::Census;
using doubles::Lines;
using doubles::Monitor;
namespace cuda = doubles::cuda;

CUcontext callers_context = nullptr;

std::array<Monitor*, 3> monitors() {
  return {&cuda::monitor(), &doubles::nvcuvid::monitor(), &doubles::nvenc::monitor()};
}

struct Outcome {
  std::optional<std::string> digest{};  ///< Unset if an Error was thrown.
  std::string error{};
  Lines violations{};
  Census leaks{};
};

Outcome attempt(const Scenario& scenario, const std::function<void()>& prepare) {
  cuda::reset({.devices = 2});
  doubles::nvcuvid::reset();
  doubles::nvenc::reset();
  {
    const cuda::Unwatched application;
    cuInit(0);
    cuCtxCreate(&callers_context, nullptr, 0, 0);
  }
  prepare();
  Outcome outcome;
  try {
    outcome.digest = scenario();
  } catch (const Error& error) {
    outcome.error = error.what();
  }
  expect_callers_stack("the destructors");
  {
    const cuda::Unwatched application;
    cuCtxDestroy(callers_context);
  }
  for (const Monitor* monitor : monitors()) {
    for (const std::string& violation : monitor->violations()) outcome.violations.push_back(violation);
    outcome.leaks.merge(monitor->live());
  }
  EXPECT_EQ(cuda::contexts_created(), 0U);
  for (const char* meddling :
       {"cuDevicePrimaryCtxSetFlags", "cuCtxSetFlags", "cuCtxSetLimit", "cuDevicePrimaryCtxReset"}) {
    EXPECT_EQ(cuda::monitor().calls(meddling), 0U) << meddling;
  }
  return outcome;
}

void expect_clean(const Outcome& outcome) {
  EXPECT_EQ(outcome.violations, Lines{});
  EXPECT_EQ(outcome.leaks, Census{});
}

/// Drops the complaints that no client could avoid, given the call that failed (empty: all of them).
void excuse(Outcome& outcome, const std::string& failed) {
  const auto drop = [&](const char* words) {
    std::erase_if(outcome.violations,
                  [&](const std::string& line) { return line.find(words) != std::string::npos; });
  };
  // A destructor that cannot make its context current ends and frees nothing: that goes with the context.
  const bool no_context = failed.empty() || failed == "cuCtxPushCurrent";
  if (no_context) {
    drop(": leaked ");
    drop("still holds the input");
    std::erase_if(outcome.leaks, [](const auto& leak) { return leak.first != "retain"; });
  }
  if (no_context || failed.starts_with("cuEvent")) drop("was not waited for");
}

// NVIDIA's parser answers damaged data with the usual fault, "unknown error", and that is no failure.
int status_for(const std::string& function) {
  return function == "cuvidParseVideoData" ? CUDA_ERROR_OUT_OF_MEMORY : 0;
}

/// Up to `most` of the numbers below `count`, evenly spread, with the first and the last.
std::set<std::size_t> spread(std::size_t count, std::size_t most) {
  if (std::getenv("CUVIO_EXHAUSTIVE") != nullptr || most > count) most = count;
  std::set<std::size_t> picked;
  for (std::size_t i = 0; i < most; ++i) picked.insert(most == 1 ? 0 : i * (count - 1) / (most - 1));
  return picked;
}

}  // namespace

void expect_callers_stack(const char* after) {
  EXPECT_EQ(cuda::context_stack(), std::vector{callers_context}) << "after " << after;
}

std::string Contract::run(const Scenario& scenario) {
  const Outcome outcome = attempt(scenario, set_up_card_);
  EXPECT_EQ(outcome.error, "");
  expect_clean(outcome);
  EXPECT_GT(cuda::monitor().calls("cuDevicePrimaryCtxRetain"), 0U);
  return outcome.digest.value_or("");
}

void Contract::fail_each_call(const Scenario& scenario, std::size_t most) {
  const std::string expected = run(scenario);
  std::map<std::pair<Monitor*, std::string>, std::size_t> counts;
  for (Monitor* monitor : monitors()) {
    for (const std::string& call : monitor->log()) ++counts[{monitor, call}];
  }
  const std::size_t cuda_calls = cuda::monitor().log().size();
  if (HasFailure()) return;

  const auto survive = [&](Monitor& monitor, const doubles::Fault& fault) {
    SCOPED_TRACE(testing::Message() << (fault.call.empty() ? "everything" : fault.call) << " fails after "
                                    << fault.after);
    Outcome outcome = attempt(scenario, [&] {
      set_up_card_();
      monitor.inject(fault);
    });
    EXPECT_EQ(outcome.digest.value_or(expected), expected) << "a wrong result, and no error";
    excuse(outcome, fault.call);
    expect_clean(outcome);
  };
  for (const auto& [function, count] : counts) {
    for (const std::size_t after : spread(count, most))
      survive(*function.first,
              {.call = function.second, .after = after, .status = status_for(function.second)});
  }
  for (const std::size_t after : spread(cuda_calls, std::min<std::size_t>(most * 2, 40))) {
    survive(cuda::monitor(),
            {.after = after, .times = doubles::forever, .status = CUDA_ERROR_ILLEGAL_ADDRESS});
  }
}

void Contract::fail_always(const Scenario& scenario, const std::string& function) {
  expect_clean(attempt(scenario, [&] {
    for (Monitor* monitor : monitors()) monitor->inject({.call = function, .times = doubles::forever});
  }));
  std::size_t failed = 0;
  for (const Monitor* monitor : monitors()) failed += monitor->injected().size();
  EXPECT_GT(failed, 0U) << function << " was never called";
}

Frame test_frame(const Context& context, unsigned seed) {
  const test::Bytes bytes = test::random_bytes(frame_width * frame_height * 3 / 2, seed);
  Frame frame = CALL(test::frame_from(context, formats::nv12, frame_width, frame_height, bytes));
  frame.pts = seed;
  frame.time_base = {1, 25};
  return frame;
}

std::string digest(const Frame& frame) {
  const test::Bytes bytes = CALL(test::bytes_of(frame));
  const std::size_t hash = std::hash<std::string>{}({bytes.begin(), bytes.end()});
  return (testing::Message() << frame.width() << 'x' << frame.height() << '@' << frame.pts << '#'
                             << hash % 1000000 << ' ')
      .GetString();
}

std::string clip(int frames, const std::string& pixel_format) {
  static const test::ScratchFolder folder;
  std::string path = folder / (pixel_format + '-' + std::to_string(frames) + ".mp4");
  if (!std::filesystem::exists(path)) {
    test::ffmpeg({"-f", "lavfi", "-i", "testsrc2=160x96", "-frames:v", std::to_string(frames), "-pix_fmt",
                  pixel_format, "-c:v", "libx264", "-g", "4", "-bf", "2", "-b_strategy", "0", path});
  }
  return path;
}

}  // namespace cuvio::contract

// What the library abandons on purpose when it cannot make a context current. The doubles count these too.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:~ContextState\nleak:DecoderPool::take\n";
}
