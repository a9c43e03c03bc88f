#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "measure.hpp"
#include "shared_context_application.hpp"

namespace cuvio::bench {
namespace {

constexpr double kernel_seconds = 200e-6;

__device__ float result;

__global__ void compute(long long steps) {
  float value = threadIdx.x;
  for (long long step = 0; step < steps; ++step) value = value * 0.999f + 1;
  if (value < 0) result = value;
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr || reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...) != 0) {
    throw std::runtime_error(std::string(name) + " failed");
  }
}

}  // namespace

CUcontext create_context() {
  CUcontext context = nullptr;
  call_driver("cuInit", 0U);
  call_driver("cuCtxCreate_v2", &context, 0U, 0);
  call_driver("cuCtxPopCurrent_v2", &context);
  return context;
}

Workload::Workload() {
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  check(cudaDeviceGetAttribute(&blocks_, cudaDevAttrMultiProcessorCount, 0));
  for (const double seconds : {0.001, 0.05, 0.05}) {
    const Stopwatch watch;
    queue(stream_, seconds);
    wait_with_the_runtime(stream_);
    steps_per_second_ *= seconds / watch.seconds();
  }
}

double Workload::launches_per_second(double seconds) const {
  const Stopwatch watch;
  int launches = 0;
  for (; watch.seconds() < seconds; ++launches) {
    queue(stream_, kernel_seconds);
    wait_with_the_runtime(stream_);
  }
  return launches / watch.seconds();
}

void Workload::queue(CUstream stream, double seconds) const {
  compute<<<blocks_, 256, 0, stream>>>(static_cast<long long>(steps_per_second_ * seconds));
  check(cudaGetLastError());
}

void wait_with_the_runtime(CUstream stream) { check(cudaStreamSynchronize(stream)); }

}  // namespace cuvio::bench
