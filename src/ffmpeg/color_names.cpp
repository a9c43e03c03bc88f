#include "cuvio/appearance.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio {
namespace {

template <class Tag, class AvTag>
std::string name_of(Tag tag, const char* (*av_name)(AvTag)) {
  if (tag == Tag::unspecified) return "unspecified";
  const char* const name = av_name(static_cast<AvTag>(tag));
  return name != nullptr ? name : std::to_string(static_cast<int>(tag));
}

}  // namespace

std::string to_string(ColorMatrix matrix) { return name_of(matrix, av_color_space_name); }
std::string to_string(ColorPrimaries primaries) { return name_of(primaries, av_color_primaries_name); }
std::string to_string(ColorTransfer transfer) { return name_of(transfer, av_color_transfer_name); }

std::string to_string(ColorRange range) {
  if (range == ColorRange::unspecified) return "unspecified";
  return range == ColorRange::full ? "full" : "limited";
}

}  // namespace cuvio
