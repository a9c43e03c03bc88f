#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "context/ledger.hpp"
#include "decode/hardware_decoder.hpp"

namespace cuvio::detail {

/// A context's idle decoders. Making one takes some 50 ms, during which no other can be made.
/// Safe from any thread, with the context current.
class DecoderPool : public Reclaimable {
 public:
  static DecoderPool& of(const Context& context);

  explicit DecoderPool(Ledger& ledger) : ledger_(ledger) {}

  /// An idle decoder that is set to this size and holds no other video, else a new one.
  std::unique_ptr<HardwareDecoder> take(const StreamKind& kind, const Capacity& needed,
                                        const CUVIDDECODECAPS& caps, const VideoIdentity& video,
                                        const Stream& stream);

  /// The GPU must have finished with it, and it must never have failed.
  void give_back(std::unique_ptr<HardwareDecoder> decoder);

  void reclaim() override;

 private:
  using Decoders = std::list<std::unique_ptr<HardwareDecoder>>;

  std::chrono::milliseconds patience();
  std::unique_ptr<HardwareDecoder> take_idle(const StreamKind& kind, const Capacity& needed,
                                             const VideoIdentity& video, std::chrono::milliseconds wait);
  std::unique_ptr<HardwareDecoder> create(const StreamKind& kind, const Capacity& needed,
                                          const CUVIDDECODECAPS& caps, const VideoIdentity& video);
  Capacity room_for(const StreamKind& kind, const Capacity& needed, const CUVIDDECODECAPS& caps);

  Ledger& ledger_;
  std::mutex creating_;
  std::mutex mutex_;
  std::condition_variable given_back_;
  Decoders idle_;  // The longest idle first.
  std::map<StreamKind, Capacity> largest_;
};

}  // namespace cuvio::detail
