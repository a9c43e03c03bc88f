#include "decode/decoder_pool.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "base/log.hpp"
#include "context/context_state.hpp"
#include "decode/vp9_wipe.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::detail {
namespace {

// Each picture is copied out on the stream that maps the next, so one output surface does.
constexpr unsigned output_surfaces = 1;

// About what it costs to open and close a decoder.
constexpr std::chrono::milliseconds longest_wait{100};

// A decoder is given room for larger clips that the context has met, up to this much more than it needs.
constexpr std::size_t max_waste = 8;

std::size_t area(const Capacity& size) { return std::size_t{size.width} * size.height; }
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

/// Holds the pool as a context's resource.
struct PoolSlot {
  std::once_flag made;
  std::shared_ptr<DecoderPool> pool;
};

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

DecoderPool& DecoderPool::of(const Context& context) {
  // The ledger is made first, so that it goes last.
  Ledger& ledger = Ledger::of(context);
  auto& slot = ContextState::of(context).resource<PoolSlot>();
  std::call_once(slot.made, [&] {
    slot.pool = std::make_shared<DecoderPool>(ledger);
    ledger.watch(slot.pool);
  });
  return *slot.pool;
}

std::unique_ptr<HardwareDecoder> DecoderPool::take(const StreamKind& kind, const Capacity& needed,
                                                   const CUVIDDECODECAPS& caps, const VideoIdentity& video,
                                                   const Stream& stream) {
  for (;;) {
    std::unique_ptr<HardwareDecoder> decoder = take_idle(kind, needed, video, {});
    if (!decoder) {
      // The driver makes decoders one at a time anyway. By the time it is this one's turn, another may be
      // idle.
      const std::lock_guard turn(creating_);
      decoder = take_idle(kind, needed, video, patience());
      if (!decoder) return create(kind, needed, caps, video);
    }
    try {
      decoder->serve(video, needed, stream);
      return decoder;
    } catch (const Error& error) {
      write_log(LogLevel::debug, error.what());
    }
  }
}

std::chrono::milliseconds DecoderPool::patience() {
  const int many = ledger_.limits().busy_decoders;
  const int decoders = ledger_.use().decoders;
  const std::lock_guard lock(mutex_);
  return many > 0 && decoders - std::ssize(idle_) >= many ? longest_wait : std::chrono::milliseconds();
}

std::unique_ptr<HardwareDecoder> DecoderPool::take_idle(const StreamKind& kind, const Capacity& needed,
                                                        const VideoIdentity& video,
                                                        std::chrono::milliseconds wait) {
  const auto suits = [&](const auto& each) { return each->fits(kind, needed) && each->can_serve(video); };
  const auto cost = [&](const auto& each) {
    return std::tuple(!suits(each), !each->serves(video), area(each->room()));
  };
  Decoders surplus;  // Destroyed after the lock is dropped.
  std::unique_lock lock(mutex_);
  for (auto next = idle_.begin(); next != idle_.end();) {
    const auto decoder = next++;
    if ((*decoder)->is_of_no_use()) surplus.splice(surplus.end(), idle_, decoder);
  }
  if (!given_back_.wait_for(lock, wait, [&] { return std::ranges::any_of(idle_, suits); })) return nullptr;
  const auto best = std::ranges::min_element(idle_, {}, cost);
  std::unique_ptr<HardwareDecoder> decoder = std::move(*best);
  idle_.erase(best);
  return decoder;
}

std::unique_ptr<HardwareDecoder> DecoderPool::create(const StreamKind& kind, const Capacity& needed,
                                                     const CUVIDDECODECAPS& caps,
                                                     const VideoIdentity& video) {
  const Capacity room = room_for(kind, needed, caps);
  try {
    return std::make_unique<HardwareDecoder>(ledger_, kind, needed, room, video);
  } catch (const Error&) {
    if (room == needed) throw;
    return std::make_unique<HardwareDecoder>(ledger_, kind, needed, needed, video);
  }
}

Capacity DecoderPool::room_for(const StreamKind& kind, const Capacity& needed, const CUVIDDECODECAPS& caps) {
  if (ledger_.limits().idle_decoders == 0) return needed;
  const std::lock_guard lock(mutex_);
  Capacity& largest = largest_[kind];
  const Capacity grown{std::max(largest.width, needed.width), std::max(largest.height, needed.height),
                       std::max(largest.surfaces, needed.surfaces)};
  const bool worthwhile = area(grown) <= max_waste * area(needed) && area(grown) / 256 <= caps.nMaxMBCount;
  if (worthwhile) largest = grown;
  return worthwhile ? grown : needed;
}

void DecoderPool::give_back(std::unique_ptr<HardwareDecoder> decoder) {
  const auto limit = static_cast<std::size_t>(ledger_.limits().idle_decoders);
  Decoders surplus;  // Destroyed after the lock is dropped.
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(decoder));
  while (idle_.size() > limit) surplus.splice(surplus.end(), idle_, idle_.begin());
  given_back_.notify_all();
}

void DecoderPool::reclaim() {
  Decoders surplus;
  const std::lock_guard lock(mutex_);
  surplus.swap(idle_);
  largest_.clear();
}

}  // namespace cuvio::detail
