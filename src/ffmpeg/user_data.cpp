#include "ffmpeg/user_data.hpp"

#include <algorithm>
#include <string_view>

namespace cuvio::detail {

void add_user_data(std::span<const std::uint8_t> payload, FrameProperties& frame) {
  UserData data;
  if (payload.size() < data.uuid.size()) return;
  const auto bytes = payload.subspan(data.uuid.size());
  // These describe the encoder. In another encoder's stream, x264's would make decoders mend its faults.
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.starts_with("x264 - core") || text.starts_with("x265 (build")) return;
  std::ranges::copy(payload.first(data.uuid.size()), data.uuid.begin());
  data.bytes.assign(bytes.begin(), bytes.end());
  frame.user_data.push_back(std::move(data));
}

std::vector<std::uint8_t> payload_of(const UserData& data) {
  std::vector<std::uint8_t> payload(data.uuid.size() + data.bytes.size());
  std::ranges::copy(data.bytes, std::ranges::copy(data.uuid, payload.begin()).out);
  return payload;
}

void copy_messages(const AVFrame& source, FrameProperties& target) {
  for (const AVFrameSideData* side : std::span(source.side_data, source.nb_side_data)) {
    if (side->type == AV_FRAME_DATA_SEI_UNREGISTERED) add_user_data({side->data, side->size}, target);
    if (side->type == AV_FRAME_DATA_A53_CC) {
      const std::size_t whole = side->size - side->size % caption_triple_bytes;
      target.captions.insert(target.captions.end(), side->data, side->data + whole);
    }
  }
}

void copy_messages(const FrameProperties& source, AVFrame& target) {
  const auto add = [&](AVFrameSideDataType type, const std::vector<std::uint8_t>& bytes) {
    std::ranges::copy(bytes, allocated(av_frame_new_side_data(&target, type, bytes.size()))->data);
  };
  if (!source.captions.empty()) add(AV_FRAME_DATA_A53_CC, source.captions);
  for (const UserData& data : source.user_data) add(AV_FRAME_DATA_SEI_UNREGISTERED, payload_of(data));
}

}  // namespace cuvio::detail
