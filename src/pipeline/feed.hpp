#pragma once

#include <optional>

#include "cuvio/packet.hpp"

namespace cuvio::detail {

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
};

/// The packets that a scheduler is to decode, in segments whose frames follow each other.
class Feed {
 public:
  virtual ~Feed() = default;

  /// Nothing at the end. `cuts_wanted` says whether another decoder could take a new segment.
  virtual std::optional<Piece> next(bool cuts_wanted) = 0;
};

}  // namespace cuvio::detail
