#pragma once

#include <vector>

#include "cuvio/frame.hpp"
#include "h264/group.hpp"
#include "h264/queue.hpp"

namespace cuvio::detail::h264 {

/// Measures source frames. Requests are gathered, so that each kernel runs once for many frames.
class Analysis {
 public:
  Analysis(const Common& common, BufferPool& pool, Queue& queue)
      : common_(common), pool_(pool), queue_(queue) {}

  /// Copies an NV12 frame, which is not read again.
  SharedSource take_in(const Frame& frame);

  /// Asks for the motion from one frame to another.
  const Match& match(const SharedSource& source, const SharedSource& other);

  /// Asks for a forecast. `after` is null for a P picture.
  void forecast(const SharedSource& source, const SharedSource& before, const SharedSource& after);

  /// Asks for a P picture's forecast with weights, which replaces the plain one if it is clearly better.
  void try_weights(const SharedSource& source, const SharedSource& before);

  /// Launches the matches that were asked for.
  void launch_matches();

  /// Does all that was asked for, and waits for the sums and the costs.
  void complete();

  /// Keeps a frame until the work that the queue has now is known to be done.
  void hold(SharedSource source) { held_.push_back(std::move(source)); }

 private:
  struct Request {
    Source* source;
    Reach reach;
    Forecast forecast;
    EstimateJob job;
  };

  void request(const SharedSource& source, const SharedSource& before, const SharedSource& after,
               bool weighted);

  const Common& common_;
  BufferPool& pool_;
  Queue& queue_;
  std::vector<Source*> unreduced_;
  std::vector<Source*> unsurveyed_;
  std::vector<MatchJob> matches_[reductions];
  std::vector<Request> requests_;
  std::vector<SharedSource> held_;
  Buffer results_;
};

}  // namespace cuvio::detail::h264
