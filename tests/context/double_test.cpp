// What takes two GPUs, a failing driver or a look at the driver's calls.

#include <atomic>
#include <thread>

#include "context/module.hpp"
#include "context/sharing.hpp"
#include "cuda/cuda_double.hpp"
#include "cuvio/resources.hpp"

namespace cuvio::test {

INSTANTIATE_TEST_SUITE_P(Double, Sharing, testing::Values(&strict_double));

namespace {

namespace cuda = doubles::cuda;

class OnTheDouble : public testing::Test {
 protected:
  void SetUp() override { strict_double.start(); }
  void TearDown() override { strict_double.verify(); }
};

CUstreamCaptureMode exchange_capture_mode(CUstreamCaptureMode mode) {
  cuThreadExchangeStreamCaptureMode(&mode);
  return mode;
}

TEST_F(OnTheDouble, OtherThreadsCapturesAreIgnoredOnlyInsideTheLibrary) {
  const Context context = Context::primary();
  for (const CUstreamCaptureMode own : {CU_STREAM_CAPTURE_MODE_RELAXED, CU_STREAM_CAPTURE_MODE_GLOBAL}) {
    exchange_capture_mode(own);
    {
      const ContextGuard outer(context);
      { const ContextGuard inner(context); }
      const CUstreamCaptureMode inside =
          own == CU_STREAM_CAPTURE_MODE_GLOBAL ? CU_STREAM_CAPTURE_MODE_THREAD_LOCAL : own;
      EXPECT_EQ(exchange_capture_mode(inside), inside);
    }
    EXPECT_EQ(exchange_capture_mode(own), own);
  }
}

TEST_F(OnTheDouble, AGpuWithoutKernelsGetsAdviceThatCanBeFollowed) {
  const Context context = Context::primary();
  const ContextGuard guard(context);
  cuda::monitor().inject({.call = "cuModuleLoadData", .status = CUDA_ERROR_NO_BINARY_FOR_GPU});
  EXPECT_TRUE(throws(ErrorCode::unsupported, "add 90 to CUVIO_CUDA_ARCHITECTURES",
                     [] { const detail::Module module(""); }));
  EXPECT_TRUE(detail::why_no_kernels(70, 12).ends_with("add 70 to CUVIO_CUDA_ARCHITECTURES"));
  EXPECT_TRUE(detail::why_no_kernels(70, 13).ends_with("CUDA 12's nvcc in CUVIO_KERNELS_NVCC"));
  EXPECT_TRUE(detail::why_no_kernels(60, 12).ends_with("use another GPU, or the CPU"));
}

/// Asks the driver, and leaves things as they were.
bool reaches(const Context& from, const Context& to) {
  const cuda::Unwatched own_calls;
  const ContextGuard guard(from);
  if (cuCtxEnablePeerAccess(to.handle(), 0) == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) return true;
  cuCtxDisablePeerAccess(to.handle());
  return false;
}

TEST_F(OnTheDouble, EachGpuHasItsOwnContextWithOneRetain) {
  const std::vector<Context> contexts{Context::primary(0), Context::primary(1), Context::primary(1)};
  EXPECT_NE(contexts[0], contexts[1]);
  EXPECT_EQ(contexts[1].device(), 1);
  EXPECT_EQ(cuda::retains(0), 1);
  EXPECT_EQ(cuda::retains(1), 1);
}

TEST_F(OnTheDouble, AdoptingLeavesAnIdlePrimaryContextIdle) {
  const CreatedContext created(1);
  EXPECT_EQ(Context::adopt(created.handle()).device(), 1);
  EXPECT_EQ(cuda::monitor().calls("cuDevicePrimaryCtxRetain"), 0);
}

TEST_F(OnTheDouble, FlagsAreLeftAloneAndWaitsSleepWhateverTheyAre) {
  const Context gpu = Context::primary(0);
  gpu.set_scheduling(Scheduling::spin);
  bytes_of(noise(Context::primary(0), 1));
  gpu.synchronize();
  EXPECT_EQ(cuda::monitor().calls("cuDevicePrimaryCtxSetFlags") + cuda::monitor().calls("cuCtxSetFlags"), 1);
  EXPECT_EQ(cuda::count(cuda::Habit::spinning_wait) + cuda::count(cuda::Habit::context_synchronize), 0);
}

TEST_F(OnTheDouble, StreamsAndEventsServeOneOwnerAfterAnotherUntilATrim) {
  const Context gpu = Context::primary(0);
  const auto work = [&] {
    const Stream stream(gpu);
    bytes_of(noise(gpu, 1));
    stream.synchronize();
    return cuda::monitor().calls("cuStreamCreate") + cuda::monitor().calls("cuEventCreate");
  };
  const std::size_t made = work();
  EXPECT_EQ(work(), made);
  trim(gpu);
  EXPECT_EQ(work(), 2 * made);
}

TEST_F(OnTheDouble, ANewStreamOrEventStandsForNoEarlierWork) {
  const Context gpu = Context::primary(0);
  const Frame source = noise(gpu, 1);
  Frame target = noise(gpu, 2);
  {
    const Stream busy(gpu);
    copy(source, target, busy);
    Event(gpu).record(busy);
  }
  const std::size_t streams = cuda::monitor().calls("cuStreamCreate");
  const Stream next(gpu);
  EXPECT_EQ(cuda::monitor().calls("cuStreamCreate"), streams + 1);
  EXPECT_TRUE(Event(gpu).done());
}

TEST_F(OnTheDouble, PeerAccessGoesOneWayOrBoth) {
  const Context a = Context::primary(0);
  const Context b = Context::primary(1);
  const auto access = [&] { return std::pair(reaches(a, b), reaches(b, a)); };
  EXPECT_TRUE(a.can_access(b));
  a.enable_access(b);
  EXPECT_EQ(access(), std::pair(true, false));
  a.enable_access(b, PeerAccess::both_ways);
  EXPECT_EQ(access(), std::pair(true, true));
  a.disable_access(b);
  EXPECT_EQ(access(), std::pair(false, true));
  a.disable_access(b, PeerAccess::both_ways);
  EXPECT_EQ(access(), std::pair(false, false));
}

TEST_F(OnTheDouble, PeerAccessThatFailsHalfWayIsUndone) {
  const Context a = Context::primary(0);
  const Context b = Context::primary(1);
  cuda::monitor().inject({.call = "cuCtxEnablePeerAccess", .after = 1});
  EXPECT_TRUE(
      throws(ErrorCode::cuda, "enable peer access", [&] { a.enable_access(b, PeerAccess::both_ways); }));
  EXPECT_FALSE(reaches(a, b));
}

TEST_F(OnTheDouble, FramesCrossBetweenGpusThatAreNotPeers) {
  cuda::configure({.devices = 2, .peer_access = false});
  const Context a = Context::primary(0);
  const Context b = Context::primary(1);
  EXPECT_FALSE(a.can_access(b));
  EXPECT_TRUE(
      throws(ErrorCode::unsupported, "GPU 0 cannot reach the memory of GPU 1", [&] { a.enable_access(b); }));
  const Frame source = noise(a, 1);
  const Frame moved = source.to(b);
  EXPECT_EQ(owner_of(moved.access().plane(0).data), b.handle());
  EXPECT_EQ(bytes_of(moved), bytes_of(source));
}

TEST_F(OnTheDouble, NoFailingCallLeaksOrLeavesAContextCurrent) {
  std::size_t call = 0;
  do {
    strict_double.start();
    Context::primary(0);  // Starts the driver.
    const CreatedContext created(0);
    cuda::monitor().clear();
    cuda::monitor().inject({.after = call++});
    try {
      const Context a = Context::primary(0);
      const Context b = Context::primary(1);
      a.set_scheduling(Scheduling::block);
      a.enable_access(b, PeerAccess::both_ways);
      Frame(a, formats::nv12, 16, 16).to(b).to(Context::adopt(created.handle())).to_host();
      b.synchronize();
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), CUDA_ERROR_UNKNOWN) << error.what();
    }
    // A destructor that cannot push the context cannot free anything either.
    const doubles::Lines failed = cuda::monitor().injected();
    if (failed == doubles::Lines{"cuCtxPushCurrent"}) {
      EXPECT_EQ(cuda::context_stack().size(), 0);
      continue;
    }
    ASSERT_EQ(cuda::monitor().live(), (doubles::Census{{"created context", 1}})) << "call " << call;
    ASSERT_EQ(cuda::monitor().violations(), doubles::Lines{}) << "call " << call;
    ASSERT_EQ(cuda::context_stack().size(), 0) << "call " << call;
  } while (!cuda::monitor().injected().empty());
  EXPECT_GT(call, 100);
}

