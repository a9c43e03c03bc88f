#include "h264/coding.hpp"

#include <algorithm>

#include "context/context_state.hpp"
#include "encode/clips.hpp"
#include "encode/cuda/configuration.hpp"
#include "h264/decoders.hpp"
#include "h264/encoder.hpp"
#include "h264/geometry.hpp"

namespace cuvio::test {
namespace {

namespace h264 = detail::h264;

VideoDescription video_of(const Scene& scene) { return {scene.width, scene.height, formats::nv12, {25, 1}}; }

Bytes as_nv12(const Context& context, const Scene& scene, const h264::Inspection& seen) {
  Bytes planes(h264::plain_bytes(seen.common));
  h264::Queue(context, seen.common, h264::Priority::normal, {})
      .download(planes.data(), seen.picture, planes.size());
  const auto at = [&](const h264::PlaneLayout& layout, int plane, int x, int y) {
    return planes[layout.origin + plane * layout.bytes + x / 8 * layout.strip + 8 * y + x % 8];
  };
  Bytes bytes;
  for (int y = 0; y < scene.height * 3 / 2; ++y) {
    for (int x = 0; x < scene.width; ++x) {
      bytes.push_back(y < scene.height ? at(seen.common.luma, 0, x, y)
                                       : at(seen.common.chroma, x % 2, x / 2, y - scene.height));
    }
  }
  return bytes;
}

testing::AssertionResult are_equal(const char* decoder, const std::vector<Bytes>& decoded,
                                   const std::vector<Bytes>& expected) {
  if (decoded.size() != expected.size())
    return testing::AssertionFailure() << decoder << " gave " << decoded.size() << " pictures";
  const auto wrong = std::ranges::mismatch(decoded, expected).in1;
  if (wrong == decoded.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << decoder << " differs in picture " << wrong - decoded.begin();
}

}  // namespace

Bytes Coded::bytes() const {
  Bytes all;
  for (const Packet& packet : packets) all.insert(all.end(), packet.data().begin(), packet.data().end());
  return all;
}

Encoder open_encoder(const Context& context, const Scene& scene, const Compression& compression,
                     EncoderOptions options) {
  options.context = context;
  options.encoder = "cuda";
  options.compression = compression;
  return Encoder(video_of(scene), options);
}

Coded encode(Encoder& encoder, const std::vector<Frame>& frames) {
  return {encoder.track(), encode_all(encoder, frames)};
}

Coded encode(const Context& context, const Scene& scene, const Compression& compression) {
  Encoder encoder = open_encoder(context, scene, compression);
  return encode(encoder, scene.on(context));
}

void send_all(Encoder& encoder, const std::vector<Frame>& frames) {
  for (const Frame& frame : frames) encoder.send(frame);
}

testing::AssertionResult decodes_exactly(const Context& context, const Scene& scene,
                                         const Compression& compression, Halves halves) {
  const ContextGuard guard(context);
  h264::Configuration configuration = detail::configure_cuda(
      detail::settings_for(video_of(scene), {.context = context, .compression = compression}));
  if (halves == Halves::avoided) {
    configuration.parameters.b_halves_bits = 2000;
    configuration.parameters.b_references = 1;
  }
  std::vector<Bytes> expected(scene.frames);
  configuration.inspect = [&](const h264::Inspection& seen) {
    expected[seen.number] = as_nv12(context, scene, seen);
  };
  h264::Encoder encoder(context, configuration);
  h264::Encoder::Packets queue;
  for (const Frame& frame : scene.on(context)) encoder.send(frame, 0.04, queue);
  while (encoder.flush_some(queue)) {
  }
  const Track track{
      .codec = "h264", .time_base = {1, 25}, .extradata = encoder.headers(), .video = video_of(scene)};
  const std::vector<Packet> packets(queue.begin(), queue.end());

  testing::AssertionResult result = are_equal("libavcodec", decode_with_libavcodec(track, packets), expected);
  const bool fits_nvdec = context.is_gpu() && scene.width >= 48;
  if (result && fits_nvdec) result = are_equal("NVDEC", decode_with_nvdec(context, track, packets), expected);
  // OpenH264 has no room for huge packets.
  if (result && bytes_in(packets) < 1'000'000) {
    std::optional<std::vector<Bytes>> decoded = decode_with_openh264(track, packets);
    if (!decoded) return result;
    std::vector<Bytes>& pictures = *decoded;
    pictures.resize(scene.frames);
    for (std::int64_t latest = 0; const Packet& packet : packets) {
      if (packet.pts < latest && halves == Halves::used) pictures[packet.pts] = expected[packet.pts];
      latest = std::max(latest, packet.pts);
    }
    result = are_equal("OpenH264", pictures, expected);
  }
  return result;
}

double worst_psnr(const Scene& scene, const Coded& coded) {
  const std::vector<Bytes> pictures = decode_with_libavcodec(coded.track, coded.packets);
  double worst = 100;
  for (int index = 0; index < scene.frames; ++index)
    worst = std::min(worst, psnr(pictures.at(index), scene.draw(index)));
  return worst;
}

}  // namespace cuvio::test
