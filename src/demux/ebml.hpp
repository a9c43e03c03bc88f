#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <string>

#include "demux/iso_boxes.hpp"

namespace cuvio::detail {

/// An EBML element, or the whole file.
struct EbmlElement {
  static constexpr std::uint32_t cluster = 0x1f43b675;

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

  std::optional<EbmlElement> child_at(std::int64_t offset) const {
    const std::string name = offset < end ? marked_number_at(offset) : "";
    const std::string size = name.empty() ? "" : marked_number_at(offset + std::ssize(name));
    const std::int64_t start = offset + std::ssize(name) + std::ssize(size);
    if (size.empty() || start > end) return std::nullopt;
    const std::int64_t all_ones = (std::int64_t{1} << 7 * size.size()) - 1;  // Which means "unknown".
    const std::int64_t bytes = static_cast<std::int64_t>(from_big_endian(size)) & all_ones;
    return EbmlElement{read, from_big_endian(name), start,
                       bytes == all_ones ? end : std::min(end, start + bytes)};
  }

  /// The search starts behind `after`, and does not go on into the media.
  std::optional<EbmlElement> find(std::uint32_t wanted, const EbmlElement* after = nullptr) const {
    std::optional<EbmlElement> child = child_at(after != nullptr ? after->end : body);
    for (; child && child->id != cluster; child = child_at(child->end)) {
      if (child->id == wanted) return child;
    }
    return std::nullopt;
  }

  std::string bytes_of(std::uint32_t wanted) const {
    const std::optional<EbmlElement> child = find(wanted);
    return child && child->end - child->body <= 8 ? (*read)(child->body, child->end - child->body) : "";
  }

  /// 0 if it is missing, here and below.
  std::int64_t number(std::uint32_t wanted) const {
    return static_cast<std::int64_t>(std::min(from_big_endian(bytes_of(wanted)), std::uint64_t{1} << 60));
  }

  int integer(std::uint32_t wanted) const {
    return static_cast<int>(std::min<std::int64_t>(number(wanted), 1 << 24));
  }

  double real(std::uint32_t wanted) const {
    const std::string bytes = bytes_of(wanted);
    const std::uint64_t bits = from_big_endian(bytes);
    return bytes.size() == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                             : std::bit_cast<double>(bits);
  }
};

}  // namespace cuvio::detail
