#pragma once

#include <map>
#include <memory>
#include <vector>

#include "encode/nvenc/session.hpp"

namespace cuvio::detail {
inline namespace CUVIO_NVENC_API {

/// Makes frames readable by an NVENC session, where they lie. The library's frames are registered once, for
/// as long as their memory is pooled; the application's for as long as they are mapped, so that it gets its
/// memory back. The context must be current for all but destruction.
class NvencInputs {
 public:
  /// A frame that NVENC may read until unmap().
  struct Mapped {
    Frame frame;
    const void* address = nullptr;
    NV_ENC_INPUT_PTR handle = nullptr;
    std::size_t pitch = 0;
  };

  /// `stream` is the session's input stream.
  NvencInputs(const NvencSession& session, NV_ENC_BUFFER_FORMAT format, CUstream stream);
  ~NvencInputs();

  NvencInputs(const NvencInputs&) = delete;
  NvencInputs& operator=(const NvencInputs&) = delete;

  /// Orders the stream after the frame's producers. A frame that NVENC cannot address is copied first.
  Mapped map(const Frame& frame);
  void unmap(const Mapped& input);

 private:
  struct Registration {
    std::shared_ptr<void> owner;  // Memory must outlive its registration.
    bool wrapped = false;
    std::size_t pitch = 0;
    NV_ENC_REGISTERED_PTR handle = nullptr;
    NV_ENC_INPUT_PTR mapped = nullptr;
    int uses = 0;  // One frame can be sent several times.
  };

  NVENCSTATUS try_register(const Frame& frame);
  NVENCSTATUS register_own(const Frame& frame);
  Frame registered(const Frame& frame);
  Frame idle_copy_for(const Frame& frame);
  void unregister_idle(bool only_abandoned);

  const NvencSession& session_;
  NV_ENC_BUFFER_FORMAT format_;
  CUstream stream_;
  std::vector<Frame> copies_;  // Each is an allocation of its own.
  bool copies_pooled_frames_ = false;
  std::map<const void*, Registration> registrations_;
};

}  // namespace CUVIO_NVENC_API
}  // namespace cuvio::detail
