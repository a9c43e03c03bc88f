#include "h264/queue.hpp"

#include <cstring>
#include <vector>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "context/ledger.hpp"
#include "context/module.hpp"
#include "context/spare_handles.hpp"
#include "kernels/warp.hpp"

extern "C" const unsigned char cuvio_h264_fatbin[];

namespace cuvio::detail::h264 {
namespace {

CUdeviceptr on_device(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

/// The kernels and their tables, loaded once for each context.
class Kernels {
 public:
  Kernels() {
#define CUVIO_FIND(stage, Job, registers) by_number_.push_back(module_.kernel("cuvio_h264_" #stage));
    CUVIO_H264_STAGES(CUVIO_FIND)
#undef CUVIO_FIND
    CUdeviceptr address = 0;
    check(cuda().cuMemAlloc(&address, sizeof(Tables)), "allocate the encoder's tables");
    tables_.reset(reinterpret_cast<Tables*>(address));
  }

  const CUfunction* by_number() const { return by_number_.data(); }

  const Tables* tables(const Context& context) {
    const std::lock_guard lock(mutex_);
    if (!filled_) {
      const Stream stream(context);
      check(cuda().cuMemcpyHtoDAsync(on_device(tables_.get()), &host_tables(), sizeof(Tables), stream),
            "upload the encoder's tables");
      stream.synchronize();
      filled_ = true;
    }
    return tables_.get();
  }

 private:
  struct Free {
    void operator()(const Tables* tables) const noexcept {
      if (!in_forked_child()) cuda().cuMemFree(on_device(tables));
    }
  };

  Module module_{cuvio_h264_fatbin};
  std::vector<CUfunction> by_number_;
  std::unique_ptr<Tables, Free> tables_;
  std::mutex mutex_;
  bool filled_ = false;
};

}  // namespace

const Tables* tables_on(const Context& context) {
  return context.is_gpu() ? ContextState::of(context).resource<Kernels>().tables(context) : &host_tables();
}

Queue::Queue(Context context, const Common& common, Priority priority, std::stop_token stop)
    : context_(std::move(context)),
      common_(common),
      stop_(std::move(stop)),
      event_(SpareHandles::event(context_)) {
  if (!context_.is_gpu()) return;
  kernels_ = ContextState::of(context_).resource<Kernels>().by_number();
  check(cuda().cuStreamCreateWithPriority(&stream_, CU_STREAM_NON_BLOCKING,
                                          priority == Priority::urgent ? -1 : 0),
        "create a CUDA stream");
}

Queue::~Queue() {
  if (stream_ == nullptr) return;
  bool finished = false;
  release_in(context_, [&] {
    finish();
    finished = true;
  });
  release_in(context_, [&] {
    cuda().cuStreamDestroy(stream_);
    if (!finished) Ledger::of(context_).keep_no_spares();
  });
}

void Queue::throw_if_stopped() const {
  if (stop_.stop_requested()) fail(ErrorCode::cancelled, "encoding was stopped");
}

void Queue::launch_batch(StageNumber stage, const void* batch, int blocks, int jobs) {
  if (stream_ == nullptr) return run_on_host(stage, batch, blocks, jobs);
  detail::launch(kernels_[static_cast<int>(stage)], {blocks, jobs, kernels::warp_lanes}, batch, stream_);
}

void Queue::clear(void* memory, std::size_t bytes) {
  if (stream_ == nullptr) {
    std::memset(memory, 0, bytes);
  } else {
    check(cuda().cuMemsetD8Async(on_device(memory), 0, bytes, stream_), "clear GPU memory");
  }
}

void Queue::download(void* target, const void* source, std::size_t bytes) {
  if (stream_ == nullptr) {
    std::memcpy(target, source, bytes);
  } else {
    check(cuda().cuMemcpyDtoHAsync(target, on_device(source), bytes, stream_), "fetch the encoder's results");
  }
}

void Queue::follow(Queue& other) {
  if (&other != this) other.mark().wait_on(stream_);
}

const Event& Queue::mark() {
  event_.record(stream_);
  return event_;
}

}  // namespace cuvio::detail::h264
