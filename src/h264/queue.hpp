#pragma once

#include <algorithm>
#include <span>
#include <stop_token>
#include <type_traits>

#include "cuvio/stream.hpp"
#include "driver/cuda.hpp"
#include "h264/jobs.hpp"

namespace cuvio::detail::h264 {

enum class StageNumber {
#define CUVIO_NUMBER(stage, Job, registers) stage,
  CUVIO_H264_STAGES(CUVIO_NUMBER)
#undef CUVIO_NUMBER
};

template <class Job>
struct Stage {
  StageNumber number;
};

namespace stages {
#define CUVIO_NAME(stage, Job, registers) inline constexpr Stage<Job> stage{StageNumber::stage};
CUVIO_H264_STAGES(CUVIO_NAME)
#undef CUVIO_NAME
}  // namespace stages

/// Runs a kernel's source on the calling thread. `batch` is the Batch of its kind of job.
void run_on_host(StageNumber stage, const void* batch, int blocks, int jobs);

/// The tables, where the context's kernels can read them. Loads the kernels, or throws why it cannot.
const Tables* tables_on(const Context& context);

enum class Priority { normal, urgent };

/// Work that is done in order: on a CUDA stream, or at once on the CPU context. The context must be current.
class Queue {
 public:
  /// A stop makes launches throw ErrorCode::cancelled.
  Queue(Context context, const Common& common, Priority priority, std::stop_token stop);
  /// Waits for the work, so that its memory may go.
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  const Context& context() const { return context_; }
  CUstream stream() const { return stream_; }

  /// Runs `blocks` warps for each job.
  template <class Job>
  void launch(Stage<Job> stage, int blocks, std::type_identity_t<std::span<const Job>> jobs) {
    // Pictures that are finished may need their bits counted again, and are not given up.
    if (!std::is_same_v<Job, EntropyJob>) throw_if_stopped();
    Batch<Job> batch;
    batch.common = common_;
    while (!jobs.empty()) {
      const std::size_t count = std::min<std::size_t>(jobs.size(), batch.capacity);
      std::ranges::copy(jobs.first(count), batch.jobs);
      launch_batch(stage.number, &batch, blocks, static_cast<int>(count));
      jobs = jobs.subspan(count);
    }
  }

  void clear(void* memory, std::size_t bytes);

  /// To pageable memory, so it returns when the bytes are there. Work that is still queued makes it spin.
  void download(void* target, const void* source, std::size_t bytes);

  /// Makes later work wait for what `other` has been given so far.
  void follow(Queue& other);

  /// Notes how much work there is now, and returns the event that stands for it.
  const Event& mark();

  /// Sleeps until all is done.
  void finish() { mark().synchronize(); }

 private:
  void throw_if_stopped() const;
  void launch_batch(StageNumber stage, const void* batch, int blocks, int jobs);

  Context context_;
  const Common& common_;
  std::stop_token stop_;
  Event event_;
  const CUfunction* kernels_ = nullptr;
  CUstream stream_ = nullptr;
};

}  // namespace cuvio::detail::h264
