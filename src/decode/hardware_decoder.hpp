#pragma once

#include <memory>

#include "context/ledger.hpp"
#include "cuvio/stream.hpp"
#include "decode/nvdec_format.hpp"

namespace cuvio::detail {

/// The coded size and the number of pictures that a stream needs, or that a decoder has room for.
struct Capacity {
  unsigned width = 0;
  unsigned height = 0;
  unsigned surfaces = 0;

  friend bool operator==(const Capacity&, const Capacity&) = default;
};

/// Tells one video from another: it is a Track's `parameters`. An empty one is like no other.
using VideoIdentity = std::weak_ptr<const void>;

/// Owns one NVDEC decoder. It puts out whole coded pictures, so it holds no crop or colour of any stream.
/// All of it, the destructor too, needs the context to be current.
class HardwareDecoder {
 public:
  HardwareDecoder(Ledger& ledger, const StreamKind& kind, const Capacity& needed, const Capacity& room,
                  VideoIdentity video);
  ~HardwareDecoder();
  HardwareDecoder(const HardwareDecoder&) = delete;
  HardwareDecoder& operator=(const HardwareDecoder&) = delete;

  CUvideodecoder handle() const noexcept { return handle_; }
  const StreamKind& kind() const noexcept { return kind_; }
  const Capacity& size() const noexcept { return size_; }
  const Capacity& room() const noexcept { return room_; }

  /// Queues a picture, and returns the driver's answer.
  CUresult decode(CUVIDPICPARAMS& picture);

  /// The size of the largest coded picture of the video that it serves.
  std::size_t most_coded_bytes() const noexcept { return most_coded_bytes_; }

  /// The rows from one plane of a mapped picture to the next.
  unsigned plane_rows() const noexcept;

  bool fits(const StreamKind& kind, const Capacity& needed) const noexcept;

  bool has_size(const Capacity& needed) const noexcept;

  /// Changes the size, within room(). VP9's reference pictures are kept.
  void resize(const Capacity& needed);

  /// NVDEC fills the gaps in a damaged picture with what its surfaces hold, so a decoder serves another video
  /// only if they can be wiped.
  bool can_serve(const VideoIdentity& video) const noexcept;
  bool is_of_no_use() const noexcept;
  bool serves(const VideoIdentity& video) const noexcept;

  /// If it throws, the decoder is of no further use.
  void serve(const VideoIdentity& video, const Capacity& needed, const Stream& stream);

 private:
  bool can_be_wiped() const noexcept;
  void reconfigure(const Capacity& size);

  Ledger& ledger_;
  StreamKind kind_;
  Capacity size_;
  Capacity room_;
  VideoIdentity video_;  // Whose pictures it holds.
  std::size_t most_coded_bytes_ = 0;
  bool holds_other_sizes_ = false;  // Than `size_`.
  CUvideodecoder handle_ = nullptr;
};

}  // namespace cuvio::detail
