#include <gtest/gtest-spi.h>

#include <optional>
#include <thread>
#include <vector>

#include "contract/contract.hpp"
#include "cuvio/deinterlacer.hpp"
#include "cuvio/devices.hpp"
#include "cuvio/error.hpp"
#include "cuvio/frame_pool.hpp"
#include "cuvio/stream.hpp"
#include "cuvio/transform.hpp"

namespace cuvio::contract {
namespace {

std::string use_a_context() {
  const Context gpu = CALL(Context::primary());
  const Context again = CALL(Context::adopt(gpu.handle()));
  CALL(list_devices());
  CALL(gpu.scheduling());
  CALL(gpu.synchronize());
  return std::to_string(CALL(gpu.memory()).total_bytes) + (again == gpu ? " same" : " another");
}

TEST_F(Contract, NoticesACallThatLeavesItsContextCurrent) {
  run([] {
    const Context gpu = Context::primary();
    std::optional<ContextGuard> guard;
    EXPECT_NONFATAL_FAILURE(CALL(guard.emplace(gpu)), "after guard.emplace");
    return "";
  });
}

TEST_F(Contract, Context) { fail_each_call(use_a_context); }

TEST_F(Contract, StreamsAndEvents) {
  fail_each_call([] {
    const Context gpu = CALL(Context::primary());
    const Stream first = CALL(Stream(gpu));
    Stream second = CALL(Stream(gpu));
    Event event = CALL(Event(gpu));
    CALL(event.record(first));
    CALL(event.wait_on(second));
    CALL(event.synchronize());
    CALL(second = Stream(gpu));
    CALL(second.synchronize());
    return std::string(CALL(event.done()) ? "done" : "busy");
  });
}

TEST_F(Contract, PooledFramesOnTwoStreams) {
  fail_each_call([] {
    const Context gpu = CALL(Context::primary());
    const Stream producer = CALL(Stream(gpu));
    const Stream consumer = CALL(Stream(gpu));
    const FramePool pool = CALL(FramePool(gpu));
    const FramePool pinned = CALL(FramePool(gpu, Memory::host));
    std::vector<Frame> results;
    for (unsigned seed = 0; seed < 2; ++seed) {
      Frame reused = CALL(pool.acquire(formats::nv12, frame_width, frame_height));
      CALL(copy(test_frame(gpu, seed), reused, producer));
      results.push_back(CALL(pinned.acquire(formats::nv12, frame_width, frame_height)));
      CALL(copy(reused, results.back(), consumer));
    }
    CALL(pool.trim());
    return digest(results[0]) + digest(results[1]);
  });
}

TEST_F(Contract, WrappedMemory) {
  fail_each_call([] {
    const Context gpu = CALL(Context::primary());
    const Frame owner = test_frame(gpu, 1);
    const FrameAccess pixels = CALL(owner.access());
    const Plane luma = pixels.plane(0);
    return digest(CALL(Frame::wrap(gpu, {.format = formats::gray,
                                         .width = luma.width,
                                         .height = luma.height,
                                         .planes = {luma.data},
                                         .pitches = {luma.pitch},
                                         .release = [] { expect_callers_stack("a release callback"); }})));
  });
}

TEST_F(Contract, TwoDevices) {
  fail_each_call([] {
    const Context first = CALL(Context::primary(0));
    const Context second = CALL(Context::primary(1));
    CALL(first.enable_access(second, PeerAccess::both_ways));
    return digest(CALL(test_frame(first, 1).to(second)));
  });
}

TEST_F(Contract, ObjectsDieOnAnotherThread) {
  run([] {
    const Context gpu = CALL(Context::primary());
    std::thread([frame = test_frame(gpu, 1), stream = Stream(gpu), event = Event(gpu)] {
      const FrameAccess pixels = frame.access(stream);
    }).join();
    return "";
  });
}

// The double runs no kernels, so only the shape of the output means anything.
TEST_F(Contract, Transform) {
  fail_each_call([] {
    const Context gpu = CALL(Context::primary());
    const Stream stream = CALL(Stream(gpu));
    const Transform transform = CALL(Transform(gpu, {.width = 80, .format = formats::rgb}));
    const Frame from_host = CALL(transform.apply(test_frame(Context::cpu(), 1), stream));
    const Frame from_device = CALL(transform.apply(test_frame(gpu, 2), stream));
    return std::to_string(from_host.height()) + ' ' + std::to_string(CALL(from_device.to_host()).height());
  });
}

TEST_F(Contract, Deinterlacer) {
  fail_each_call([] {
    const Context gpu = CALL(Context::primary());
    const Stream stream = CALL(Stream(gpu));
    Deinterlacer deinterlacer =
        CALL(Deinterlacer(gpu, {.double_rate = true, .field_order = FieldOrder::top_first}));
    const std::size_t early = CALL(deinterlacer.push(test_frame(gpu, 1), stream)).size();
    return std::to_string(early + CALL(deinterlacer.flush(stream)).size());
  });
}

TEST_F(Contract, BatchesAndDeinterlacing) {
  fail_each_call([] {
    const Context gpu = CALL(Context::primary());
    const Stream stream = CALL(Stream(gpu));
    Deinterlacer deinterlacer =
        CALL(Deinterlacer(gpu, {.double_rate = true, .field_order = FieldOrder::top_first}));
    CALL(deinterlacer.push(test_frame(gpu, 1), stream));
    std::vector<Frame> batch = CALL(deinterlacer.flush(stream));
    batch.push_back(batch.front());
    const Overlay logo{test_frame(Context::cpu(), 2)};
    const Transform transform =
        CALL(Transform(gpu, {.width = 8, .height = 8, .format = formats::rgb, .overlay = logo}));
    const Frame tensor = CALL(Frame(gpu, formats::gray, 1024, 1));
    CALL(transform.apply(batch, CALL(tensor.access(stream)).plane(0).data, 1024, stream));
    return std::to_string(CALL(batch.back().to_host()).height());
  });
}

using ContractDeathTest = Contract;

TEST_F(ContractDeathTest, TheDriverDoesNotStart) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, in which the library has not started it.
  for (const char* function : {"cuInit", "cuDriverGetVersion"}) {
    EXPECT_EXIT((fail_always(use_a_context, function), std::exit(HasFailure())), testing::ExitedWithCode(0),
                "")
        << function;
  }
}

}  // namespace
}  // namespace cuvio::contract
