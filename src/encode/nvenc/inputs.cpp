#include "encode/nvenc/inputs.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "context/context_state.hpp"
#include "frame/frame_buffer.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::detail {
inline namespace CUVIO_NVENC_API {
namespace {

const Plane& first_plane(const Frame& frame) { return FrameBuffer::of(frame)->planes()[0]; }

/// NVENC is told one address, pitch and row count, and finds the other planes from them.
/// Returns that row count, or 0 if none describes the frame.
int rows_to_register(const Frame& frame) {
  const FrameBuffer& buffer = *FrameBuffer::of(frame);
  const Planes& planes = buffer.planes();
  const LayoutTraits& layout = traits(frame.format().layout);
  const auto pitch = static_cast<std::ptrdiff_t>(planes[0].pitch);
  // The header asks for a pitch of 4 bytes, but cards are reported to fault unless each plane's is one of 16.
  if (reinterpret_cast<std::uintptr_t>(planes[0].data) % 256 != 0 || pitch % 32 != 0) return 0;
  if (layout.planes == 1) return frame.height();

  // The library's frames own the padding rows of their last plane; the application's may not.
  const std::ptrdiff_t rows =
      buffer.is_wrapped() ? frame.height() : (planes[1].data - planes[0].data) / pitch;
  const std::ptrdiff_t chroma_pitch = layout.planes == 3 ? pitch >> layout.chroma_shift_x : pitch;
  const std::uint8_t* expected = planes[0].data + pitch * rows;
  for (int index = 1; index < layout.planes; ++index) {
    if (planes[index].data != expected || static_cast<std::ptrdiff_t>(planes[index].pitch) != chroma_pitch) {
      return 0;
    }
    expected += chroma_pitch * (rows >> layout.chroma_shift_y);
  }
  return static_cast<int>(rows);
}

}  // namespace

NvencInputs::NvencInputs(const NvencSession& session, NV_ENC_BUFFER_FORMAT format, CUstream stream)
    : session_(session), format_(format), stream_(stream) {}

NvencInputs::~NvencInputs() {
  release_in(session_.context(), [this] {
    for (const auto& [address, registration] : registrations_) {
      if (registration.mapped != nullptr)
        session_.call(&NvencApi::nvEncUnmapInputResource, registration.mapped);
      session_.call(&NvencApi::nvEncUnregisterResource, registration.handle);
    }
  });
}

NvencInputs::Mapped NvencInputs::map(const Frame& frame) {
  Frame input = registered(frame);
  const void* const address = first_plane(input).data;
  Registration& registration = registrations_.at(address);
  // NVENC reads on the stream. Holding the frame until unmap() is what keeps its memory from being reused.
  static_cast<void>(input.access(stream_));
  if (registration.mapped == nullptr) {
    NV_ENC_MAP_INPUT_RESOURCE mapping{};
    mapping.version = NV_ENC_MAP_INPUT_RESOURCE_VER;
    mapping.registeredResource = registration.handle;
    session_.check(session_.call(&NvencApi::nvEncMapInputResource, &mapping), "map a frame");
    registration.mapped = mapping.mappedResource;
  }
  ++registration.uses;
  return {std::move(input), address, registration.mapped, registration.pitch};
}

void NvencInputs::unmap(const Mapped& input) {
  Registration& registration = registrations_.at(input.address);
  if (--registration.uses > 0) return;
  session_.check(session_.call(&NvencApi::nvEncUnmapInputResource, registration.mapped), "unmap a frame");
  registration.mapped = nullptr;
  if (!registration.wrapped) return;
  session_.check(session_.call(&NvencApi::nvEncUnregisterResource, registration.handle),
                 "unregister a frame");
  registrations_.erase(input.address);
}

/// The frame, or a copy of it, with an entry in `registrations_`.
Frame NvencInputs::registered(const Frame& frame) {
  const bool wrapped = FrameBuffer::of(frame)->is_wrapped();
  if (rows_to_register(frame) != 0 && (wrapped || !copies_pooled_frames_)) {
    const auto known = registrations_.find(first_plane(frame).data);
    if (known != registrations_.end()) {
      if (known->second.pitch == first_plane(frame).pitch) return frame;
    } else if (wrapped) {
      // Some kinds of the application's memory, such as stream-ordered allocations, may be refused.
      if (try_register(frame) == NV_ENC_SUCCESS) return frame;
    } else if (register_own(frame) == NV_ENC_SUCCESS) {
      return frame;
    } else {
      // A pool cuts its frames from larger allocations, and NVENC is not documented to take such an address.
      copies_pooled_frames_ = true;
      write_log(LogLevel::debug, "NVENC does not register the pool's frames, so each is copied");
    }
  }
  Frame own = idle_copy_for(frame);
  if (!registrations_.contains(first_plane(own).data)) session_.check(register_own(own), "register a frame");
  copy(frame, own, stream_);
  return own;
}

Frame NvencInputs::idle_copy_for(const Frame& frame) {
  const auto idle = std::ranges::find_if(copies_, [&](const Frame& each) {
    const auto known = registrations_.find(first_plane(each).data);
    return known == registrations_.end() || known->second.mapped == nullptr;
  });
  if (idle != copies_.end()) return *idle;
  return copies_.emplace_back(session_.context(), frame.format(), frame.width(), frame.height());
}

NVENCSTATUS NvencInputs::register_own(const Frame& frame) {
  unregister_idle(true);
  if (try_register(frame) == NV_ENC_SUCCESS) return NV_ENC_SUCCESS;
  unregister_idle(false);  // The driver may have no room for more.
  return try_register(frame);
}

NVENCSTATUS NvencInputs::try_register(const Frame& frame) {
  const FrameBuffer& buffer = *FrameBuffer::of(frame);
  const Plane& plane = first_plane(frame);
  NV_ENC_REGISTER_RESOURCE resource{};
  resource.version = NV_ENC_REGISTER_RESOURCE_VER;
  resource.resourceType = NV_ENC_INPUT_RESOURCE_TYPE_CUDADEVICEPTR;
  resource.resourceToRegister = plane.data;
  resource.width = frame.width();
  resource.height = rows_to_register(frame);
  resource.pitch = static_cast<std::uint32_t>(plane.pitch);
  resource.bufferFormat = format_;
  resource.bufferUsage = NV_ENC_INPUT_IMAGE;
  const NVENCSTATUS status = session_.call(&NvencApi::nvEncRegisterResource, &resource);
  if (status == NV_ENC_SUCCESS) {
    registrations_[plane.data] = {buffer.owner(), buffer.is_wrapped(), plane.pitch,
                                  resource.registeredResource};
  }
  return status;
}

/// Memory is abandoned when only its registrations hold it: its frame, or its pool, has let it go.
void NvencInputs::unregister_idle(bool only_abandoned) {
  std::map<const void*, long> holds;
  for (const auto& [address, registration] : registrations_) ++holds[registration.owner.get()];
  for (auto next = registrations_.begin(); next != registrations_.end();) {
    const auto entry = next++;
    const Registration& registration = entry->second;
    long& held = holds[registration.owner.get()];
    if (registration.mapped != nullptr || (only_abandoned && registration.owner.use_count() > held)) continue;
    session_.check(session_.call(&NvencApi::nvEncUnregisterResource, registration.handle),
                   "unregister a frame");
    registrations_.erase(entry);
    --held;
  }
}

}  // namespace CUVIO_NVENC_API
}  // namespace cuvio::detail
