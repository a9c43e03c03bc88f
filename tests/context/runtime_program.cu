// Shares the primary context with the CUDA runtime. Exit status 0 means that every check held.

#include <cstdio>
#include <cstdlib>

#include "cuvio/context.hpp"
#include "cuvio/error.hpp"
#include "cuvio/frame.hpp"

#define EXPECT(condition)                                                 \
  if (!(condition)) {                                                     \
    std::fprintf(stderr, "line %d: expected %s\n", __LINE__, #condition); \
    std::exit(1);                                                         \
  }

namespace {

using namespace cuvio;

constexpr int side = 64;

/// Fills the runtime's memory on its default stream, and reads it back through a frame.
int read_back(const Context& context, void* memory, int value) {
  cudaMemsetAsync(memory, value, side * side, cudaStreamLegacy);
  const Frame frame = Frame::wrap(context, {.format = formats::gray,
                                            .width = side,
                                            .height = side,
                                            .planes = {memory},
                                            .stream = cudaStreamLegacy});
  return frame.to_host().access().plane(0).data[side - 1];
}

void expect_every_kind_of_memory_to_be_shared(const Context& context) {
  void* memory = nullptr;
  EXPECT(cudaMalloc(&memory, side * side) == cudaSuccess && read_back(context, memory, 1) == 1);
  EXPECT(cudaMallocAsync(&memory, side * side, nullptr) == cudaSuccess && read_back(context, memory, 2) == 2);
  EXPECT(cudaMallocManaged(&memory, side * side) == cudaSuccess && read_back(context, memory, 3) == 3);
}

bool is_lost(const Frame& frame) try {
  frame.to_host();
  return false;
} catch (const Error& error) {
  return error.code() == ErrorCode::context_lost;
}

}  // namespace

int main() {
  EXPECT(cudaSetDeviceFlags(cudaDeviceScheduleYield) == cudaSuccess && cudaFree(nullptr) == cudaSuccess);
  const Context context = Context::current();
  EXPECT(context == Context::primary() && context.scheduling() == Scheduling::yield);
  expect_every_kind_of_memory_to_be_shared(context);

  context.set_scheduling(Scheduling::block);
  unsigned flags = 0;
  EXPECT(cudaGetDeviceFlags(&flags) == cudaSuccess);
  EXPECT((flags & cudaDeviceScheduleMask) == cudaDeviceScheduleBlockingSync);

  const Frame frame(context, formats::nv12, side, side);
  EXPECT(!is_lost(frame));
  EXPECT(cudaDeviceReset() == cudaSuccess);
  EXPECT(is_lost(frame));
  EXPECT(cudaFree(nullptr) == cudaSuccess);  // Starts the context again, under the same handle.
  EXPECT(is_lost(frame));
  expect_every_kind_of_memory_to_be_shared(Context::primary());
}
