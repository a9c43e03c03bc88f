#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "cuvio/resources.hpp"

namespace cuvio::detail {

/// Something that holds GPU memory which it can do without.
class Reclaimable {
 public:
  virtual ~Reclaimable() = default;

  /// Called from any thread, with the context current and no lock of the ledger held.
  virtual void reclaim() = 0;
};

/// A context's GPU memory: who holds how much, the budget, and freed blocks that wait for their next user.
/// Keeping those spares a clip its allocations, and the frees that would wait for the whole GPU.
/// Members that reach the driver need the context to be current.
class Ledger {
 public:
  static Ledger& of(const Context& context);

  Ledger() = default;
  ~Ledger();
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  struct Block {
    std::uint8_t* data = nullptr;
    std::size_t bytes = 0;
  };

  /// At least `bytes`.
  Block allocate(std::size_t bytes);
  /// The GPU must have finished with the block.
  void release(Block block) noexcept;
  /// Raises the limit on spares.
  void keep_spares_up_to(std::size_t bytes);
  /// For after a failed wait: the GPU may still use a released block, and only freeing it waits for that.
  void keep_no_spares() noexcept { keeps_spares_ = false; }

  /// Books a decoder and calls `create`; if memory is short, again after freeing what is idle.
  void add_decoder(std::size_t bytes, const std::function<void()>& create);
  void remove_decoder(std::size_t bytes) noexcept;

  void watch(std::weak_ptr<Reclaimable> holder);
  void trim();

  ResourceUse use() const;
  ResourceLimits limits() const;
  void set_limits(const ResourceLimits& limits);

  /// How much more the context's readers may keep waiting, of the half of the budget that is theirs.
  std::size_t room_to_wait() const noexcept;

  /// Whether one more decoder, which the work could do without, leaves three quarters of the budget to
  /// frames.
  bool has_room_for_extra_decoder() const;

  void add_waiting(std::ptrdiff_t bytes) noexcept { waiting_bytes_ += bytes; }

 private:
  /// Adds `bytes` to `account` and calls `create`, undoing the first if the second throws.
  void book(std::size_t ResourceUse::*account, std::size_t bytes, const std::function<void()>& create);
  void book_once(std::size_t ResourceUse::*account, std::size_t bytes, const std::function<void()>& create);
  void free_spares() noexcept;

  mutable std::mutex mutex_;
  ResourceUse use_;
  ResourceLimits limits_;
  std::multimap<std::size_t, std::uint8_t*> spares_;
  std::size_t max_spare_bytes_ = std::size_t{512} << 20;
  std::vector<std::weak_ptr<Reclaimable>> holders_;
  std::atomic<std::size_t> budget_{0};
  std::atomic<bool> keeps_spares_ = true;
  std::atomic<std::size_t> waiting_bytes_{0};
};

}  // namespace cuvio::detail
