#include "transcode/picture_extras.hpp"

#include <algorithm>
#include <string_view>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "demux/demuxer_access.hpp"
#include "ffmpeg/compat.hpp"
#include "frame/layout_traits.hpp"
#include "io/output.hpp"
#include "mux/file.hpp"
#include "mux/formats.hpp"
#include "mux/hls/hls.hpp"
#include "write/alpha.hpp"
#include "write/options.hpp"

namespace cuvio::detail {

void ExtrasInPackets::warn_of_new(const Packet& packet, const Track& video, const std::string& input) {
  using namespace std::string_view_literals;
  constexpr std::size_t header_bytes = 2048;
  const std::string_view head(reinterpret_cast<const char*>(packet.data().data()),
                              std::min(packet.data().size(), header_bytes));
  const auto look_for = [&](std::string_view signature, const char* name) {
    if (head.find(signature) != std::string_view::npos && named_.insert(name).second)
      log(LogLevel::warning, "{}: the {} inside its video are left out", input, name);
  };
  // These are messages of ITU-T T.35.
  look_for("\xb5\x00\x3c\x00\x01\x04"sv, "HDR10+ metadata");
  if (video.codec == "av1") look_for("\xb5\x00\x31GA94\x03"sv, "closed captions");
}

bool keeps_transparency(const Track& video, const std::string& output, const TranscodeOptions& options) {
  if (!video.has_alpha()) return false;
  WriterOptions writer = options.writer;
  if (!writer.format) writer.format = options.reader.transform.format;
  // YUV keeps its alpha only by becoming RGB in software, which is not lossless.
  const bool becomes_rgb = !has_alpha(video.video.format);
  if (becomes_rgb && (writer.compression.lossless || options.reader.backend == Backend::hardware))
    return false;
  const MuxerOptions muxing = muxer_options(writer);
  if (is_hls(output, muxing) || is_audio_file(output, muxing)) return false;
  const std::string word = container_word(output, muxing, !names_a_file(output));
  return !alpha_encoder(writer, naming(output, [&] { return output_format(word).name; })).empty();
}

void warn_of_lost_extras(const Demuxer& demuxer, const Track& video, bool keeps_alpha) {
  const auto warn = [&](const char* extra) {
    log(LogLevel::warning, "{}: its {} is left out", demuxer.name(), extra);
  };
  const auto has = [&](AVPacketSideDataType type) {
    return !stream_side_data(*DemuxerAccess::container(demuxer).streams[video.index], type).empty();
  };
  if (video.has_alpha() && !keeps_alpha) warn("transparency");
  if (has(AV_PKT_DATA_DOVI_CONF)) warn("Dolby Vision metadata");
  if (has(AV_PKT_DATA_ICC_PROFILE)) warn("ICC colour profile");
  if (has(AV_PKT_DATA_SPHERICAL) && !video.video.appearance.sphere) warn("mark of an unusual projection");
}

void warn_of_lost_views(const Track& video, const WriterStatus& output) {
  const Appearance& before = video.video.appearance;
  const Appearance& after = output.video.appearance;
  if (output.frames == 0 || (before.sphere == after.sphere && before.stereo == after.stereo)) return;
  log(LogLevel::warning, "{}: the mark of {} video is left out: the picture is cropped, turned or has bars",
      output.name, before.sphere ? "360-degree" : "stereoscopic");
}

}  // namespace cuvio::detail
