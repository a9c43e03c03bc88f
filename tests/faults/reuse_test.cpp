// A pooled decoder goes from one video to the next, and must take no picture along.

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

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

  /// The first frame alone, decoded so many times from its first tenths.
  Bytes decode_start(const std::string& path, std::size_t tenths_kept, int times = 1) const {
    Demuxer demuxer(path);
    Decoder decoder(demuxer.best_video_track(), {.context = context(), .backend = Backend::hardware});
    const Packet first = demuxer.read().value();
    const std::size_t size = first.data().size() * tenths_kept / 10;
    for (; times > 0; --times) {
      decoder.send(detail::PacketPayload::with_data(first, first.data().first(size)));
      decoder.flush();
    }
    const std::optional<Frame> frame = decoder.receive();
    return frame ? bytes_of(*frame) : Bytes();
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

TEST_F(GpuReuse, AFrameThatIsCutShortIsNotCompletedFromTheLastVideosBytes) {
  if (on_doubles()) GTEST_SKIP() << "the double has no buffers";
  // Where it gives up, the HEVC engine may or may not write the last four rows of one block, in each plane.
  constexpr int chance_bytes = 2 * 4 * 64;
  for (const std::string codec : {"h264", "hevc", "mpeg2", "mpeg4", "vp8", "vp9"}) {
    const std::string video = make(codec, "320x240", "val");
    const std::string other = make(codec, "320x240", "negval");
    for (const std::size_t tenths : {4, 8}) {
      decode_start(other, 10, 16);
      const Bytes after_other = decode_start(video, tenths);
      decode_start(video, 10, 16);
      const Bytes after_itself = decode_start(video, tenths);
      ASSERT_EQ(after_itself.size(), after_other.size());
      const int differing = std::inner_product(after_itself.begin(), after_itself.end(), after_other.begin(),
                                               0, std::plus(), std::not_equal_to());
      EXPECT_LE(differing, chance_bytes) << codec << ", " << tenths << "/10";
    }
  }
}

TEST_F(GpuReuse, OneVp9DecoderServesOneVideoAfterAnother) {
  const std::vector<std::string> videos{make("vp9", "320x240", "val"), make("vp9", "250x190", "negval"),
                                        make("vp9", "320x240", "90")};
  std::vector<Bytes> expected;
  for (const std::string& video : videos) {
    trim(context());
    expected.push_back(decode(video));
  }
  const std::int64_t before = decoders_created();
  for (std::size_t video = 0; video < videos.size(); ++video)
    EXPECT_TRUE(decode(videos[video]) == expected[video]) << video;
  EXPECT_EQ(decoders_created(), before);
}

}  // namespace
}  // namespace cuvio::test
