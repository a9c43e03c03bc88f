#pragma once

// The application in the benchmarks: it uses the CUDA runtime, and may create contexts.

#include "cuvio/cuda_handles.hpp"

namespace cuvio::bench {

/// A new context on GPU 0 from cuCtxCreate, current on no thread. It lasts as long as the process.
CUcontext create_context();

/// A fixed amount of arithmetic on every multiprocessor, sized to take 200 µs on an idle GPU.
class Workload {
 public:
  Workload();

  /// Launches the kernel and waits for it, over and over.
  double launches_per_second(double seconds) const;

  /// Queues one launch that is long enough to take about that time.
  void queue(CUstream stream, double seconds) const;

 private:
  CUstream stream_ = nullptr;
  int blocks_ = 0;
  double steps_per_second_ = 1e8;
};

/// cudaStreamSynchronize.
void wait_with_the_runtime(CUstream stream);

}  // namespace cuvio::bench
