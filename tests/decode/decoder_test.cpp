#include "cuvio/decoder.hpp"

#include "cuvio/checksum.hpp"
#include "cuvio/demuxer.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

class Decoding : public OnEachContext {
 protected:
  void load(const std::string& path) {
    Demuxer demuxer(path);
    track = demuxer.best_video_track();
    while (const std::optional<Packet> packet = demuxer.read()) packets.push_back(*packet);
  }

  std::vector<std::string> decode(Decoder& decoder, std::size_t first, std::size_t end) const {
    for (std::size_t index = first; index < end; ++index) decoder.send(packets.at(index));
    decoder.flush();
    std::vector<std::string> hashes;
    while (const std::optional<Frame> frame = decoder.receive()) hashes.push_back(md5(*frame, track));
    return hashes;
  }

  ScratchFolder folder;
  Track track;
  std::vector<Packet> packets;
};
CUVIO_ON_EACH_CONTEXT(Decoding);

TEST_P(Decoding, PacketsFromElsewhereNeedOnlyACodecsName) {
  load(make_clip(folder, "h264_changing_headers.h264"));
  Decoder software(track, {.context = Context::cpu()});
  Decoder bare({.codec = "h264", .time_base = {1, 90000}}, {.context = context()});
  for (Packet& packet : packets) packet = Packet(packet.data());
  const std::vector<std::string> all = decode(software, 0, 120);
  EXPECT_EQ(decode(bare, 0, 120), all);
  EXPECT_EQ(bare.backend().hardware, context().is_gpu());
  // This key frame has no headers in front of it, so the decoder must have kept them.
  EXPECT_EQ(decode(bare, 85, 110), std::vector(all.begin() + 85, all.begin() + 110));
}

TEST_P(Decoding, WithLowLatencyEachPacketGivesItsFrameAtOnce) {
  encode_pattern(folder / "a.mp4", "192x160", 10, "-c:v libx264 -tune zerolatency");
  load(folder / "a.mp4");
  Decoder decoder(track, {.context = context(), .low_latency = true});
  for (const Packet& packet : packets) {
    decoder.send(packet);
    EXPECT_EQ(decoder.receive().value_or(Frame()).pts, packet.pts);
  }
}

TEST_P(Decoding, DiscardedPacketsAreDecodedAndNotShown) {
  load(make_clip(folder, "h264_closed.mp4"));
  Decoder decoder(track, {.context = context()});
  const std::vector<std::string> all = decode(decoder, 0, 25);
  for (Packet& packet : packets) packet.discard = packet.pts < 20 * packet.duration;
  EXPECT_EQ(decode(decoder, 0, 25), std::vector(all.begin() + 20, all.end()));
}

TEST_P(Decoding, WhatIsNotVideoIsRefused) {
  const DecoderOptions options{.context = context()};
  EXPECT_TRUE(throws(ErrorCode::unsupported, "no codec named 'h263x'",
                     [&] { return Decoder({.codec = "h263x"}, options); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "aac, not video",
                     [&] { return Decoder({.kind = TrackKind::audio, .codec = "aac"}, options); }));
}

}  // namespace
}  // namespace cuvio::test
