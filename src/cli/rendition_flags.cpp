#include "rendition_flags.hpp"

#include "cuvio/error.hpp"

namespace cuvio::cli {

void RenditionFlags::add_to(Command& command, WriterOptions& writer) {
  command.heading("Several sizes, and segments (OUT.m3u8 or OUT_%05d.mp4)");
  command.option("--renditions", "SIZE[@RATE],...",
                 "Sizes with the same key frames: 1080p@5M,720p@3M,360p@800k",
                 [this](const std::string& text) {
                   for (const std::string& rung : split(text, ",")) {
                     const std::size_t at = rung.find('@');
                     rungs_.push_back({parse_size(rung.substr(0, at)),
                                       at == std::string::npos ? 0 : parse_bitrate(rung.substr(at + 1))});
                   }
                 });
  command.option("--segment", "TIME", "The length of HLS's segments or of numbered files; by default 6 s",
                 [this, &writer](const std::string& text) {
                   writer.segment_seconds = parse_seconds(text);
                   has_segments_ = true;
                 });
  command.option("--segment-window", "N", "Keep only the last N segments, which makes HLS live",
                 [this, &writer](const std::string& text) {
                   writer.segment_window = static_cast<int>(parse_integer(text, 1, 1'000'000));
                   has_segments_ = true;
                 });
}

bool RenditionFlags::asks_for_numbered_files(const std::string& output) const {
  const std::size_t percent = output.rfind('%');
  const std::size_t letter = output.find_first_not_of("0123456789", percent + 1);
  const bool has_numbers =
      percent != std::string::npos && letter != std::string::npos && output[letter] == 'd';
  return has_segments_ && has_numbers && !lower_case(output).ends_with(".m3u8");
}

std::vector<Rendition> RenditionFlags::renditions(const Compression& common) const {
  std::vector<Rendition> renditions;
  for (const Rung& rung : rungs_) {
    if (rung.bitrate == 0 && common.bitrate != 0 && rungs_.size() > 1) {
      throw Error(ErrorCode::invalid_argument,
                  "one --bitrate does not suit several sizes; give each its own, as in 720p@3M");
    }
    Compression own = common;
    if (rung.bitrate != 0) (common.quality ? own.max_bitrate : own.bitrate) = rung.bitrate;
    renditions.push_back({rung.size.width, rung.size.height, own});
  }
  return renditions;
}

}  // namespace cuvio::cli
