#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "cuvio/frame.hpp"
#include "cuvio/frame_index.hpp"

namespace cuvio::detail {

/// Hands out frames in the order in which they were asked for, though they are decoded once each and in the
/// video's order. A frame is held from its arrival until its last turn.
class Selection {
 public:
  /// Throws ErrorCode::out_of_range for a number that the index lacks.
  Selection(const FrameIndex& index, FrameNumbers numbers);

  /// What to decode: ascending, without repeats.
  const FrameNumbers& distinct() const noexcept { return distinct_; }

  bool finished() const noexcept { return turn_ == numbers_.size(); }

  /// The frame whose turn it is, if it has arrived.
  std::optional<Frame> take();

  /// Takes a decoded frame, which is known by its timestamp.
  void add(Frame frame);

  /// Whether the frame whose turn it is can no longer arrive, since a later one has, or all have.
  bool is_lost(bool decoding_ended) const;

  /// Passes over the frame whose turn it is, and returns its number.
  std::int64_t skip() { return numbers_[turn_++]; }

 private:
  std::size_t slot_of(std::int64_t number) const;

  const FrameIndex& index_;
  FrameNumbers numbers_;
  FrameNumbers distinct_;
  std::vector<std::size_t> last_turns_;  // By place in `distinct_`.
  std::map<std::int64_t, Frame> held_;
  std::size_t turn_ = 0;
  std::int64_t latest_ = -1;
};

}  // namespace cuvio::detail
