#include "transcode/caption_queue.hpp"

#include <algorithm>
#include <cmath>

namespace cuvio::detail {
namespace {

constexpr double pairs_per_second = 600;
constexpr double fields_per_second = 60 / 1.001;

// A triple's first byte says whether it is valid, and its type: field 1, field 2, or one of two for CEA-708.
constexpr std::uint8_t valid_bit = 4;
constexpr std::uint8_t type_bits = 3;
constexpr std::uint8_t field_1_marker = 0xfc;
constexpr std::uint8_t digital_padding_marker = 0xfa;
constexpr std::uint8_t null_character = 0x80;

// So many null pairs may wait. With none, a null could come between the two copies of a control code.
constexpr std::size_t slack_pairs = 3;

}  // namespace

void CaptionQueue::add(std::span<const std::uint8_t> captions) {
  has_captions_ = has_captions_ || !captions.empty();
  for (; captions.size() >= 3; captions = captions.subspan(3)) {
    if ((captions[0] & valid_bit) == 0) continue;
    const std::size_t type = captions[0] & type_bits;
    (type < fields_.size() ? fields_[type] : digital_).push_back({captions[0], captions[1], captions[2]});
  }
}

std::vector<std::uint8_t> CaptionQueue::take(bool is_last) {
  std::vector<std::uint8_t> captions;
  if (!has_captions_) return captions;
  const auto put = [&](Triples& waiting, const Triple& padding) {
    const Triple& triple = waiting.empty() ? padding : waiting.front();
    captions.insert(captions.end(), triple.begin(), triple.end());
    if (!waiting.empty()) waiting.pop_front();
  };
  // A source that sends more than the standard allows gets as much, so that its captions do not fall behind.
  const auto is_behind = [&](const Triples& waiting, double per_second) {
    return static_cast<double>(waiting.size()) > (is_last ? 0 : per_second);
  };

  const std::int64_t due = std::llround(static_cast<double>(++frames_) * fields_per_second / rate_);
  for (; field_slots_ < due; ++field_slots_) {
    const auto field = static_cast<std::uint8_t>(field_slots_ % 2);
    put(fields_[field], {static_cast<std::uint8_t>(field_1_marker | field), null_character, null_character});
  }
  for (Triples& waiting : fields_) {
    while (waiting.size() > slack_pairs && ((waiting.front()[1] | waiting.front()[2]) & ~null_character) == 0)
      waiting.pop_front();
    while (is_behind(waiting, fields_per_second / 2)) put(waiting, {});
  }
  const auto triples = static_cast<std::size_t>(std::max(1L, std::lround(pairs_per_second / rate_)));
  while (captions.size() < 3 * triples || is_behind(digital_, pairs_per_second))
    put(digital_, {digital_padding_marker, 0, 0});
  return captions;
}

}  // namespace cuvio::detail
