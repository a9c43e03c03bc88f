#include "h264/kernels/stages.hpp"
#include "h264/queue.hpp"

namespace cuvio::detail::h264 {
namespace {

template <class Job>
void run_blocks(void (*stage)(const Common&, const Job&, int), const void* argument, int blocks, int jobs) {
  const auto& batch = *static_cast<const Batch<Job>*>(argument);
  for (int job = 0; job < jobs; ++job) {
    for (int block = 0; block < blocks; ++block) stage(batch.common, batch.jobs[job], block);
  }
}

}  // namespace

void run_on_host(StageNumber stage, const void* batch, int blocks, int jobs) {
  switch (stage) {
#define CUVIO_RUN(name, Job, registers) \
  case StageNumber::name:               \
    return run_blocks(name, batch, blocks, jobs);
    CUVIO_H264_STAGES(CUVIO_RUN)
#undef CUVIO_RUN
  }
}

}  // namespace cuvio::detail::h264
