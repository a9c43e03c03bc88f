#include <algorithm>
#include <bit>
#include <cmath>

#include "demux/display_tags.hpp"

namespace cuvio::detail {
namespace {

enum ElementId : std::uint32_t {
  segment = 0x18538067,
  cluster = 0x1f43b675,
  track_list = 0x1654ae6b,
  track_entry = 0xae,
  video = 0xe0,
  pixel_width = 0xb0,
  pixel_height = 0xba,
  crop_bottom = 0x54aa,
  crop_top = 0x54bb,
  crop_left = 0x54cc,
  crop_right = 0x54dd,
  display_width = 0x54b0,
  display_height = 0x54ba,
  display_unit = 0x54b2,
  projection = 0x7670,
  projection_type = 0x7671,
  pose_yaw = 0x7673,
  pose_roll = 0x7675,
};

/// An EBML element, or the whole file.
struct Element {
  const ReadAt* read;
  std::uint64_t id = 0;
  std::int64_t body = 0;
  std::int64_t end = std::int64_t{1} << 62;

  /// A number whose first byte tells its length, with that mark.
  std::string marked_number_at(std::int64_t offset) const {
    const std::string first = (*read)(offset, 1);
    if (first.empty() || first[0] == 0) return {};
    return (*read)(offset, std::countl_zero(static_cast<std::uint8_t>(first[0])) + 1);
  }

  std::optional<Element> child_at(std::int64_t offset) const {
    const std::string name = offset < end ? marked_number_at(offset) : "";
    const std::string size = name.empty() ? "" : marked_number_at(offset + std::ssize(name));
    const std::int64_t start = offset + std::ssize(name) + std::ssize(size);
    if (size.empty() || start > end) return std::nullopt;
    const std::int64_t all_ones = (std::int64_t{1} << 7 * size.size()) - 1;  // Which means "unknown".
    const std::int64_t bytes = static_cast<std::int64_t>(from_big_endian(size)) & all_ones;
    return Element{read, from_big_endian(name), start,
                   bytes == all_ones ? end : std::min(end, start + bytes)};
  }

  /// The search starts behind `after`, and does not go on into the media.
  std::optional<Element> find(ElementId wanted, const Element* after = nullptr) const {
    std::optional<Element> child = child_at(after != nullptr ? after->end : body);
    for (; child && child->id != cluster; child = child_at(child->end)) {
      if (child->id == wanted) return child;
    }
    return std::nullopt;
  }

  std::string bytes_of(ElementId wanted) const {
    const std::optional<Element> child = find(wanted);
    return child && child->end - child->body <= 8 ? (*read)(child->body, child->end - child->body) : "";
  }

  /// 0 if it is missing, here and below.
  int integer(ElementId wanted) const {
    return static_cast<int>(std::min<std::uint64_t>(from_big_endian(bytes_of(wanted)), 1 << 24));
  }

  double real(ElementId wanted) const {
    const std::string bytes = bytes_of(wanted);
    const std::uint64_t bits = from_big_endian(bytes);
    return bytes.size() == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                             : std::bit_cast<double>(bits);
  }
};

/// A flat picture's pose: it is rolled anticlockwise, as seen after a yaw of 180 degrees has mirrored it.
std::optional<Orientation> orientation_of(const Element& picture) {
  const std::optional<Element> pose = picture.find(projection);
  if (!pose || pose->integer(projection_type) != 0) return std::nullopt;
  const double roll = pose->real(pose_roll);
  if (!(std::abs(roll) <= 360)) return std::nullopt;
  const bool mirror = std::abs(pose->real(pose_yaw)) == 180;
  return Orientation{static_cast<int>(4 - std::lround((mirror ? -roll : roll) / 90)) % 4 * 90, mirror};
}

DisplayTag tag_of(const Element& picture) {
  DisplayTag tag{picture.integer(pixel_width),
                 picture.integer(pixel_height),
                 {picture.integer(crop_left), picture.integer(crop_top), picture.integer(crop_right),
                  picture.integer(crop_bottom)}};
  tag.orientation = orientation_of(picture);
  // The size to show is that of what remains, and libavformat has taken it for the whole picture's.
  constexpr int unknown_unit = 4;
  const std::int64_t width = tag.width - tag.margins.left - tag.margins.right;
  const std::int64_t height = tag.height - tag.margins.top - tag.margins.bottom;
  Rational aspect;
  av_reduce(&aspect.num, &aspect.den, picture.integer(display_width) * height,
            picture.integer(display_height) * width, 65535);
  if (tag.margins != Margins{} && aspect.known() && picture.integer(display_unit) < unknown_unit) {
    tag.pixel_aspect = aspect;
  }
  return tag;
}

}  // namespace

std::optional<std::int64_t> matroska_stated_size(const ReadAt& read) {
  const Element file{&read};
  const std::optional<Element> whole = file.find(segment);
  return whole && whole->end < file.end ? std::optional(whole->end) : std::nullopt;
}

DisplayTags matroska_display_tags(const ReadAt& read) {
  const std::optional<Element> whole = Element{&read}.find(segment);
  const std::optional<Element> tracks = whole ? whole->find(track_list) : std::nullopt;
  if (!tracks) return {};
  DisplayTags tags;
  for (auto track = tracks->find(track_entry); track; track = tracks->find(track_entry, &*track)) {
    if (const std::optional<Element> picture = track->find(video)) {
      tags.emplace(static_cast<int>(tags.size()), tag_of(*picture));
    }
  }
  return tags;
}

}  // namespace cuvio::detail
