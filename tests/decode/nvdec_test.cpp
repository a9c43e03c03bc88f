// What other cards, drivers and streams ask of NVDEC's client, on the doubles.

#include <bitset>

#include "bitstream/vp9.hpp"
#include "cuvio/checksum.hpp"
#include "cuvio/decoder.hpp"
#include "cuvio/demuxer.hpp"
#include "cuvio/encoder.hpp"
#include "cuvio/resources.hpp"
#include "nvcuvid/nvcuvid_double.hpp"
#include "nvenc/nvenc_double.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

namespace nvcuvid = doubles::nvcuvid;

/// Cuts the first sequence parameter set of x264's Main profile short, before its usability information.
std::string without_vui(std::string stream) {
  const std::size_t start = stream.find("\1\x67") + 5;  // After the profile and the level.
  const std::size_t size = stream.find(std::string("\0\0\0\1", 4), start) - start;
  std::string bits;
  for (const char byte : stream.substr(start, size)) bits += std::bitset<8>(byte).to_string();
  std::size_t end = 0;
  // Each field is an Exp-Golomb code or a flag.
  for (const char field : std::string("gggggfggfff"))
    end += field == 'f' ? 1 : 2 * (bits.find('1', end) - end) + 1;
  bits = bits.substr(0, end) + "010000000";
  std::string bytes;
  for (std::size_t at = 0; at + 8 <= bits.size(); at += 8)
    bytes += static_cast<char>(std::bitset<8>(bits, at, 8).to_ulong());
  return stream.replace(start, size, bytes);
}

/// The header of a frame in an IVF file, and the frame.
std::string ivf_frame(const std::string& frame, int pts) {
  std::string header(12, '\0');
  for (int byte = 0; byte < 4; ++byte) header[byte] = static_cast<char>(frame.size() >> 8 * byte);
  header[4] = static_cast<char>(pts);
  return header + frame;
}

class Nvdec : public GpuTest {
 protected:
  Nvdec() { nvcuvid::reset({.eager_reuse = true}); }
  ~Nvdec() override {
    trim(context());  // The next reset would forget the idle decoders.
    EXPECT_EQ(nvcuvid::monitor().violations(), doubles::Lines{});
  }

  std::vector<std::string> hashes(const std::string& name, Backend backend) const {
    Demuxer demuxer(folder_ / name);
    const Track track = demuxer.best_video_track();
    Decoder decoder(track, {.context = context(), .backend = backend});
    while (const std::optional<Packet> packet = demuxer.read()) decoder.send(*packet);
    decoder.flush();
    std::vector<std::string> all;
    while (const std::optional<Frame> frame = decoder.receive())
      all.push_back(std::to_string(frame->width()) + " " + md5(*frame, track));
    return all;
  }

  ScratchFolder folder_;
};

TEST_F(Nvdec, EnginesThatAContainerHidesAreNamedAndSoftwareTakesOver) {
  encode_pattern(folder_ / "a.mp4", "192x160", 3, "-c:v libx264");
  nvcuvid::monitor().inject({.call = "cuvidGetDecoderCaps", .times = 100, .status = CUDA_ERROR_NO_DEVICE});
  doubles::nvenc::reset({.has_encoder = false});
  const std::string cause = "a container that has only some of its host's GPUs";
  EXPECT_EQ(hashes("a.mp4", Backend::automatic), hashes("a.mp4", Backend::software));
  EXPECT_TRUE(throws(ErrorCode::unavailable, cause, [&] { hashes("a.mp4", Backend::hardware); }));
  EXPECT_NE(encoder_capabilities(context()).unavailable_reason.find(cause), std::string::npos);
}

TEST_F(Nvdec, FilmGrainsSecondSurfaceSpoilsNoWaitingPicture) {
  encode_pattern(folder_ / "a.mkv", "192x160", 8,
                 "-c:v libaom-av1 -cpu-used 8 -lag-in-frames 0 -aom-params film-grain-test=1");
  EXPECT_EQ(hashes("a.mkv", Backend::hardware), hashes("a.mkv", Backend::software));
}

TEST_F(Nvdec, Av1GrowsUpToItsSequencesMaximum) {
  // The key frame has half the size of the others.
  encode_pattern(folder_ / "a.mkv", "320x288", 4,
                 "-c:v libsvtav1 -preset 10 -svtav1-params resize-mode=1:resize-kf-denom=16:resize-denom=8");
  const std::vector<std::string> expected = hashes("a.mkv", Backend::software);
  ASSERT_TRUE(expected.at(0).starts_with("160 ") && expected.at(1).starts_with("320 "));
  EXPECT_EQ(hashes("a.mkv", Backend::hardware), expected);
  EXPECT_EQ(nvcuvid::monitor().calls("cuvidCreateDecoder"), 1U);
}

