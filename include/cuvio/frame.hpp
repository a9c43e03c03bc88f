#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "cuvio/appearance.hpp"
#include "cuvio/context.hpp"
#include "cuvio/pixel_format.hpp"
#include "cuvio/time.hpp"

namespace cuvio {

namespace detail {
class FrameBuffer;
}

enum class Memory {
  device,  ///< On the context's GPU. On the CPU context it means host memory.
  host,    ///< In host memory. A GPU context's pools pin it, so that copies run beside other work.
};

/// A view of one plane's rows. It is a plain value that a kernel can take as an argument.
struct Plane {
  std::uint8_t* data = nullptr;
  std::size_t pitch = 0;  ///< Bytes from one row to the next.
  int width = 0;          ///< In pixels of this plane.
  int height = 0;
};

/// An application's own bytes in a picture of H.264 or HEVC: an SEI message of unregistered user data.
struct UserData {
  std::array<std::uint8_t, 16> uuid = {};  ///< Tells whose they are.
  std::vector<std::uint8_t> bytes = {};

  friend bool operator==(const UserData&, const UserData&) = default;
};

/// What a frame carries beside its pixels.
struct FrameProperties {
  std::int64_t pts = no_timestamp;  ///< When to show it, in units of `time_base`.
  std::int64_t duration = 0;        ///< In units of `time_base`; 0 if unknown.
  Rational time_base = {};
  Appearance appearance = {};
  bool key_frame = false;  ///< The container marked its packet as a place to start decoding.
  bool damaged = false;    ///< Its pixels may be wrong: an error was met in it or in a frame it builds on.

  /// Closed captions (CEA-608 and CEA-708), as the cc_data of ATSC A/53: three bytes for each pair. They are
  /// read from H.264, HEVC and MPEG-2, and written to H.264 and HEVC.
  std::vector<std::uint8_t> captions = {};

  /// Read from and written to H.264 and HEVC. The signatures of x264 and x265 are not among it.
  std::vector<UserData> user_data = {};

  /// `pts` in seconds; NaN if that is unknown.
  CUVIO_API double seconds() const noexcept;

  friend bool operator==(const FrameProperties&, const FrameProperties&) = default;
};

/// Pixels that the application owns, for Frame::wrap().
struct ExternalPixels {
  Memory memory = Memory::device;
  PixelFormat format = {};
  int width = 0;
  int height = 0;
  std::array<void*, max_planes> planes = {};
  std::array<std::size_t, max_planes> pitches = {};  ///< 0 means that rows have no padding.

  /// The stream whose queued work produces the pixels. Leave it unset if they are complete.
  std::optional<CUstream> stream = {};

  /// Called once, on the thread that drops the last reference, after the GPU has finished with the
  /// memory. It is not called if wrap() throws. It must not throw.
  std::function<void()> release = {};
};

/// Permission to read and write a frame's pixels, for as long as this object lives. It keeps them alive.
class CUVIO_API FrameAccess {
 public:
  ~FrameAccess();
  FrameAccess(FrameAccess&& other) noexcept;
  FrameAccess& operator=(FrameAccess&& other) noexcept;

  /// Throws ErrorCode::invalid_argument if the format has no such plane.
  Plane plane(int index) const;

 private:
  friend class Frame;
  FrameAccess(std::shared_ptr<detail::FrameBuffer> buffer, std::optional<CUstream> stream);

  std::shared_ptr<detail::FrameBuffer> buffer_;
  std::optional<CUstream> stream_;
  std::uint64_t opened_at_ = 0;
};

/// One picture. Copies share the pixels, and each has its own properties.
///
/// A frame may outlive the decoder or pool that it came from, and may move between threads. Its const
/// members are safe from several threads at once.
class CUVIO_API Frame : public FrameProperties {
 public:
  /// A frame with no pixels. All but assignment and the test for pixels throw ErrorCode::invalid_argument.
  Frame() = default;

  /// A frame with uninitialised pixels, allocated for it alone. For many frames use a FramePool.
  Frame(const Context& context, PixelFormat format, int width, int height, Memory memory = Memory::device);

  /// A frame over the application's memory, with no copy.
  /// Throws ErrorCode::wrong_context if device memory belongs to another context.
  static Frame wrap(const Context& context, ExternalPixels pixels);

  explicit operator bool() const noexcept { return buffer_ != nullptr; }

  const Context& context() const;
  Memory memory() const;
  PixelFormat format() const;
  int width() const;
  int height() const;

  /// Opens the pixels to work queued on `stream`, which is made to wait for all accesses closed so far.
  /// Closing it makes later accesses, and reuse of the memory, wait for the work queued in between.
  /// The host waits for neither. The stream must outlive the access.
  /// Throws ErrorCode::wrong_context if the stream belongs to another context.
  [[nodiscard]] FrameAccess access(CUstream stream) const;

  /// Opens the pixels after sleeping until all accesses closed so far have finished. This is the way to
  /// read a host frame. Work started under it must have finished when it closes.
  [[nodiscard]] FrameAccess access() const;

  /// This frame if it is in host memory, else a new copy there.
  Frame to_host() const;

  /// This frame if it is in the memory of that context's device, else a new copy there, made by transfer().
  Frame to(const Context& destination) const;

  /// Takes another frame's timestamp, appearance and flags.
  void set_properties(const FrameProperties& properties) { FrameProperties::operator=(properties); }

 private:
  friend class detail::FrameBuffer;
  const detail::FrameBuffer& buffer() const;

  std::shared_ptr<detail::FrameBuffer> buffer_;
};

/// Copies pixels and properties between frames of one size and format, in host or device memory.
/// The copy is queued on `stream`; between two host frames it is done at once.
/// Throws ErrorCode::wrong_context if the frames belong to different CUDA contexts.
CUVIO_API void copy(const Frame& source, Frame& target, CUstream stream);

/// copy() between any two contexts, and so between GPUs: directly where peer access is enabled, else through
/// the host. Later accesses to either frame wait for it. The host waits only if one frame is the CPU's.
CUVIO_API void transfer(const Frame& source, Frame& target);

}  // namespace cuvio
