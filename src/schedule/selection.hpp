#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "cuvio/frame.hpp"
#include "index/frame_set.hpp"

namespace cuvio::detail {

/// Hands out frames in the order in which they were asked for, though they are decoded once each and in the
/// video's order. A frame is held from its arrival until its last turn.
class Selection {
 public:
  /// So many of the last wanted frames may arrive in any order.
  static constexpr std::size_t unordered_frames = 24;

  /// A decoder that was given only some pictures may put so many out in another order.
  static constexpr std::size_t max_reordered = 16;

  /// Throws ErrorCode::out_of_range for a number that the index lacks.
  static Selection of(const FrameIndex& index, const FrameNumbers& numbers);

  /// All frames from `first` on, which is at most the frame count.
  static Selection from(const FrameIndex& index, std::int64_t first);

  /// What to decode.
  const FrameSet& wanted() const noexcept { return wanted_; }

  /// Whether it was made by from(), and so stands for reading through.
  bool reads_on() const noexcept { return wanted_.is_run(); }

  bool finished() const noexcept { return turn_ == (reads_on() ? wanted_.size() : turns_.size()); }

  /// The frame whose turn it is, if it has arrived.
  std::optional<Frame> take();

  /// Takes a decoded frame, which is known by its timestamp.
  void add(Frame frame);

  /// Whether the frame whose turn it is can no longer arrive, since a later one has, or all have.
  bool is_lost(bool decoding_ended) const;

  /// The number of the frame whose turn it is.
  std::int64_t due() const { return wanted_[turn().slot]; }
  void skip() noexcept { ++turn_; }

 private:
  struct Turn {
    std::size_t slot = 0;  // In `wanted_`.
    bool is_last = true;   // Of its frame.
  };

  Selection(const FrameIndex& index, FrameSet wanted) : index_(&index), wanted_(std::move(wanted)) {}

  Turn turn() const { return reads_on() ? Turn{turn_} : turns_[turn_]; }

  const FrameIndex* index_;
  FrameSet wanted_;
  std::vector<Turn> turns_;            // Empty in reading on, where each frame has one, in their order.
  std::map<std::size_t, Frame> held_;  // By slot.
  std::size_t turn_ = 0;
  std::size_t latest_slot_ = 0;
};

}  // namespace cuvio::detail
