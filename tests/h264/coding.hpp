#pragma once

#include <gtest/gtest.h>

#include "cuvio/encoder.hpp"
#include "h264/scenes.hpp"

namespace cuvio::test {

struct Coded {
  Track track;
  std::vector<Packet> packets;

  /// All packets one after the other.
  Bytes bytes() const;
};

/// An Encoder with our own back end, at 25 frames a second.
Encoder open_encoder(const Context& context, const Scene& scene, const Compression& compression,
                     EncoderOptions options = {});

Coded encode(Encoder& encoder, const std::vector<Frame>& frames);
Coded encode(const Context& context, const Scene& scene, const Compression& compression = {});

/// OpenH264 misreads some B macroblocks, in x264's streams too: mostly those that are split in halves, and
/// rarely those with several references on a side. So it judges B pictures only if the encoder avoids both.
enum class Halves { used, avoided };

/// Whether all decoders give exactly the pictures that the encoder reconstructed.
testing::AssertionResult decodes_exactly(const Context& context, const Scene& scene,
                                         const Compression& compression = {}, Halves halves = Halves::used);

/// Sends the frames and takes no packet, so that the encoder holds all that it may.
void send_all(Encoder& encoder, const std::vector<Frame>& frames);

/// That of the frame which libavcodec decodes furthest from the scene, in dB.
double worst_psnr(const Scene& scene, const Coded& coded);

}  // namespace cuvio::test
