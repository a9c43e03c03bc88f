#include "bitstream/second_fields.hpp"

#include <algorithm>
#include <utility>

namespace cuvio::detail {

SecondFields::SecondFields(const Track& track) {
  if (track.codec == "h264" && track.video.appearance.field_order != FieldOrder::progressive)
    scanner_ = PictureScanner::make(track);
}

void SecondFields::observe(const Packet& packet, const StreamHeaders& headers) {
  constexpr std::size_t most_waiting = 64;  // More than any decoder holds back.
  FrameProperties field{.pts = std::exchange(last_pts_, packet.pts)};
  if (!scanner_ || !scanner_->scan(packet).second_field) return;
  headers.read_messages(packet, field);
  if (field.captions.empty() && field.user_data.empty()) return;
  waiting_.push_back(std::move(field));
  if (waiting_.size() > most_waiting) waiting_.pop_front();
}

void SecondFields::add_to(FrameProperties& frame) {
  const auto field = std::ranges::find(waiting_, frame.pts, &FrameProperties::pts);
  if (field == waiting_.end()) return;
  frame.captions.insert(frame.captions.end(), field->captions.begin(), field->captions.end());
  frame.user_data.insert(frame.user_data.end(), field->user_data.begin(), field->user_data.end());
  waiting_.erase(field);
}

}  // namespace cuvio::detail
