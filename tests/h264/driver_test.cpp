// The GPU path on the driver's double, which runs each kernel's source as late as CUDA would allow.

#include <algorithm>
#include <map>

#include "cuda/cuda_double.hpp"
#include "cuvio/resources.hpp"
#include "h264/buffers.hpp"
#include "h264/coding.hpp"
#include "h264/queue.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

namespace driver = doubles::cuda;
namespace h264 = detail::h264;

constexpr Scene scene{Content::moving, 30, 48, 32};

Compression tight_rate() {
  return {.preset = "p1",
          .bitrate = 30'000,
          .constant_bitrate = true,
          .buffer_bits = 5000,
          .b_frames = 3,
          .lookahead = 4};
}

class CudaEncoderOnTheDouble : public testing::Test {
 protected:
  void SetUp() override {
    driver::reset();
#define CUVIO_DEFINE(stage, Job, registers)                                                 \
  driver::define_kernel("cuvio_h264_" #stage, sizeof(h264::Batch<h264::Job>),               \
                        [](const void* batch, int blocks, int jobs) {                       \
                          h264::run_on_host(h264::StageNumber::stage, batch, blocks, jobs); \
                        });
    CUVIO_H264_STAGES(CUVIO_DEFINE)
#undef CUVIO_DEFINE
  }

  void TearDown() override { expect_nothing_left(); }

  static void expect_nothing_left() {
    EXPECT_EQ(driver::monitor().violations(), std::vector<std::string>());
    EXPECT_EQ(driver::monitor().live(), doubles::Census());
    EXPECT_TRUE(driver::context_stack().empty());
  }
};

TEST_F(CudaEncoderOnTheDouble, WaitsForAllThatItReads) {
  for (const Compression& compression :
       {Compression{}, tight_rate(), {.tuning = Tuning::low_latency}, {.qp = 10, .b_frames = 0}}) {
    EXPECT_EQ(encode(Context::primary(0), scene, compression).bytes(),
              encode(Context::cpu(), scene, compression).bytes());
  }
}

TEST_F(CudaEncoderOnTheDouble, IsTheChoiceOfACardWithoutNvenc) {
  const VideoDescription video{64, 64};
  const Context context = Context::primary(0);
  const BackendInfo chosen = Encoder(video, {.context = context}).backend();
  EXPECT_EQ(chosen.name, "cuda");
  EXPECT_NE(chosen.fallback_reason, "");
  EXPECT_EQ(Encoder(video, {.context = context, .encoder = "gpu"}).backend().name, "cuda");
  EXPECT_NE(Encoder(video, {.context = context, .backend = Backend::software}).backend().name, "cuda");
  EXPECT_NE(Encoder(video, {.context = Context::cpu()}).backend().name, "cuda");
  EXPECT_THROW(Encoder(video, {.context = context, .backend = Backend::hardware}), Error);

  const BackendInfo declined = Encoder({64, 64, formats::yuv444p}, {.context = context}).backend();
  EXPECT_FALSE(declined.hardware);
  EXPECT_NE(declined.fallback_reason.find("the CUDA encoder codes 8-bit 4:2:0 only"), std::string::npos);
}

TEST_F(CudaEncoderOnTheDouble, GivesTheSameBytesOrAClearErrorInLittleMemory) {
  const Context context = Context::primary(0);
  const std::vector<Frame> frames = scene.on(context);
  Bytes expected;
  std::size_t plenty = 0;
  {
    Encoder encoder = open_encoder(context, scene, tight_rate());
    send_all(encoder, frames);
    expected = encode(encoder, {}).bytes();
    plenty = resource_use(context).frame_bytes;
  }
  const auto run_in = [&](std::size_t bytes) {
    set_resource_limits(context, {.memory_bytes = bytes});
    Encoder encoder = open_encoder(context, scene, tight_rate());
    send_all(encoder, frames);
    return encode(encoder, {}).bytes();
  };
  std::size_t budget = plenty;
  EXPECT_TRUE(throws(ErrorCode::out_of_memory, "budget", [&] {
    for (; budget > 1; budget -= budget / 8) EXPECT_EQ(run_in(budget), expected);
  }));
  EXPECT_LT(budget, plenty * 7 / 8);
  EXPECT_EQ(run_in(0), expected);
}

TEST_F(CudaEncoderOnTheDouble, ReusesItsKernelsAndMemoryForTheNextClip) {
  const Context context = Context::primary(0);
  const auto costly_calls = [] {
    const doubles::Monitor& monitor = driver::monitor();
    return monitor.calls("cuModuleLoadData") + monitor.calls("cuMemAlloc") + monitor.calls("cuMemFree");
  };
  const Bytes first = encode(context, scene, {.preset = "p1"}).bytes();
  const std::size_t cold = costly_calls();
  EXPECT_EQ(encode(context, scene, {.preset = "p1"}).bytes(), first);
  EXPECT_EQ(costly_calls(), cold);

  // An encoder of 1080p gives up more than a context usually keeps.
  constexpr int side = 24'000;
  { const Frame large(context, formats::gray, side, side); }
  EXPECT_GT(resource_use(context).spare_bytes, std::size_t{side} * side);
}

TEST_F(CudaEncoderOnTheDouble, SmallBuffersShareAllocationsThatGoWithTheLastOfThem) {
  constexpr std::size_t bytes = 5000;
  const Context context = Context::primary(0);
  h264::BufferPool pool(context, [] { return false; });
  std::map<const std::uint8_t*, h264::Buffer> buffers;
  for (int count = 0; count < 300; ++count) {
    const h264::Buffer buffer = pool.take(bytes);
    buffers[buffer->data()] = buffer;
  }
  ASSERT_EQ(buffers.size(), 300U);
  EXPECT_LT(driver::monitor().calls("cuMemAlloc"), 30U);
  const auto overlap = [](const auto& one, const auto& next) { return one.first + bytes > next.first; };
  EXPECT_EQ(std::ranges::adjacent_find(buffers, overlap), buffers.end());

  h264::Buffer last = pool.take(bytes);
  buffers.clear();
  trim(context);
  EXPECT_EQ(resource_use(context).total_bytes(), last->allocation->size());
  last.reset();
  trim(context);
  EXPECT_EQ(resource_use(context).total_bytes(), 0U);
}

TEST_F(CudaEncoderOnTheDouble, ThrowsAndLeavesNothingWhenADriverCallFails) {
  constexpr Scene brief{Content::moving, 4, 16, 16};
  const auto run = [&] { encode(Context::primary(0), brief, {.preset = "p1"}); };
  run();
  std::map<std::string, std::size_t> counts;
  for (const std::string& name : driver::monitor().log()) ++counts[name];
  for (const char* name : {"cuModuleLoadData", "cuStreamCreateWithPriority", "cuMemAlloc", "cuLaunchKernel",
                           "cuMemsetD8Async", "cuMemcpyDtoHAsync", "cuStreamWaitEvent", "cuEventCreate"}) {
    ASSERT_GT(counts[name], 0U) << name;
    for (std::size_t call = 0; call < counts[name]; call += 1 + counts[name] / 12) {
      SCOPED_TRACE(std::string(name) + " " + std::to_string(call));
      SetUp();
      driver::monitor().inject({.call = name, .after = call});
      EXPECT_TRUE(throws(ErrorCode::cuda, "CUDA_ERROR_UNKNOWN", run));
      expect_nothing_left();
    }
  }
}

}  // namespace
}  // namespace cuvio::test