TEST_F(OnTheDouble, NoHandleOfAResetContextReachesTheDriver) {
  std::optional<Frame> frame = noise(Context::primary(0), 1);
  std::optional<Stream> stream(frame->context());
  reset_device(0);
  const Context fresh = Context::primary(0);
  cuda::monitor().clear();
  EXPECT_TRUE(throws(ErrorCode::context_lost, "was reset", [&] { return frame->access(*stream); }));
  frame.reset();
  stream.reset();
  for (const std::string& call : cuda::monitor().log()) {
    EXPECT_TRUE(call == "cuCtxGetId" || call == "cuDevicePrimaryCtxRelease") << call;
  }
}

/// Stands for the driver's own exit handler, after which a call could crash.
void tear_down_the_driver(std::optional<Frame>& leftover) {
  cuda::monitor().clear();
  leftover.reset();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  if (!cuda::monitor().log().empty()) _exit(1);
}

[[noreturn]] void exit_while_a_thread_works() {
  static auto* const leftover = new std::optional<Frame>;
  std::atexit([] { tear_down_the_driver(*leftover); });
  *leftover = noise(Context::primary(0), 1);
  static std::atomic<int> rounds = 0;
  std::thread([] {
    for (;; ++rounds) throws(ErrorCode::context_lost, "exiting", [] { noise(Context::primary(0), 2); });
  }).detach();
  while (rounds == 0) std::this_thread::yield();
  std::exit(0);
}

TEST(OnTheDoubleDeathTest, ExitEndsAllDriverCallsBeforeTheDriverGoes) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A fresh process, in which the driver has not started.
  EXPECT_EXIT(exit_while_a_thread_works(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace cuvio::test
