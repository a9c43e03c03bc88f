#include "picture_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cuvio/error.hpp"

namespace cuvio::cli {
namespace {

Rational frame_rate(const Track& track, std::optional<double> picked_rate, const ReaderOptions& reading) {
  Rational rate = track.video.frame_rate;
  if (picked_rate) {
    constexpr int parts = 30000;
    rate = {static_cast<int>(std::lround(std::min(*picked_rate, 1e4) * parts)), parts};
  }
  if (reading.deinterlace) rate = reading.deinterlace->output_rate(rate);
  const int common = std::max(1, std::gcd(rate.num, rate.den));
  return {rate.num / common, rate.den / common};
}

}  // namespace

void OutputFlags::add_to(Command& command) {
  command.option("-o,--output", "OUT",
                 "Write the frames: .y4m, raw .yuv, %04d.png or %04d.jpg; - is Y4M on standard output",
                 [this](const std::string& text) { path = text; });
  command.flag("-y,--overwrite", "Replace OUT if it exists", [this] { overwrite = true; });
}

void OutputFlags::validate(const std::vector<std::string>& inputs, bool prints_hashes) const {
  if (path && inputs.size() > 1)
    throw Error(ErrorCode::invalid_argument, "-o takes the frames of one input only");
  if (path == "-" && prints_hashes)
    throw Error(ErrorCode::invalid_argument, "-o - and --md5 would share standard output");
}

std::optional<PictureWriter> OutputFlags::open(const std::vector<std::string>& inputs, const Demuxer& demuxer,
                                               std::optional<double> rate, ReaderOptions& reading) const {
  if (!path) return std::nullopt;
  const bool names_track = reading.track && *reading.track < std::ssize(demuxer.tracks());
  const Track& track = names_track ? demuxer.tracks()[*reading.track] : demuxer.best_video_track();
  TransformOptions& transform = reading.transform;
  PictureWriter writer(*path, {.format = transform.format,
                               .frame_rate = frame_rate(track, rate, reading),
                               .upright = transform.upright,
                               .tone_map = transform.tone_map,
                               .overwrite = overwrite,
                               .other_inputs = inputs});
  // PNG takes alpha if the frames have it, and a raw file if its format has.
  const PixelFormat with_alpha = writer.format_for(formats::rgba);
  const bool stores_rgb =
      writer.format_for(formats::nv12) == formats::rgb || writer.format_for(formats::nv12) == with_alpha;
  const bool has_alpha = with_alpha.layout == Layout::rgba || with_alpha.layout == Layout::bgra ||
                         with_alpha.layout == Layout::rgba_planar;
  reading.keep_alpha = stores_rgb && has_alpha && track.has_alpha();
  if (reading.keep_alpha) return writer;
  // Resizing straight to RGB keeps colour detail that 4:2:0 on the way would lose.
  const PixelFormat stored = writer.format_for(track.video.format);
  const bool resizes = transform.width != 0 || transform.height != 0;
  if (!transform.format && (resizes || transform.overlay) && stored == formats::rgb)
    transform.format = stored;
  return writer;
}

std::string finish(PictureWriter& writer) {
  const PictureDescription picture = writer.finish();
  return fmt::format("; wrote {}x{} {}", picture.width, picture.height, to_string(picture.format));
}

}  // namespace cuvio::cli
