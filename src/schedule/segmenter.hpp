#pragma once

#include <deque>
#include <vector>

#include "bitstream/stream_headers.hpp"
#include "demux/packet_source.hpp"
#include "index/picture_stream.hpp"
#include "schedule/feed.hpp"

namespace cuvio::detail {

/// Reads a track from start to end, and cuts it wherever that provably changes no frame. It never seeks.
///
/// At an open entry both segments get the entry and its leading pictures: the old one shows the leading
/// pictures, which refer to it, and the new one shows the entry.
class Segmenter : public Feed {
 public:
  Segmenter(PacketSource packets, const Track& track);

  std::optional<Piece> next(CutAdvice advice) override;

 private:
  void take(const CodedPicture& coded, CutAdvice advice);
  bool is_worth_cutting(const CodedPicture& entry, CutAdvice advice) const;
  void cut_before(const CodedPicture& entry);
  void emit(const CodedPicture& coded, bool shown_here);

  PacketSource packets_;
  int track_;
  PictureStream pictures_;
  StreamHeaders headers_;
  std::deque<Piece> pieces_;
  bool ended_ = false;
  int holes_ = 0;

  bool has_segment_ = false;
  std::size_t frames_ = 0;
  std::size_t segment_frames_ = 0;
  std::size_t group_frames_ = 0;  // Since the last entry.
};

}  // namespace cuvio::detail
