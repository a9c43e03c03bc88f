#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "nvcuvid/av1_sequence.hpp"
#include "nvcuvid/picture.hpp"

namespace cuvio::doubles::nvcuvid {

/// NVIDIA's parser, played by a single-threaded libavcodec decoder: its buffer requests give the decode order
/// and its output gives the display order. It takes one whole picture a packet, with no display delay.
class Parser {
 public:
  Parser(const CUVIDPARSERPARAMS& parameters, bool eager_reuse);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;

  /// As with the real one, a callback's failure is not reported.
  void parse(const CUVIDSOURCEDATAPACKET& packet);

 private:
  struct Slot {
    std::shared_ptr<Picture> picture;
    std::uint64_t last_used = 0;
  };

  static int allocate(AVCodecContext* codec, AVFrame* frame, int flags);
  bool holds_picture(const CUVIDSOURCEDATAPACKET& packet) const;
  void decode(CUvideotimestamp timestamp);
  void feed(const AVPacket* packet);
  void drain();
  bool starts_sequence(const Picture& picture) const;
  void announce(const std::shared_ptr<Picture>& picture, const AVPacket* bytes);
  std::size_t next_index() const;
  void display_ready();

  CUVIDPARSERPARAMS parameters_;
  bool eager_reuse_;
  Libav<AVCodecContext> codec_;
  std::vector<std::uint8_t> bytes_;                ///< Headers that wait for their picture.
  std::vector<std::shared_ptr<Picture>> started_;  ///< By the packet being decoded.
  std::vector<Libav<AVFrame>> ready_;
  std::optional<CUVIDEOFORMAT> sequence_;
  Av1Sequence av1_;
  bool sequence_accepted_ = false;
  std::vector<Slot> slots_;
  std::uint64_t uses_ = 0;
};

}  // namespace cuvio::doubles::nvcuvid
