#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "console.hpp"
#include "cuvio/error.hpp"
#include "cuvio/picture_writer.hpp"
#include "interrupt.hpp"
#include "reading.hpp"
#include "values.hpp"

namespace cuvio::cli {
namespace {

constexpr int gap = 4;
constexpr int rgb_bytes = 3;
constexpr int max_tiles = 10000;

struct ThumbnailFlags {
  std::string input;
  std::string output;
  ReadingFlags reading;
  Size grid{4, 4};
  Size tile{320, 0};
  bool overwrite = false;
};

Size parse_grid(const std::string& text) {
  const std::vector<std::string> sides = split(lower_case(text), "x");
  if (sides.size() != 2) reject(text, "a grid such as 4x3: columns by rows");
  const Size grid{static_cast<int>(parse_integer(sides[0], 1, max_tiles)),
                  static_cast<int>(parse_integer(sides[1], 1, max_tiles))};
  if (grid.width * grid.height > max_tiles)
    reject(text, fmt::format("a grid of at most {} tiles", max_tiles));
  return grid;
}

/// Every tile has the size of the first, with bars where the video changes its shape.
TransformOptions tile_options(const VideoDescription& video, Size wanted) {
  TransformOptions options{.width = wanted.width,
                           .height = wanted.height,
                           .format = formats::rgb,
                           .fit = Fit::letterbox,
                           .align = 2};
  const PictureDescription tile = Transform(Context::cpu(), options)
                                      .describe({video.format, video.width, video.height, video.appearance});
  options.width = tile.width;
  options.height = tile.height;
  return options;
}

Frame blank_sheet(const Frame& tile, int columns, int rows) {
  Frame sheet(Context::cpu(), formats::rgb, gap + columns * (tile.width() + gap),
              gap + rows * (tile.height() + gap));
  sheet.appearance.color = tile.appearance.color;
  const FrameAccess pixels = sheet.access();
  const Plane plane = pixels.plane(0);
  std::memset(plane.data, 0x20, plane.pitch * plane.height);
  return sheet;
}

void paste(const Frame& tile, int column, int row, const Frame& sheet) {
  const FrameAccess from = tile.to_host().access();
  const FrameAccess to = sheet.access();
  const Plane source = from.plane(0);
  const Plane target = to.plane(0);
  std::uint8_t* const corner = target.data + (gap + row * (source.height + gap)) * target.pitch +
                               (gap + column * (source.width + gap)) * rgb_bytes;
  for (int line = 0; line < source.height; ++line) {
    std::memcpy(corner + line * target.pitch, source.data + line * source.pitch, source.width * rgb_bytes);
  }
}

/// Nothing if the frame that is due is lost. A strict reader's refusal is passed on.
std::optional<Frame> read_unless_lost(VideoReader& reader, bool strict) {
  const std::int64_t lost = reader.status().lost_frames;
  try {
    return reader.read();
  } catch (const Error&) {
    if (strict || reader.status().lost_frames == lost) throw;
    return std::nullopt;
  }
}

/// A frame near a lost one. Damage comes in runs, so the steps grow.
Frame neighbor_of(std::int64_t number, VideoReader& reader, const std::string& name) {
  const std::int64_t last = reader.index().size() - 1;
  for (std::int64_t distance = 1; distance <= 2 * last; distance *= 2) {
    for (const std::int64_t other : {number + distance, number - distance}) {
      reader.select({std::clamp<std::int64_t>(other, 0, last)});
      if (const std::optional<Frame> frame = read_unless_lost(reader, false)) return *frame;
    }
  }
  throw Error(ErrorCode::invalid_data,
              fmt::format("{}: frame {} and those around it are too damaged to be decoded", name, number));
}

ExitStatus run(const ThumbnailFlags& flags) {
  ContextStart context(flags.reading);
  Demuxer demuxer = flags.reading.open(flags.input);
  ReaderOptions options = flags.reading.reader;
  if (options.track) demuxer.select_tracks({*options.track});
  const Track track = options.track ? demuxer.tracks()[*options.track] : demuxer.best_video_track();
  if (track.video.width == 0) {
    throw Error(ErrorCode::invalid_data, fmt::format("{}: track {} holds no picture that can be decoded",
                                                     demuxer.name(), track.index));
  }
  PictureWriter writer(flags.output,
                       {.overwrite = flags.overwrite, .input = flags.input, .numbered_files = false});
  options.context = context.get();
  options.transform = tile_options(track.video, flags.tile);
  const std::string name = demuxer.name();
  VideoReader reader(std::move(demuxer), options);
  const std::stop_callback on_interrupt(interrupt_token(), [&reader] { reader.interrupt(); });

  // A video with fewer frames than tiles shows each of them once.
  const int count = static_cast<int>(
      std::clamp<std::int64_t>(reader.index().size(), 1, flags.grid.width * flags.grid.height));
  const int columns = std::min(count, flags.grid.width);
  const FrameNumbers numbers = reader.index().evenly_spaced(count);
  Frame sheet;
  const auto put = [&](const Frame& tile, int place) {
    if (!sheet) sheet = blank_sheet(tile, columns, (count + columns - 1) / columns);
    paste(tile, place % columns, place / columns, sheet);
  };
  std::vector<int> lost;
  reader.select(numbers);
  for (int place = 0; place < count; ++place) {
    const std::optional<Frame> tile = read_unless_lost(reader, options.strict);
    tile ? put(*tile, place) : lost.push_back(place);
  }
  for (const int place : lost) put(neighbor_of(numbers[place], reader, name), place);
  writer.write(sheet);
  writer.finish();
  print_notice(fmt::format("{}: {} of {} frames, {}x{}", flags.output, count, reader.index().size(),
                           sheet.width(), sheet.height()));
  return done;
}

}  // namespace

void add_thumbnails(Command& program) {
  const auto flags = std::make_shared<ThumbnailFlags>();
  Command command = program.add_command("thumbnails", "Make a contact sheet of evenly spaced frames");
  command.argument("IN", "The video", flags->input);
  command.argument("OUT", "The picture: .jpg or .png", flags->output);
  command.flag("-y,--overwrite", "Replace OUT if it exists", [flags] { flags->overwrite = true; });
  command.option("--grid", "CxR", "Columns by rows; by default 4x4",
                 [flags](const std::string& text) { flags->grid = parse_grid(text); });
  command.option("--size", "WxH", "Of one tile; by default 320x",
                 [flags](const std::string& text) { flags->tile = parse_size(text); });
  flags->reading.add_to(command);
  command.on_run([flags] { return run(*flags); });
}

}  // namespace cuvio::cli
