#include "cuvio/clip_loader.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "base/log.hpp"
#include "base/process.hpp"
#include "cuvio/decoder.hpp"
#include "cuvio/resources.hpp"
#include "read/clip_sampling.hpp"
#include "read/clip_workers.hpp"

namespace cuvio {
namespace {

using detail::fail;
using detail::PendingBatch;

/// Those that this process may run on.
int usable_processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

/// Short clips keep the engines busy only if some are being opened while others are decoded.
int threads_for(const ClipLoaderOptions& options) {
  if (options.threads > 0) return options.threads;
  const bool is_software = options.reader.backend == Backend::software;
  const Context& context = options.reader.context.value();
  const int engines = is_software ? 0 : decoder_engines(context);
  if (engines == 0) return usable_processors();
  // A decoder that the context does not keep would have to be made again.
  return std::clamp(resource_limits(context).idle_decoders, 2 * engines, 4 * engines);
}

}  // namespace

class ClipLoader::Impl {
 public:
  Impl(std::vector<ClipSource> sources, const ClipLoaderOptions& options)
      : reading_(std::move(sources), options),
        context_(options_.reader.context.value()),
        threads_(threads_for(options_)),
        workers_(reading_, threads_) {}

  ~Impl() { drop_pending(); }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  const Context& context() const noexcept { return context_; }
  LoaderPosition position() const noexcept { return position_; }
  void interrupt() noexcept { workers_.interrupt(); }

  std::int64_t batches_per_epoch() const noexcept {
    const std::size_t clips = detail::clips_per_epoch(reading_.source_count(), options_);
    return static_cast<std::int64_t>((clips + options_.batch_size - 1) / options_.batch_size);
  }

  bool wait(double seconds) {
    constexpr double longest_wait = 1e8;
    workers_.require_not_interrupted();
    prefetch();
    const std::chrono::duration<double> time(seconds > 0 ? std::min(seconds, longest_wait) : 0);
    return pending_.empty() || workers_.wait(*pending_.front(), time);
  }

  std::optional<ClipBatch> read() {
    while (!wait(INFINITY)) continue;
    if (pending_.empty()) {
      seek({position_.epoch + 1, 0});
      return std::nullopt;
    }
    // The workers get the next batch now, as the caller may be long in coming back.
    prefetch(1);
    const std::shared_ptr<PendingBatch> done = std::move(pending_.front());
    pending_.pop_front();
    ++position_.batch;
    return collect(*done);
  }

  void seek(LoaderPosition position) {
    if (position.epoch < 0 || position.epoch == INT64_MAX || position.batch < 0 ||
        position.batch > batches_per_epoch()) {
      fail(ErrorCode::out_of_range,
           "there is no batch {} of epoch {}: an epoch has {} batches, numbered from 0", position.batch,
           position.epoch, batches_per_epoch());
    }
    if (position == position_) return;
    drop_pending();
    if (std::exchange(position_, position).epoch != position.epoch) order_.clear();
  }

  detail::HomeProcess home;

 private:
  std::size_t batches_ahead() const {
    const int size = options_.batch_size;
    const std::size_t wanted =
        options_.prefetch > 0 ? options_.prefetch : std::max(2, (2 * threads_ + size - 1) / size);
    const std::size_t budget = resource_limits(context_).memory_bytes;
    return budget == 0 ? wanted
                       : std::clamp<std::size_t>(budget / 4 / reading_.clip_bytes() / size, 1, wanted);
  }

  /// The first `leaving` of the pending batches do not count.
  void prefetch(std::size_t leaving = 0) {
    const std::size_t most = batches_ahead() + leaving;
    while (pending_.size() < most && position_.batch + std::ssize(pending_) < batches_per_epoch()) {
      try {
        begin_batch(position_.batch + std::ssize(pending_));
      } catch (const Error& error) {
        if (pending_.empty() || error.code() != ErrorCode::out_of_memory) throw;
        return;  // There may be room once the caller has dropped a batch.
      }
    }
  }

