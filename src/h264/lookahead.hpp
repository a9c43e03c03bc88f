#pragma once

#include <deque>
#include <optional>

#include "h264/planner.hpp"

namespace cuvio::detail::h264 {

/// Holds planned groups back until it is known how much the pictures after them inherit from each block.
class Lookahead {
 public:
  Lookahead(const Configuration& configuration, const Common& common, BufferPool& pool, Queue& queue);

  /// `seconds` is the time since the frame before.
  void add(const Frame& frame, double seconds, const Rates& rates);

  /// The next group, if it is ready. Work on it must follow the queue's. At the video's `end` all are ready.
  std::optional<Group> release(bool end);

 private:
  const SharedSource& frame(std::int64_t number) const { return frames_[number - frames_.front()->number]; }
  PropagateJob bequest(const Picture& picture);
  void weigh_inner_pictures(const Group& group);
  void weigh_anchors(bool end);
  void find_neighbours(Picture& picture);
  void list_demands(Group& group, bool end);

  const Configuration& configuration_;
  const Common& common_;
  Queue& queue_;
  Analysis analysis_;
  Planner planner_;
  std::deque<SharedSource> frames_;  // Those that are planned or referred to, in order.
  std::deque<Group> planned_;
  std::deque<double> intervals_;  // Between the decoding times of the pictures that are not released yet.
  std::int64_t received_ = 0;
  std::int64_t released_ = 0;
  bool anchors_weighed_ = false;
};

}  // namespace cuvio::detail::h264
