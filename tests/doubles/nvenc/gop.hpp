#pragma once

#include <cstdint>
#include <vector>

#include "nvenc/setup.hpp"

namespace cuvio::doubles::nvenc {

using Bytes = std::vector<std::uint8_t>;

/// The parameter sets, or AV1's sequence header.
Bytes sequence_headers(const Setup& setup);

/// One closed group of pictures, coded by libx264, libx265 or libaom with a fixed pattern and QP.
///
/// NVENC has every packet ready once it gets the picture that follows a run of B-frames. The libraries stay
/// some pictures behind until they are flushed, which ends the group. So when a packet is wanted early, a
/// second encoder codes the group so far and is flushed instead: both give the same bytes.
class Gop {
 public:
  struct Packet {
    Bytes bytes;
    std::size_t picture;  ///< Its place in display order.
    NV_ENC_PIC_TYPE type;
  };

  explicit Gop(const Setup& setup);

  Libav<AVFrame> blank_frame() const;
  /// Returns whether every picture so far can now be coded.
  bool add(Libav<AVFrame> frame);
  void close();
  std::size_t size() const { return size_; }
  /// The `index`th packet in coded order, which must be one that can be coded.
  const Packet& packet(std::size_t index);
  const Bytes& headers() const { return headers_; }

 private:
  void encode(AVCodecContext& encoder, const AVFrame* frame, std::size_t& received);

  Setup setup_;
  Libav<AVCodecContext> encoder_;
  Bytes headers_;
  std::vector<Libav<AVFrame>> frames_;
  std::vector<Packet> packets_;
  std::size_t size_ = 0;
  std::size_t codable_ = 0;
  std::size_t received_ = 0;
};

}  // namespace cuvio::doubles::nvenc
