#include "decode/hardware_decoder.hpp"

#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"
#include "decode/vp9_wipe.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::detail {
namespace {

// Each picture is copied out on the stream that maps the next, so one output surface does.
constexpr unsigned output_surfaces = 1;

unsigned even(unsigned side) { return round_up(side, 2U); }

/// The surfaces, a third more for their motion vectors, and the driver's own buffers.
std::size_t estimated_bytes(const StreamKind& kind, const Capacity& room) {
  const std::size_t picture =
      picture_bytes(kind.pixel_format(), static_cast<int>(room.width), static_cast<int>(room.height));
  return picture * (room.surfaces + output_surfaces) * 4 / 3 + (std::size_t{8} << 20);
}

template <class Settings>
void set_size(Settings& settings, const Capacity& size) {
  settings.ulWidth = size.width;
  settings.ulHeight = size.height;
  settings.ulTargetWidth = even(size.width);
  settings.ulTargetHeight = even(size.height);
  settings.display_area.right = static_cast<short>(even(size.width));
  settings.display_area.bottom = static_cast<short>(even(size.height));
}

/// Whether reconfiguring a decoder is known to leave nothing of its pictures. VP9's are kept.
bool is_wiped_by_reconfiguring(cudaVideoCodec codec) {
  return codec == cudaVideoCodec_H264 || codec == cudaVideoCodec_HEVC || codec == cudaVideoCodec_VP8 ||
         codec <= cudaVideoCodec_MPEG4;
}

}  // namespace

HardwareDecoder::HardwareDecoder(Ledger& ledger, const StreamKind& kind, const Capacity& needed,
                                 const Capacity& room, VideoIdentity video)
    : ledger_(ledger), kind_(kind), size_(needed), room_(room), video_(std::move(video)) {
  CUVIDDECODECREATEINFO settings{};
  set_size(settings, needed);
  settings.CodecType = kind.codec;
  settings.ChromaFormat = kind.chroma;
  settings.bitDepthMinus8 = kind.bits - 8;
  settings.OutputFormat = kind.surface_format();
  settings.DeinterlaceMode = cudaVideoDeinterlaceMode_Weave;
  settings.ulCreationFlags = cudaVideoCreate_PreferCUVID;
  settings.ulMaxWidth = room.width;
  settings.ulMaxHeight = room.height;
  settings.ulNumDecodeSurfaces = room.surfaces;
  settings.ulNumOutputSurfaces = output_surfaces;
  ledger.add_decoder(estimated_bytes(kind, room), [&] {
    check(nvcuvid().cuvidCreateDecoder(&handle_, &settings), "create an NVDEC decoder");
  });
}

HardwareDecoder::~HardwareDecoder() {
  nvcuvid().cuvidDestroyDecoder(handle_);
  ledger_.remove_decoder(estimated_bytes(kind_, room_));
}

unsigned HardwareDecoder::plane_rows() const noexcept { return even(size_.height); }

bool HardwareDecoder::fits(const StreamKind& kind, const Capacity& needed) const noexcept {
  return kind == kind_ && needed.width <= room_.width && needed.height <= room_.height &&
         needed.surfaces <= room_.surfaces;
}

bool HardwareDecoder::has_size(const Capacity& needed) const noexcept {
  return needed.width == size_.width && needed.height == size_.height;
}

CUresult HardwareDecoder::decode(CUVIDPICPARAMS& picture) {
  most_coded_bytes_ = std::max<std::size_t>(most_coded_bytes_, picture.nBitstreamDataLen);
  return nvcuvid().cuvidDecodePicture(handle_, &picture);
}

void HardwareDecoder::resize(const Capacity& needed) {
  if (has_size(needed)) return;
  holds_other_sizes_ = holds_other_sizes_ || most_coded_bytes_ > 0;
  reconfigure(needed);
}

bool HardwareDecoder::can_be_wiped() const noexcept {
  return is_wiped_by_reconfiguring(kind_.codec) || (can_wipe_vp9(*this) && !holds_other_sizes_);
}

bool HardwareDecoder::serves(const VideoIdentity& video) const noexcept {
  return !video.expired() && video.lock() == video_.lock();
}

bool HardwareDecoder::can_serve(const VideoIdentity& video) const noexcept {
  return serves(video) || can_be_wiped();
}

bool HardwareDecoder::is_of_no_use() const noexcept { return video_.expired() && !can_be_wiped(); }

void HardwareDecoder::serve(const VideoIdentity& video, const Capacity& needed, const Stream& stream) {
  if (!serves(video)) {
    kind_.codec == cudaVideoCodec_VP9 ? wipe_vp9(*this, stream) : reconfigure(size_);
    video_ = video;
    most_coded_bytes_ = 0;
    holds_other_sizes_ = false;
  }
  resize(needed);
}

void HardwareDecoder::reconfigure(const Capacity& size) {
  CUVIDRECONFIGUREDECODERINFO settings{};
  set_size(settings, size);
  settings.ulNumDecodeSurfaces = room_.surfaces;
  check(nvcuvid().cuvidReconfigureDecoder(handle_, &settings), "resize an NVDEC decoder");
  size_ = size;
}

}  // namespace cuvio::detail
