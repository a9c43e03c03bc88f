#pragma once

#include <cstddef>
#include <optional>

#include "cuvio/packet.hpp"

namespace cuvio::detail {

/// A picture for which a frame should come out.
struct DuePicture {
  std::int64_t pts = no_timestamp;
  std::int64_t order = 0;
  bool certain = true;  ///< If no frame comes, that is damage.
  bool disposable = false;
  bool follows_loss = false;
  int holes = 0;  ///< Of the container, since the picture before.
};

/// A packet on its way to the scheduler.
struct Piece {
  enum class Kind {
    starts_segment,  ///< A fresh decoder can take it, and all up to the next such piece.
    continues_segment,
    other_track,
  };

  Packet packet;
  Kind kind = Kind::continues_segment;
  bool gives_frame = false;
  std::optional<DuePicture> due = {};  ///< Unset where the consumer knows by itself which frames are lost.
};

/// What cuts a scheduler can use.
struct CutAdvice {
  bool wanted = true;  ///< Another decoder could take a new segment.

  /// Segments may be this long before the budget keeps a decoder idle.
  std::size_t roomy_frames = 0;
};

/// The packets that a scheduler is to decode, in segments whose frames follow each other.
class Feed {
 public:
  virtual ~Feed() = default;

  /// Nothing at the end.
  virtual std::optional<Piece> next(CutAdvice advice) = 0;
};

}  // namespace cuvio::detail
