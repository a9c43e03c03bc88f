#include "context/ledger.hpp"

#include <algorithm>
#include <limits>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "context/spare_handles.hpp"
#include "driver/cuda.hpp"

namespace cuvio {
namespace detail {
namespace {

void free_block(std::uint8_t* data) { cuda().cuMemFree(reinterpret_cast<CUdeviceptr>(data)); }

}  // namespace

Ledger& Ledger::of(const Context& context) { return ContextState::of(context).resource<Ledger>(); }

Ledger::~Ledger() { free_spares(); }

Ledger::Block Ledger::allocate(std::size_t bytes) {
  {
    const std::lock_guard lock(mutex_);
    const auto spare = spares_.lower_bound(bytes);
    if (spare != spares_.end() && spare->first <= bytes + bytes / 2) {
      const Block block{spare->second, spare->first};
      spares_.erase(spare);
      use_.spare_bytes -= block.bytes;
      use_.frame_bytes += block.bytes;
      return block;
    }
  }
  CUdeviceptr address = 0;
  book(&ResourceUse::frame_bytes, bytes, [&] {
    check(cuda().cuMemAlloc(&address, bytes), fmt::format("allocate {} MiB of GPU memory", mebibytes(bytes)));
  });
  return {reinterpret_cast<std::uint8_t*>(address), bytes};
}

void Ledger::release(Block block) noexcept {
  // The largest spares make room, so that sizes which are no longer asked for do not stay for ever.
  std::vector<std::uint8_t*> evicted;
  {
    const std::lock_guard lock(mutex_);
    use_.frame_bytes -= block.bytes;
    use_.spare_bytes += block.bytes;
    spares_.emplace(block.bytes, block.data);
    while (use_.spare_bytes > (keeps_spares_ ? max_spare_bytes_ : 0)) {
      const auto largest = spares_.extract(std::prev(spares_.end()));
      use_.spare_bytes -= largest.key();
      evicted.push_back(largest.mapped());
    }
  }
  for (std::uint8_t* data : evicted) free_block(data);
}

void Ledger::keep_spares_up_to(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  max_spare_bytes_ = std::max(max_spare_bytes_, bytes);
}

void Ledger::add_decoder(std::size_t bytes, const std::function<void()>& create) {
  book(&ResourceUse::decoder_bytes, bytes, create);
  const std::lock_guard lock(mutex_);
  ++use_.decoders;
  ++use_.decoders_created;
}

void Ledger::remove_decoder(std::size_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  use_.decoder_bytes -= bytes;
  --use_.decoders;
}

void Ledger::book(std::size_t ResourceUse::*account, std::size_t bytes, const std::function<void()>& create) {
  try {
    book_once(account, bytes, create);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    trim();
    book_once(account, bytes, create);
  }
}

void Ledger::book_once(std::size_t ResourceUse::*account, std::size_t bytes,
                       const std::function<void()>& create) {
  {
    const std::lock_guard lock(mutex_);
    if (limits_.memory_bytes > 0 && use_.total_bytes() + bytes > limits_.memory_bytes) {
      fail(ErrorCode::out_of_memory,
           "{} MiB more would exceed the GPU memory budget of {} MiB, of which frames hold {} and decoders "
           "{}; "
           "release frames, close readers or raise the budget",
           mebibytes(bytes), mebibytes(limits_.memory_bytes), mebibytes(use_.frame_bytes),
           mebibytes(use_.decoder_bytes));
    }
    use_.*account += bytes;
  }
  try {
    create();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    use_.*account -= bytes;
    throw;
  }
}

void Ledger::watch(std::weak_ptr<Reclaimable> holder) {
  const std::lock_guard lock(mutex_);
  std::erase_if(holders_, [](const auto& known) { return known.expired(); });
  holders_.push_back(std::move(holder));
}

void Ledger::trim() {
  std::unique_lock lock(mutex_);
  const auto holders = holders_;
  lock.unlock();
  for (const auto& holder : holders) {
    if (const auto alive = holder.lock()) alive->reclaim();
  }
  free_spares();
}

void Ledger::free_spares() noexcept {
  std::multimap<std::size_t, std::uint8_t*> spares;
  {
    const std::lock_guard lock(mutex_);
    spares.swap(spares_);
    use_.spare_bytes = 0;
  }
  for (const auto& [bytes, data] : spares) free_block(data);
}

ResourceUse Ledger::use() const {
  const std::lock_guard lock(mutex_);
  ResourceUse use = use_;
  use.waiting_bytes = waiting_bytes_;
  return use;
}

ResourceLimits Ledger::limits() const {
  const std::lock_guard lock(mutex_);
  return limits_;
}

void Ledger::set_limits(const ResourceLimits& limits) {
  if (limits.idle_decoders < 0) fail(ErrorCode::invalid_argument, "idle_decoders cannot be negative");
  if (limits.busy_decoders < 0) fail(ErrorCode::invalid_argument, "busy_decoders cannot be negative");
  std::unique_lock lock(mutex_);
  const bool over = limits.idle_decoders < limits_.idle_decoders ||
                    (limits.memory_bytes > 0 && use_.total_bytes() > limits.memory_bytes);
  limits_ = limits;
  budget_ = limits.memory_bytes;
  lock.unlock();
  if (over) trim();
}

bool Ledger::has_room_for_extra_decoder() const {
  const std::lock_guard lock(mutex_);
  if (limits_.memory_bytes == 0 || use_.decoders == 0) return true;
  return use_.decoder_bytes + use_.decoder_bytes / use_.decoders <= limits_.memory_bytes / 4;
}

std::size_t Ledger::room_to_wait() const noexcept {
  const std::size_t share = budget_ / 2;
  if (share == 0) return std::numeric_limits<std::size_t>::max();
  return share - std::min<std::size_t>(share, waiting_bytes_);
}

}  // namespace detail

ResourceUse resource_use(const Context& context) { return detail::Ledger::of(context).use(); }
ResourceLimits resource_limits(const Context& context) { return detail::Ledger::of(context).limits(); }

void set_resource_limits(const Context& context, const ResourceLimits& limits) {
  const ContextGuard guard(context);
  detail::Ledger::of(context).set_limits(limits);
}

void trim(const Context& context) {
  const ContextGuard guard(context);
  detail::Ledger::of(context).trim();
  detail::SpareHandles::of(context).clear();
}

}  // namespace cuvio
