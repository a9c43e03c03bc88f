#include <cmath>

#include "demux/display_tags.hpp"
#include "demux/ebml.hpp"

namespace cuvio::detail {
namespace {

enum ElementId : std::uint32_t {
  segment = 0x18538067,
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

/// A flat picture's pose: it is rolled anticlockwise, as seen after a yaw of 180 degrees has mirrored it.
std::optional<Orientation> orientation_of(const EbmlElement& picture) {
  const std::optional<EbmlElement> pose = picture.find(projection);
  if (!pose || pose->integer(projection_type) != 0) return std::nullopt;
  const double roll = pose->real(pose_roll);
  if (!(std::abs(roll) <= 360)) return std::nullopt;
  const bool mirror = std::abs(pose->real(pose_yaw)) == 180;
  return Orientation{static_cast<int>(4 - std::lround((mirror ? -roll : roll) / 90)) % 4 * 90, mirror};
}

DisplayTag tag_of(const EbmlElement& picture) {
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
  const EbmlElement file{&read};
  const std::optional<EbmlElement> whole = file.find(segment);
  return whole && whole->end < file.end ? std::optional(whole->end) : std::nullopt;
}

DisplayTags matroska_display_tags(const ReadAt& read) {
  const std::optional<EbmlElement> whole = EbmlElement{&read}.find(segment);
  const std::optional<EbmlElement> tracks = whole ? whole->find(track_list) : std::nullopt;
  if (!tracks) return {};
  DisplayTags tags;
  for (auto track = tracks->find(track_entry); track; track = tracks->find(track_entry, &*track)) {
    if (const std::optional<EbmlElement> picture = track->find(video)) {
      tags.emplace(static_cast<int>(tags.size()), tag_of(*picture));
    }
  }
  return tags;
}

}  // namespace cuvio::detail
