#pragma once

#include <string_view>
#include <utility>

#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// The containers whose structure the library knows, beyond what libavformat tells.
enum class InputKind { other, asf, avi, flv, gif, iso_media, ivf, matroska, mpeg_ts, mxf, ogg, y4m };

inline InputKind kind_of(const AVFormatContext& input) {
  using enum InputKind;
  constexpr std::pair<std::string_view, InputKind> kinds[] = {
      {"asf", asf},          {"avi", avi},           {"flv", flv},        {"mov", iso_media},
      {"ivf", ivf},          {"matroska", matroska}, {"mpegts", mpeg_ts}, {"ogg", ogg},
      {"yuv4mpegpipe", y4m}, {"gif", gif},           {"mxf", mxf}};
  const std::string_view names = input.iformat->name;
  for (const auto& [name, kind] : kinds) {
    if (name == names.substr(0, names.find(','))) return kind;
  }
  return other;
}

}  // namespace cuvio::detail