TEST_F(Nvdec, H264ThatDoesNotSayHowFarItReordersLosesNoFrame) {
  encode_pattern(folder_ / "plain.h264", "192x160", 9,
                 "-c:v libx264 -profile:v main -x264-params bframes=1:b-adapt=0:ref=1");
  write_file(folder_ / "bare.h264", without_vui(read_file(folder_ / "plain.h264")));
  EXPECT_EQ(hashes("bare.h264", Backend::hardware), hashes("plain.h264", Backend::software));
}

TEST_F(Nvdec, Vp9ShowsAReferenceAgain) {
  encode_pattern(folder_ / "a.ivf", "192x160", 4, "-c:v libvpx-vp9 -deadline realtime -cpu-used 8");
  // The last reference slot still holds the key frame, and the first holds the latest frame.
  write_file(folder_ / "b.ivf", read_file(folder_ / "a.ivf") + ivf_frame("\x8f", 4) + ivf_frame("\x88", 5));
  std::vector<std::string> expected = hashes("a.ivf", Backend::software);
  expected.insert(expected.end(), {expected.at(0), expected.at(3)});
  EXPECT_EQ(hashes("b.ivf", Backend::hardware), expected);
}

TEST_F(Nvdec, AVp9DecoderIsWipedForTheNextVideoOrElseReplaced) {
  const std::string coding = "-c:v libvpx-vp9 -deadline realtime -cpu-used 8";
  encode_pattern(folder_ / "a.webm", "192x160", 4, coding);
  const std::vector<std::string> expected = hashes("a.webm", Backend::hardware);
  EXPECT_EQ(hashes("a.webm", Backend::hardware), expected);
  EXPECT_EQ(nvcuvid::monitor().calls("cuvidCreateDecoder"), 1U);
  EXPECT_GT(nvcuvid::monitor().calls("cuvidDecodePicture"), 2 * expected.size());

  nvcuvid::monitor().inject({.call = "cuvidDecodePicture", .times = 1, .status = CUDA_ERROR_INVALID_VALUE});
  EXPECT_EQ(hashes("a.webm", Backend::hardware), expected);
  EXPECT_EQ(nvcuvid::monitor().calls("cuvidCreateDecoder"), 2U);
}

TEST_F(Nvdec, AVp9DecoderThatCannotBeWipedStaysWithItsVideo) {
  const std::string size = std::to_string(detail::vp9_max_tile_width + 64) + "x128";
  encode_pattern(folder_ / "wide.webm", size, 2, "-c:v libvpx-vp9 -deadline realtime -cpu-used 8");
  for (std::size_t video = 1; video <= 2; ++video) {
    Demuxer demuxer(folder_ / "wide.webm");
    const Packet first = demuxer.read().value();
    for (int use = 0; use < 2; ++use)
      Decoder(demuxer.best_video_track(), {.context = context(), .backend = Backend::hardware}).send(first);
    EXPECT_EQ(nvcuvid::monitor().calls("cuvidCreateDecoder"), video);
  }
  EXPECT_EQ(resource_use(context()).decoders, 1) << "the first video's is not kept";
}

TEST(Vp9, TheFrameThatWipesIsGreyToBothDecoders) {
  const ScratchFolder folder;
  for (const auto& [width, height, bits] :
       {std::tuple(130U, 128U, 8), {448U, 200U, 10}, {450U, 136U, 12}, {4096U, 300U, 8}}) {
    const std::vector<std::uint8_t> frame = detail::grey_vp9_frame(width, height, bits);
    std::string header = std::string("DKIF\0\0\x20\0VP90", 12) + std::string(20, '\0');
    header[16] = header[20] = 1;  // The frame rate.
    write_file(folder / "grey.ivf", header + ivf_frame({frame.begin(), frame.end()}, 0));

    const std::string sample = bits == 8 ? "\x80" : std::string{'\0', static_cast<char>(1 << (bits - 9))};
    std::string expected;
    for (unsigned count = width * height * 3 / 2; count > 0; --count) expected += sample;
    for (const std::string decoder : {"vp9", "libvpx-vp9"}) {
      const std::string decoded =
          ffmpeg({"-xerror", "-c:v", decoder, "-i", folder / "grey.ivf", "-f", "rawvideo", "-"});
      EXPECT_TRUE(decoded == expected) << decoder << " at a width of " << width;
    }
  }
}

}  // namespace
}  // namespace cuvio::test
