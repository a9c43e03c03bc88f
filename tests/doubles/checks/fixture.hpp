#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "cuda/cuda_double.hpp"

namespace cuvio::doubles {

/// Whether the monitor holds exactly one violation, which mentions `words`. Clears the monitor.
inline testing::AssertionResult caught(Monitor& monitor, std::string_view words) {
  const Lines violations = monitor.violations();
  monitor.clear();
  if (violations.size() == 1 && violations[0].find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the violations were " << testing::PrintToString(violations);
}

/// A fresh double of libcuda, with the primary context current and one stream.
class OnPrimaryContext : public testing::Test {
 protected:
  OnPrimaryContext() {
    cuda::reset({.devices = 2});
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context_, 0);
    cuCtxPushCurrent(context_);
    stream_ = make_stream();
  }
  ~OnPrimaryContext() override { EXPECT_EQ(cuda::monitor().violations(), Lines{}); }

  static CUstream make_stream() {
    CUstream stream = nullptr;
    EXPECT_EQ(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
    return stream;
  }

  static CUdeviceptr allocate(std::size_t size) {
    CUdeviceptr memory = 0;
    EXPECT_EQ(cuMemAlloc(&memory, size), CUDA_SUCCESS);
    return memory;
  }

  static CUevent record(CUstream stream, unsigned flags = CU_EVENT_BLOCKING_SYNC) {
    CUevent event = nullptr;
    EXPECT_EQ(cuEventCreate(&event, flags), CUDA_SUCCESS);
    EXPECT_EQ(cuEventRecord(event, stream), CUDA_SUCCESS);
    return event;
  }

  static void switch_to_device(int device) {
    CUcontext other = nullptr;
    cuDevicePrimaryCtxRetain(&other, device);
    cuCtxPushCurrent(other);
  }

  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
};

}  // namespace cuvio::doubles
