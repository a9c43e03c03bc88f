#include <algorithm>
#include <filesystem>

#include "support/contexts.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

/// Returns the program's standard output.
std::string expect_to_survive(const std::string& scenario, const Arguments& environment) {
  const ScratchFolder folder;
  ffmpeg({"-f", "lavfi", "-i", "testsrc2=320x180:d=4", "-c:v", "libx264", "-preset", "ultrafast", "-g", "10",
          folder / "clip.mp4"});
  const Outcome outcome = run({built_program("lifecycle"), scenario, folder / "clip.mp4"}, environment);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.out;
}

std::string on_doubles() {
  const std::string doubles = built_program("../doubles/");
  return "LD_PRELOAD=" + doubles + "cuda/libcuda.so.1 " + doubles + "nvcuvid/libnvcuvid.so.1 " + doubles +
         "nvenc/libnvidia-encode.so.1";
}

const auto scenarios =
    testing::Values("exit_with_statics", "exit_while_decoding", "fork_before_use", "fork_after_use", "reset");

std::string name_of(const testing::TestParamInfo<const char*>& info) { return info.param; }

class GpuLifecycle : public GpuTest, public testing::WithParamInterface<const char*> {};
TEST_P(GpuLifecycle, EndsInWorkingCodeOrAClearError) { expect_to_survive(GetParam(), {}); }
INSTANTIATE_TEST_SUITE_P(, GpuLifecycle, scenarios, name_of);

class LifecycleOnDoubles : public testing::TestWithParam<const char*> {};
TEST_P(LifecycleOnDoubles, EndsInWorkingCodeOrAClearError) { expect_to_survive(GetParam(), {on_doubles()}); }
INSTANTIATE_TEST_SUITE_P(, LifecycleOnDoubles, scenarios, name_of);

TEST(Lifecycle, AForkedChildIsToldThatAReaderHasNoThreads) {
  expect_to_survive("fork_with_a_cpu_reader", {});
}

TEST(Lifecycle, AProfilerSeesEachStage) {
  const std::string profiler = built_program("../doubles/libprofiler_double.so");
  if (!std::filesystem::exists(profiler)) GTEST_SKIP() << "the toolkit has no NVTX headers";
  const Arguments lines = split(
      expect_to_survive("exit_with_statics", {on_doubles(), "NVTX_INJECTION64_PATH=" + profiler}), '\n');
  for (const std::string stage : {"decode", "kernels", "encode"}) {
    EXPECT_NE(std::ranges::find(lines, "range " + stage), lines.end()) << stage;
  }
}

using GpuRuntime = GpuTest;

TEST_F(GpuRuntime, SharesFlagsAndMemoryAndMayResetTheDevice) {
  const std::string program = built_program("runtime_sharing");
  if (!std::filesystem::exists(program)) GTEST_SKIP() << "the toolkit has no CUDA runtime";
  const Outcome outcome = run({program});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

}  // namespace
}  // namespace cuvio::test
