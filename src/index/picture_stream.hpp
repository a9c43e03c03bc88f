#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "bitstream/packed_frames.hpp"
#include "bitstream/picture_scanner.hpp"
#include "index/display_times.hpp"

namespace cuvio::detail {

struct CodedPicture {
  Packet packet;
  Picture picture;
  std::size_t number = 0;  ///< Among the track's packets that are not empty.

  /// For an open entry: how many of the packets after it reach to its last leading picture.
  int overlap = 0;

  /// It would have given a frame, but for damage.
  bool lost = false;

  bool gives_frame() const { return picture.shown && !packet.discard; }
};

/// Turns a track's packets into pictures that are known well enough to cut between them. What cannot be
/// decoded at the start of the stream is left out, so that every decoder gives the same frames.
class PictureStream {
 public:
  explicit PictureStream(const Track& track);

  /// Without `for_cutting`, an open entry is passed on as an inexact one, and nothing is held back.
  void push(const Packet& packet, bool for_cutting);
  void finish();

  std::optional<CodedPicture> pop();

 private:
  void trace_damage(CodedPicture& coded, const Packet& original);
  void watch_for_leading_pictures(const Picture& picture);
  void settle_entry();
  void release(CodedPicture coded);

  FrameUnpacker unpacker_;
  std::unique_ptr<PictureScanner> scanner_;
  std::size_t packets_ = 0;
  int entries_ = 0;      // Counted up to 2.
  int unrecovered_ = 0;  // Reference frames until a stream that began within a refresh is whole.
  bool references_damaged_ = false;
  bool earlier_references_damaged_ = false;  // Those from before the latest entry.

  DisplayTimes times_;
  std::deque<CodedPicture> ready_;
  std::deque<CodedPicture> held_;  // An open entry and what follows, until its leading pictures are known.
  int trailing_ = 0;
};

}  // namespace cuvio::detail
