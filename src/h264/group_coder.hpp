#pragma once

#include <span>
#include <vector>

#include "h264/headers.hpp"
#include "h264/queue.hpp"

namespace cuvio::detail::h264 {

/// Where a group's work runs.
struct Queues {
  Queue& analysis;
  Queue& anchors;                ///< The chain of anchors, which limits the speed of one stream.
  std::vector<Buffer>& scratch;  ///< For work on the queue of the analysis, so all groups can share it.
  Queue& own;                    ///< All that no later group waits for.
};

/// One attempt at coding a group. It must not go while its kernels run.
class GroupCoder {
 public:
  GroupCoder(const Configuration& configuration, const Common& common, BufferPool& pool, const Queues& queues,
             Group group);

  /// Takes memory, and launches all kernels. `qps` are in 256ths.
  void launch(References& references, std::span<const int> qps);

  /// Whether its kernels have been launched, and it still holds their memory.
  bool is_running() const { return running_; }

  /// Whether collect() would return without waiting for the kernels.
  bool is_done() const { return !running_ || finished_.done(); }

  /// Waits for the pictures, and gives up their memory.
  void collect();

  /// Each picture's access unit, once they are collected.
  std::vector<ByteVector>& units() { return units_; }

  void inspect() const;

  Group& group() { return group_; }

 private:
  struct Work {
    Slice slice;
    PictureJob job{};
    Motion* spare_motion = nullptr;
    FilterJob filter{};
    EntropyJob entropy{};
    Buffer memory = {};
    Buffer filter_memory = {};
    Buffer entropy_memory = {};
  };

  int layers() const { return layers_within(static_cast<int>(works_.size())); }
  void prepare(const Picture& picture, int qp, Work& work);
  void link_references(const Picture& picture, Work& work) const;
  void prepare_filter(const Picture& picture, Work& work);
  void prepare_entropy(Work& work, std::size_t bins);
  void launch_filters();
  void launch_layer(int layer, Queue& queue);
  void launch_motion(int layer, std::vector<PictureJob>& jobs, std::span<Work* const> works,
                     Queue& queue) const;
  void launch_references(int layer, Queue& queue);
  void launch_entropy(std::span<const EntropyJob> jobs, Queue& queue) const;
  CodedSlice fetch(Work& work, Report report);

  const Configuration& configuration_;
  const Common& common_;
  BufferPool& pool_;
  Queues queues_;
  Group group_;
  std::vector<Work> works_;
  std::vector<InterpolateJob> neighbours_;  // Those that the temporal filter takes.
  Buffer reports_;
  Event finished_;
  bool running_ = false;
  std::vector<ByteVector> units_;
};

}  // namespace cuvio::detail::h264
