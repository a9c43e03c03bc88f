#include "decode/vp9_wipe.hpp"

#include <algorithm>
#include <vector>

#include "bitstream/vp9.hpp"
#include "decode/mapped_picture.hpp"
#include "decode/nvdec_parser.hpp"
#include "frame/copy.hpp"

namespace cuvio::detail {
namespace {

struct Wiping {
  HardwareDecoder& decoder;
  bool queued = false;
};

int CUDAAPI on_sequence(void* state, CUVIDEOFORMAT* format) noexcept {
  const HardwareDecoder& decoder = static_cast<Wiping*>(state)->decoder;
  const bool fits = decoder.has_size({format->coded_width, format->coded_height});
  return fits ? static_cast<int>(decoder.room().surfaces) : 0;
}

/// A key frame refers to no other, so it may go into any surface.
int CUDAAPI on_decode(void* state, CUVIDPICPARAMS* picture) noexcept {
  auto& [decoder, queued] = *static_cast<Wiping*>(state);
  CUVIDPICPARAMS copy = *picture;
  for (unsigned surface = 0; surface < decoder.room().surfaces; ++surface) {
    copy.CurrPicIdx = static_cast<int>(surface);
    if (decoder.decode(copy) != CUDA_SUCCESS) return 0;
  }
  queued = true;
  return 1;
}

int CUDAAPI on_display(void* /*state*/, CUVIDPARSERDISPINFO* /*picture*/) noexcept { return 1; }

void queue_grey_frames(HardwareDecoder& decoder) {
  std::vector<std::uint8_t> frame =
      grey_vp9_frame(decoder.size().width, decoder.size().height, decoder.kind().bits);
  // The padding overwrites any coded bytes that the decoder has kept, which a frame cut short might read.
  frame.resize(std::max(frame.size(), decoder.most_coded_bytes()));
  Wiping wiping{decoder};
  CUVIDPARSERPARAMS settings{};
  settings.CodecType = cudaVideoCodec_VP9;
  settings.pUserData = &wiping;
  settings.pfnSequenceCallback = on_sequence;
  settings.pfnDecodePicture = on_decode;
  settings.pfnDisplayPicture = on_display;
  const NvdecParser parser = open_nvdec_parser(settings);
  CUVIDSOURCEDATAPACKET packet{CUVID_PKT_ENDOFPICTURE, frame.size(), frame.data(), 0};
  check(nvcuvid().cuvidParseVideoData(parser.get(), &packet), "wipe a VP9 decoder");
  if (!wiping.queued) fail(ErrorCode::cuda, "NVDEC did not take the frame that wipes a VP9 decoder");
}

/// NVDEC reports no errors for VP9. The last row is the last to be written, so it tells whether all were.
bool ends_in_grey(const HardwareDecoder& decoder, unsigned surface, const Stream& stream) {
  CUVIDPARSERDISPINFO picture{};
  picture.picture_index = static_cast<int>(surface);
  picture.progressive_frame = 1;
  const bool is_deep = decoder.kind().bits > 8;
  std::vector<std::uint16_t> row(decoder.size().width / (is_deep ? 1 : 2));
  const std::size_t bytes = row.size() * sizeof row[0];
  const Plane target{.data = reinterpret_cast<std::uint8_t*>(row.data()), .pitch = bytes, .height = 1};

  const MappedPicture mapped(decoder, picture, stream);
  const Plane last_row = mapped.plane(0, 0, static_cast<int>(decoder.size().height) - 1);
  copy_plane(last_row, Memory::device, target, Memory::host, bytes, stream);
  stream.synchronize();
  return std::ranges::count(row, is_deep ? 0x8000 : 0x8080) == std::ssize(row);
}

}  // namespace

bool can_wipe_vp9(const HardwareDecoder& decoder) noexcept {
  const StreamKind& kind = decoder.kind();
  return kind.codec == cudaVideoCodec_VP9 && kind.chroma == cudaVideoChromaFormat_420 &&
         decoder.size().width <= vp9_max_tile_width;
}

void wipe_vp9(HardwareDecoder& decoder, const Stream& stream) {
  queue_grey_frames(decoder);
  for (unsigned surface = 0; surface < decoder.room().surfaces; ++surface) {
    if (!ends_in_grey(decoder, surface, stream))
      fail(ErrorCode::cuda, "a VP9 decoder's surface was not wiped");
  }
}

}  // namespace cuvio::detail
