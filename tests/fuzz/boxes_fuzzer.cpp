// MP4's boxes and Matroska's elements, where the library reads them itself.

#include "demux/display_tags.hpp"
#include "demux/subtitle_index.hpp"
#include "fuzzing.hpp"
#include "mux/hls/codecs.hpp"

namespace cuvio::fuzz {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const char* codec : {"h264", "hevc", "av1", "vp9", "aac"}) {
    const Track track{.codec = codec, .extradata = {data, data + size}};
    const std::string name = detail::hls_codec_name(track, bytes);
    require(name.find_first_of("\",\n") == std::string::npos, "a codec's name cannot break its playlist");
  }
  const detail::ReadAt read = detail::reading_from(bytes);
  require(detail::matroska_stated_size(read).value_or(1) > 0, "a stated size is positive");
  require(detail::start_of_matroska_subtitles_at(read, 1000).value_or(0) <= 1000,
          "a subtitle on show has begun");
  for (const detail::DisplayTags& tags :
       {detail::iso_display_tags(read), detail::matroska_display_tags(read)}) {
    for (const auto& [track, tag] : tags) {
      require(!tag.pixel_aspect || tag.pixel_aspect->known(), "an aspect is a ratio");
      require(tag.orientation.value_or(Orientation{}).rotation % 90 == 0, "pictures turn by right angles");
    }
  }
  return 0;
}

}  // namespace cuvio::fuzz