  void begin_batch(std::size_t number) {
    if (order_.empty()) order_ = detail::epoch_order(reading_.source_count(), options_, position_.epoch);
    const std::size_t first = number * options_.batch_size;
    const std::size_t clips = std::min<std::size_t>(options_.batch_size, order_.size() - first);
    const TransformOptions& transform = options_.reader.transform;
    const auto batch = std::make_shared<PendingBatch>(
        PendingBatch{.buffer = {context_,
                                {transform.format.value(), transform.width, transform.height},
                                clips * options_.frames_per_clip,
                                options_.reader.allocator},
                     .epoch = position_.epoch});
    for (std::size_t slot = 0; slot < clips; ++slot) batch->slots.push_back({order_[first + slot]});
    workers_.add(batch);
    pending_.push_back(batch);
  }

  ClipBatch collect(PendingBatch& done) const {
    ClipBatch batch;
    for (std::size_t slot = 0; slot < done.slots.size(); ++slot) {
      if (done.slots[slot].failure) std::rethrow_exception(done.slots[slot].failure);
      detail::ClipOutcome& outcome = done.slots[slot].outcome;
      batch.failures.insert(batch.failures.end(), outcome.failures.begin(), outcome.failures.end());
      if (!outcome.clip) continue;
      // A clip that was skipped has left a gap.
      const std::size_t frames = options_.frames_per_clip;
      if (batch.clips.size() != slot)
        done.buffer.move_pictures(slot * frames, batch.clips.size() * frames, frames);
      batch.clips.push_back(std::move(*outcome.clip));
      done.buffer.properties.insert(done.buffer.properties.end(), outcome.properties.begin(),
                                    outcome.properties.end());
    }
    for (const FailedClip& failed : batch.failures)
      detail::log(LogLevel::warning, "{}; its clip is left out", failed.error.what());
    if (!batch.clips.empty()) batch.frames = detail::BatchBuffer::make_batch(std::move(done.buffer));
    return batch;
  }

  void drop_pending() noexcept {
    for (const auto& batch : pending_) batch->stop.request_stop();
    pending_.clear();
  }

  const detail::ClipReading reading_;
  const ClipLoaderOptions& options_ = reading_.options();
  const Context context_;
  const int threads_;
  LoaderPosition position_;
  std::vector<std::size_t> order_;                     // Of the position's epoch; empty until it is needed.
  std::deque<std::shared_ptr<PendingBatch>> pending_;  // From the position's batch on.
  detail::ClipWorkers workers_;
};

ClipLoader::ClipLoader(std::vector<ClipSource> sources, const ClipLoaderOptions& options)
    : impl_(std::make_unique<Impl>(std::move(sources), options)) {}

ClipLoader::~ClipLoader() { detail::abandon_if_forked(impl_); }
ClipLoader::ClipLoader(ClipLoader&& other) noexcept = default;

ClipLoader& ClipLoader::operator=(ClipLoader&& other) noexcept {
  std::swap(impl_, other.impl_);
  return *this;
}

const Context& ClipLoader::context() const noexcept { return impl_->context(); }
std::int64_t ClipLoader::batches_per_epoch() const noexcept { return impl_->batches_per_epoch(); }
LoaderPosition ClipLoader::position() const noexcept { return impl_->position(); }

std::optional<ClipBatch> ClipLoader::read() {
  impl_->home.require("a ClipLoader");
  return impl_->read();
}

bool ClipLoader::wait(double seconds) {
  impl_->home.require("a ClipLoader");
  return impl_->wait(seconds);
}

void ClipLoader::seek(LoaderPosition position) {
  impl_->home.require("a ClipLoader");
  impl_->seek(position);
}

void ClipLoader::interrupt() noexcept {
  if (!impl_->home.left()) impl_->interrupt();
}

}  // namespace cuvio
