// A pooled decoder goes from one video to the next, and must take no picture along.

#include <fmt/format.h>

#include <algorithm>

#include "cuvio/decoder.hpp"
#include "cuvio/resources.hpp"
#include "faults/clips.hpp"
#include "ffmpeg/packets.hpp"
#include "read/reading.hpp"
#include "support/contexts.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {
namespace {

struct Cut {
  int packet;
  std::size_t tenths_kept;
};

class GpuReuse : public GpuTest {
 protected:
  std::int64_t decoders_created() const { return resource_use(context()).decoders_created; }

  /// All frames of a file of which one packet is cut short, as no container would tell.
  Bytes decode(const std::string& path, Cut cut = {0, 10}) const {
    Demuxer demuxer(path);
    Decoder decoder(demuxer.best_video_track(), {.context = context(), .backend = Backend::hardware});
    for (int number = 0; const std::optional<Packet> packet = demuxer.read(); ++number) {
      const std::size_t size = packet->data().size() * (number == cut.packet ? cut.tenths_kept : 10) / 10;
      decoder.send(detail::PacketPayload::with_data(*packet, packet->data().first(size)));
    }
    decoder.flush();
    Bytes all;
    while (const std::optional<Frame> frame = decoder.receive()) {
      const Bytes bytes = bytes_of(*frame);
      all.insert(all.end(), bytes.begin(), bytes.end());
    }
    return all;
  }

  std::string make(const std::string& codec, const std::string& size, const std::string& luma) const {
    std::string path = folder_ / fmt::format("{}-{}-{}.mkv", codec, size, luma);
    encode_pattern(path, size, group_frames + 3, coding(codec) + " -vf lutyuv=y=" + luma);
    return path;
  }

 private:
  ScratchFolder folder_;
};

TEST_F(GpuReuse, DamageShowsNothingOfTheLastVideo) {
  if (on_doubles()) GTEST_SKIP() << "the double has no surfaces";
  for (const std::string codec : {"h264", "hevc", "mpeg2", "mpeg4", "vp8", "vp9"}) {
    const std::string video = make(codec, "320x240", "val");
    decode(video);  // Makes a decoder with room for both sizes.
    for (const char* size : {"320x240", "256x192"}) {
      const std::string dark = make(codec, size, "60");
      const std::string bright = make(codec, size, "200");
      for (const Cut cut : {Cut{0, 0}, Cut{0, 4}, Cut{0, 9}, Cut{group_frames, 4}}) {
        if (cut.tenths_kept == 0 && codec == "vp9") continue;  // NVDEC refuses it.
        decode(dark);
        const Bytes after_dark = decode(video, cut);
        decode(bright);
        const Bytes after_bright = decode(video, cut);
        EXPECT_TRUE(std::equal(after_dark.begin(), after_dark.end(), after_bright.begin(), after_bright.end(),
                               [](int one, int other) { return other - one < 100; }))
            << codec << " after " << size << ", with " << cut.tenths_kept << "/10 of packet " << cut.packet;
      }
    }
  }
}

TEST_F(GpuReuse, AVp9DecoderStaysWithItsVideo) {
  trim(context());
  const std::int64_t before = decoders_created();
  for (int video = 1; video <= 2; ++video) {
    VideoReader reader(input_of(clip("vp9.webm")), as_stored(context(), 1));
    for (const int number : {20, 3, 40}) reader.frame(number);
    EXPECT_EQ(decoders_created() - before, video);
  }
  EXPECT_EQ(resource_use(context()).decoders, 1) << "the first video's is not kept";
}

}  // namespace
}  // namespace cuvio::test
