#pragma once

#include "base/fail.hpp"
#include "cuvio/frame.hpp"
#include "decode/hardware_decoder.hpp"

namespace cuvio::detail {

/// Keeps a decoded picture mapped, and unmaps it without waiting: the next one is mapped on the same stream.
class MappedPicture {
 public:
  MappedPicture(const HardwareDecoder& decoder, const CUVIDPARSERDISPINFO& picture, CUstream stream)
      : decoder_(decoder) {
    CUVIDPROCPARAMS settings{};
    settings.progressive_frame = picture.progressive_frame;
    settings.top_field_first = picture.top_field_first;
    settings.unpaired_field = picture.repeat_first_field < 0 ? 1 : 0;
    settings.output_stream = stream;
    check(nvcuvid().cuvidMapVideoFrame64(decoder.handle(), picture.picture_index, &address_, &pitch_,
                                         &settings),
          "fetch a picture from NVDEC");
  }
  ~MappedPicture() { nvcuvid().cuvidUnmapVideoFrame64(decoder_.handle(), address_); }
  MappedPicture(const MappedPicture&) = delete;
  MappedPicture& operator=(const MappedPicture&) = delete;

  Plane plane(int index, std::size_t left_bytes, int top) const {
    const std::size_t row = std::size_t{decoder_.plane_rows()} * index + top;
    return {reinterpret_cast<std::uint8_t*>(address_ + row * pitch_ + left_bytes), pitch_};
  }

 private:
  const HardwareDecoder& decoder_;
  unsigned long long address_ = 0;
  unsigned pitch_ = 0;
};

}  // namespace cuvio::detail
