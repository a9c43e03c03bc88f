#pragma once

#include <deque>
#include <exception>
#include <optional>
#include <string>

#include "cuvio/deinterlacer.hpp"
#include "cuvio/frame_index.hpp"
#include "cuvio/stream.hpp"
#include "read/frame_supply.hpp"

namespace cuvio::detail {

/// The reader's deinterlacing, which comes after frames are put in order, and so before a late transform.
class Deinterlacing {
 public:
  /// `name` is the input's.
  Deinterlacing(const Context& context, const DeinterlaceOptions& options, std::string name);

  /// The next picture, from a source that gives the video's frames in order, unless select() says otherwise.
  /// A neighbour that is lost comes as a frame with no pixels.
  std::optional<Frame> read(const FrameSupply& source);

  /// The frames that were read through and have not been passed on.
  int frames_held() const noexcept { return window_.size() > 1 && window_.back() ? 1 : 0; }

  /// Starts anew on these frames. Returns what the source has to give from now on: each between its
  /// neighbours, so that it comes out as it does in reading through.
  FrameNumbers select(const FrameNumbers& numbers, const FrameIndex& index);

  /// Starts anew, to read through from that frame. Returns the frame that the source has to go on from.
  std::int64_t seek(std::int64_t number);

  /// Whether the frame that the source is asked for is only a neighbour, and will not be passed on.
  bool asks_for_neighbor() const noexcept { return selected_ ? window_.size() != 1 : window_.empty(); }

 private:
  void restart(bool selected);
  bool fill_window(const FrameSupply& source);
  void note_tags(const Frame& frame);

  DeinterlaceOptions options_;
  std::string name_;
  Deinterlacer deinterlacer_;
  Stream stream_;
  bool selected_ = false;
  std::deque<Frame> window_{Frame{}};  // A frame's predecessor, the frame and its successor.
  std::deque<Frame> ready_;
  std::exception_ptr failure_;  // Of the source. It is thrown after the frame before it.
  bool has_noted_tags_ = false;
};

}  // namespace cuvio::detail
