#include "cuvio/context.hpp"

#include <thread>
#include <vector>

#include "context/sharing.hpp"

namespace cuvio::test {

INSTANTIATE_TEST_SUITE_P(Gpu, Sharing, testing::Values(nullptr));

namespace {

TEST(Context, TheCpuHasNoDeviceAndItsStreamsAreAlwaysDone) {
  const Context cpu = Context::cpu();
  EXPECT_FALSE(cpu.is_gpu());
  EXPECT_EQ(cpu.device(), -1);
  EXPECT_EQ(cpu, Context::cpu());
  const Stream stream(cpu);
  Event event(cpu);
  event.record(stream);
  EXPECT_TRUE(event.done());
}

TEST(Context, TheCpuHasNoFlagsAndNoDeviceMemory) {
  const Context cpu = Context::cpu();
  EXPECT_FALSE(cpu.is_primary());
  EXPECT_EQ(cpu.memory().total_bytes, 0);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "flags", [&] { cpu.set_scheduling(Scheduling::block); }));
}

TEST(Context, AutomaticSaysWhyExactlyWhenItFallsBack) {
  const Context context = Context::automatic();
  EXPECT_EQ(context.is_gpu(), context.fallback_reason().empty());
}

using GpuContext = GpuTest;

TEST_F(GpuContext, EveryThreadGetsTheSamePrimaryContext) {
  std::vector<CUcontext> handles(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(handles.size());
    for (CUcontext& handle : handles)
      threads.emplace_back([&handle] { handle = Context::primary(0).handle(); });
  }
  EXPECT_EQ(handles, std::vector(handles.size(), context().handle()));
}

TEST_F(GpuContext, AMissingDeviceIsNamed) {
  EXPECT_TRUE(throws(ErrorCode::unavailable, "there is no GPU 99", [] { Context::primary(99); }));
}

TEST_F(GpuContext, AnEventIsDoneOnceItsStreamIs) {
  const Stream stream(context());
  Event event(context());
  event.record(stream);
  stream.synchronize();
  EXPECT_TRUE(event.done());
}

}  // namespace
}  // namespace cuvio::test
