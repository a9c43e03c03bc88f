#include "h264/decoders.hpp"

#include <wels/codec_api.h>

#include <algorithm>
#include <map>
#include <memory>
#include <stdexcept>

#include "cuvio/decoder.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::test {
namespace {

Bytes as_nv12(std::uint8_t* const* planes, const int* pitches, int width, int height) {
  Bytes bytes;
  for (std::ptrdiff_t y = 0; y < height; ++y)
    bytes.insert(bytes.end(), planes[0] + y * pitches[0], planes[0] + y * pitches[0] + width);
  for (std::ptrdiff_t y = 0; y < height / 2; ++y) {
    for (int x = 0; x < width; ++x) bytes.push_back(planes[1 + x % 2][y * pitches[1] + x / 2]);
  }
  return bytes;
}

Bytes with_headers(const Track& track, const std::vector<Packet>& packets, std::size_t index) {
  Bytes bytes = index == 0 ? track.extradata : Bytes();
  bytes.insert(bytes.end(), packets[index].data().begin(), packets[index].data().end());
  return bytes;
}

}  // namespace

std::vector<Bytes> decode_with_libavcodec(const Track& track, const std::vector<Packet>& packets) {
  using namespace detail;
  const AvCodecContext codec = make_codec_context(avcodec_find_decoder_by_name("h264"));
  codec->err_recognition =
      AV_EF_EXPLODE | AV_EF_BITSTREAM | AV_EF_BUFFER | AV_EF_COMPLIANT | AV_EF_AGGRESSIVE;
  codec->error_concealment = 0;
  check_av(avcodec_open2(codec.get(), nullptr, nullptr), "open the decoder");
  std::vector<Bytes> pictures;
  const AvFrame frame = make_av_frame();
  for (std::size_t index = 0; index <= packets.size(); ++index) {
    const AvPacket packet = make_av_packet();
    if (index < packets.size()) {
      const Bytes bytes = with_headers(track, packets, index);
      check_av(av_new_packet(packet.get(), static_cast<int>(bytes.size())), "make a packet");
      std::copy(bytes.begin(), bytes.end(), packet->data);
    }
    check_av(avcodec_send_packet(codec.get(), packet.get()), "decode");
    while (avcodec_receive_frame(codec.get(), frame.get()) == 0) {
      if (frame->decode_error_flags != 0) throw std::runtime_error("libavcodec met an error");
      pictures.push_back(as_nv12(frame->data, frame->linesize, frame->width, frame->height));
    }
  }
  return pictures;
}

std::optional<std::vector<Bytes>> decode_with_openh264(const Track& track,
                                                       const std::vector<Packet>& packets) {
  ISVCDecoder* made = nullptr;
  WelsCreateDecoder(&made);
  const std::unique_ptr<ISVCDecoder, void (*)(ISVCDecoder*)> decoder(made, WelsDestroyDecoder);
  SDecodingParam parameters{};
  parameters.eEcActiveIdc = ERROR_CON_DISABLE;
  decoder->Initialize(&parameters);

  // It guesses the order of display, so each picture is placed by its packet's timestamp.
  std::map<std::int64_t, Bytes> by_time;
  const auto take = [&](std::uint8_t* const* planes, const SBufferInfo& info) {
    const SSysMEMBuffer& size = info.UsrData.sSystemBuffer;
    if (info.iBufferStatus == 1) {
      by_time[static_cast<std::int64_t>(info.uiOutYuvTimeStamp)] =
          as_nv12(planes, size.iStride, size.iWidth, size.iHeight);
    }
    return info.iBufferStatus == 1;
  };
  const auto flush = [&] {
    int ended = 1;
    decoder->SetOption(DECODER_OPTION_END_OF_STREAM, &ended);
    for (bool took = true; took;) {
      SBufferInfo info{};
      std::uint8_t* planes[3] = {};
      if (decoder->FlushFrame(planes, &info) != dsErrorFree)
        throw std::runtime_error("OpenH264 cannot flush");
      took = take(planes, info);
    }
  };
  // It has too little room for the pictures that wait in a deep pyramid. Flushing leaves none waiting, but
  // later versions never get a flushed picture's room back.
  const OpenH264Version version = WelsGetCodecVersion();
  const bool may_flush_midway = version.uMajor == 2 && version.uMinor < 4;
  for (std::size_t index = 0; index < packets.size(); ++index) {
    const Bytes bytes = with_headers(track, packets, index);
    SBufferInfo info{};
    std::uint8_t* planes[3] = {};
    info.uiInBsTimeStamp = packets[index].pts;
    const DECODING_STATE state =
        decoder->DecodeFrameNoDelay(bytes.data(), static_cast<int>(bytes.size()), planes, &info);
    if (!may_flush_midway && (state & dsOutOfMemory) != 0) return std::nullopt;
    if (state != dsErrorFree) throw std::runtime_error("OpenH264 met an error");
    take(planes, info);
    if (may_flush_midway || index + 1 == packets.size()) flush();
  }
  std::vector<Bytes> pictures;
  pictures.reserve(by_time.size());
  for (auto& [time, picture] : by_time) pictures.push_back(std::move(picture));
  return pictures;
}

std::vector<Bytes> decode_with_nvdec(const Context& context, const Track& track,
                                     const std::vector<Packet>& packets) {
  Decoder decoder(track, {.context = context, .backend = Backend::hardware});
  std::vector<Bytes> pictures;
  const auto take = [&] {
    while (const std::optional<Frame> frame = decoder.receive()) {
      if (frame->damaged) throw std::runtime_error("NVDEC met an error");
      pictures.push_back(bytes_of(*frame));
    }
  };
  for (const Packet& packet : packets) {
    decoder.send(packet);
    take();
  }
  decoder.flush();
  take();
  return pictures;
}

}  // namespace cuvio::test
