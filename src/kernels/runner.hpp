#pragma once

#include <span>

#include "cuvio/frame_pool.hpp"
#include "kernels/jobs.hpp"

namespace cuvio::detail::kernels {

/// Runs jobs on a context: in one launch on a GPU, or with the same code on the CPU's cores.
/// Safe from several threads at once.
class Runner {
 public:
  explicit Runner(const Context& context) : tables_(context) {}

  /// `Job` is one of those in jobs.hpp. On a GPU the context must be current.
  template <class Job>
  void run(std::span<const Job> jobs, CUstream stream) const;

 private:
  FramePool tables_;  // Long lists of jobs travel in frames, for the order that those keep between streams.
};

/// Whether the context is a GPU that runs a MatrixJob.
bool has_matrix_kernel(const Context& context);

/// Defined for the same types, in a file of its own that is always optimised.
template <class Job>
void run_on_host(const Job& job);

}  // namespace cuvio::detail::kernels
