#pragma once

#include <deque>
#include <vector>

#include "h264/analysis.hpp"

namespace cuvio::detail::h264 {

/// Chooses the key frames and the length of each group.
class Planner {
 public:
  Planner(const Configuration& configuration, Analysis& analysis)
      : configuration_(configuration), analysis_(analysis) {}

  void add(SharedSource source) { unplanned_.push_back(std::move(source)); }

  /// The next groups; none if more frames are needed. At the video's `end`, any number is enough.
  std::vector<Group> plan(bool end);

  /// How many frames can follow the last planned one before `gop` asks for a key frame.
  std::int64_t frames_to_key() const { return configuration_.gop - 1 - (anchor_->number - key_number_); }

 private:
  bool ends_window(int index) const;
  void measure_window();
  void ask_within(int first, int last);
  void try_weights_within(int first, int last);
  int first_cut();
  double inner_cost(int first, int last) const;
  double choose_groups(int first, int last, std::vector<Group>& groups) const;
  void add_b_pictures(int first, int last, int layer, Group& group) const;

  const Configuration& configuration_;
  Analysis& analysis_;
  std::deque<SharedSource> unplanned_;
  SharedSource anchor_;
  std::vector<SharedSource> window_;  // That anchor, and the frames that are being planned.
  std::int64_t key_number_ = 0;
};

}  // namespace cuvio::detail::h264
