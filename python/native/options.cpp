#include "options.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cmath>

#include "contexts.hpp"
#include "cuvio/stream.hpp"
#include "encode/compression_options.hpp"

namespace cuvio::python {
namespace {

Layout in_planes(Layout layout) {
  if (layout == Layout::rgb) return Layout::rgb_planar;
  if (layout == Layout::bgr) return Layout::bgr_planar;
  if (layout == Layout::rgba) return Layout::rgba_planar;
  if (layout == Layout::gray) return layout;
  throw Error(ErrorCode::invalid_argument, "channels_first needs the format 'rgb', 'bgr', 'rgba' or 'gray'");
}

void take_backend(const Arguments& arguments, const char* name, Backend& backend) {
  arguments.choose(
      name, backend,
      {{"automatic", Backend::automatic}, {"hardware", Backend::hardware}, {"software", Backend::software}});
}

template <class Value>
void take_option(const Arguments& arguments, const char* name, Value& field) {
  arguments.take(name, field);
}

void take_option(const Arguments& arguments, const char* name, Tuning& tuning) {
  if (const auto word = arguments.get<std::string>(name)) tuning = parse_tuning(*word);
}

/// 5e6 is a float.
void take_option(const Arguments& arguments, const char* name, std::int64_t& bits) {
  const double given = arguments.get<double>(name).value_or(0);
  if (!(std::abs(given) < 1e18)) arguments.reject(name);
  bits = std::llround(given);
}

Compression compression_of(const Arguments& arguments) {
  Compression compression;
  for (const CompressionOption& option : compression_options()) {
    const std::string name(option.name);
    std::visit([&](auto field) { take_option(arguments, name.c_str(), compression.*field); }, option.field);
  }
  return compression;
}

void take_chapters(const Arguments& arguments, WriterOptions& options) {
  std::vector<std::tuple<double, double, std::string>> given;
  if (!arguments.take("chapters", given)) return;
  options.chapters.emplace();
  for (const auto& [start, end, title] : given) {
    if (!(start <= end)) throw Error(ErrorCode::invalid_argument, "a chapter cannot end before it starts");
    options.chapters->push_back({start, end, title.empty() ? Tags() : Tags{{"title", title}}});
  }
}

Frame overlay_picture(const Arguments& arguments) {
  const auto path = arguments.get<nb::bytes>("path");
  if (!path) return copy_into(FramePool(Context::cpu()), picture_of(arguments));
  return result_of([path = path_of(*path)] {
    std::optional<Frame> picture = VideoReader(path, {.context = Context::cpu()}).read();
    if (!picture) throw Error(ErrorCode::invalid_data, path + ": it holds no picture");
    return *picture;
  });
}

void take_overlay(const Arguments& arguments, TransformOptions& transform) {
  const nb::object given = arguments.find("overlay");
  if (given.is_none()) return;
  if (!nb::hasattr(given, "_native_arguments")) arguments.reject("overlay");
  const Arguments own(nb::cast<nb::dict>(given.attr("_native_arguments")()));
  Overlay& overlay = transform.overlay.emplace(Overlay{overlay_picture(own)});
  own.take("x", overlay.x);
  own.take("y", overlay.y);
  own.take("opacity", overlay.opacity);
}

/// From a NativeAllocator of cuvio/_allocators.py.
BatchAllocator allocator_of(const Arguments& arguments, const Context& context) {
  const nb::object given = arguments.find("allocator");
  if (given.is_none()) return {};
  return [allocate = share(given), stream = std::make_shared<Stream>(context)](std::size_t bytes) {
    BatchMemory memory{.stream = *stream};
    with_gil([&] {
      const nb::object block = nb::handle(allocate.get())(bytes, device_name(stream->context()),
                                                          reinterpret_cast<std::uintptr_t>(stream->handle()));
      // NOLINTNEXTLINE(performance-no-int-to-ptr): Python passes it as a number.
      memory.data = {share(block[0]), reinterpret_cast<void*>(nb::cast<std::uintptr_t>(block[1]))};
    });
    return memory;
  };
}

}  // namespace

nb::object Arguments::find(const char* name) const {
  return arguments_.contains(name) ? nb::object(arguments_[name]) : nb::none();
}

void Arguments::reject(const char* name) const {
  const std::string hint = std::string_view(name) == "size" ? "; it is (width, height)" : "";
  throw nb::type_error((name + (" cannot be " + std::string(nb::repr(find(name)).c_str())) + hint).c_str());
}

PixelFormat array_format(const Arguments& arguments) {
  PixelFormat format = formats::rgb;
  arguments.choose("format", format.layout,
                   {{"rgb", Layout::rgb},
                    {"bgr", Layout::bgr},
                    {"rgba", Layout::rgba},
                    {"bgra", Layout::bgra},
                    {"gray", Layout::gray},
                    {"nv12", Layout::nv12}});
  arguments.choose(
      "dtype", format.sample,
      {{"uint8", Sample::u8}, {"uint16", Sample::u16}, {"float16", Sample::f16}, {"float32", Sample::f32}});
  if (arguments.get<bool>("channels_first").value_or(false)) format.layout = in_planes(format.layout);
  return format;
}

StridedPicture picture_of(const Arguments& arguments) {
  StridedPicture picture{.context = context_for(arguments.get<std::string>("device")),
                         .format = array_format(arguments)};
  if (arguments.get<bool>("is_bfloat").value_or(false)) picture.format.sample = Sample::bf16;
  // NOLINTBEGIN(performance-no-int-to-ptr): Python passes them as numbers.
  picture.data = reinterpret_cast<std::uint8_t*>(arguments.get<std::uintptr_t>("address").value());
  if (const auto stream = arguments.get<std::uintptr_t>("stream"))
    picture.stream = reinterpret_cast<CUstream>(*stream);
  // NOLINTEND(performance-no-int-to-ptr)
  arguments.take("shape", picture.shape);
  arguments.take("strides", picture.strides);
  return picture;
}

const char* dtype_name(Sample sample) {
  if (sample == Sample::f16) return "float16";
  if (sample == Sample::f32) return "float32";
  return sample == Sample::u8 ? "uint8" : "uint16";
}

void take_size(const Arguments& arguments, TransformOptions& transform) {
  const auto size = arguments.get<std::array<std::optional<int>, 2>>("size");
  if (!size) return;
  const auto [width, height] = *size;
  if (width.value_or(1) < 1 || height.value_or(1) < 1) {
    throw Error(ErrorCode::invalid_argument, "size is (width, height), and each must be 1 or more, or None");
  }
  transform.width = width.value_or(0);
  transform.height = height.value_or(0);
}

std::optional<Rect> crop_of(const Arguments& arguments) {
  const auto crop = arguments.get<std::vector<int>>("crop");
  if (!crop) return std::nullopt;
  if (crop->size() == 2) return Rect{Rect::centered, Rect::centered, (*crop)[0], (*crop)[1]};
  if (crop->size() == 4) return Rect{(*crop)[0], (*crop)[1], (*crop)[2], (*crop)[3]};
  throw Error(ErrorCode::invalid_argument,
              "crop is (x, y, width, height), or (width, height) for the middle");
}

ReaderOptions reader_options(const Arguments& arguments) {
  ReaderOptions options;
  arguments.take("track", options.track);
  take_backend(arguments, "backend", options.backend);
  arguments.take("engines", options.engines);
  arguments.take("strict", options.strict);
  arguments.take("low_latency", options.low_latency);
  arguments.take("buffer_bytes", options.buffer_bytes);
  if (arguments.get<bool>("deinterlace").value_or(false)) options.deinterlace.emplace();

  TransformOptions& transform = options.transform;
  take_size(arguments, transform);
  transform.crop = crop_of(arguments);
  arguments.choose("fit", transform.fit,
                   {{"stretch", Fit::stretch},
                    {"inside", Fit::inside},
                    {"fill", Fit::fill},
                    {"letterbox", Fit::letterbox}});
  arguments.choose("filter", transform.filter,
                   {{"nearest", Filter::nearest},
                    {"bilinear", Filter::bilinear},
                    {"bicubic", Filter::bicubic},
                    {"lanczos", Filter::lanczos},
                    {"area", Filter::area}});
  arguments.take("upright", transform.upright);
  take_overlay(arguments, transform);
  if (const auto on = arguments.get<bool>("tone_map")) transform.tone_map = *on ? ToneMap::on : ToneMap::off;

  const auto device = arguments.get<std::string>("device");
  options.context = context_for(!device && options.backend == Backend::hardware ? "cuda" : device);
  return options;
}

ReaderOptions array_reader_options(const Arguments& arguments) {
  const PixelFormat format = array_format(arguments);
  ReaderOptions options = reader_options(arguments);
  options.allocator = allocator_of(arguments, options.context.value());
  TransformOptions& transform = options.transform;
  transform.format = format;
  const bool has_mean = arguments.take("mean", transform.mean);
  if ((arguments.take("std", transform.deviation) || has_mean) && format.sample != Sample::f16 &&
      format.sample != Sample::f32) {
    throw Error(ErrorCode::invalid_argument, "mean and std need the dtype 'float16' or 'float32'");
  }
  // Luma and chroma share one array only if their rows are equally long.
  if (format.layout == Layout::nv12) {
    transform.align = 2;
    if (transform.width % 2 != 0 || transform.height % 2 != 0) {
      throw Error(ErrorCode::invalid_argument, "the format 'nv12' needs an even width and height");
    }
  }
  return options;
}

WriterOptions writer_options(const Arguments& arguments) {
  WriterOptions options;
  if (const auto codec = arguments.get<std::string>("codec")) options.codec = parse_codec(*codec);
  take_backend(arguments, "backend", options.backend);
  arguments.take("encoder", options.encoder);
  options.compression = compression_of(arguments);
  if (const auto format = arguments.get<std::string>("pixel_format"))
    options.format = parse_pixel_format(*format);
  arguments.take("container", options.container);
  arguments.take("overwrite", options.overwrite);
  arguments.take("keep_alpha", options.keep_alpha);
  arguments.take("audio_codec", options.audio_codec);
  arguments.take("audio_bitrate", options.audio_bitrate);
  arguments.take("value_range", options.value_range);
  arguments.take("fragmented", options.fragmented);
  arguments.take("segment_seconds", options.segment_seconds);
  arguments.take("numbered_files", options.numbered_files);
  arguments.take("segment_window", options.segment_window);
  arguments.take("tags", options.tags);
  take_chapters(arguments, options);
  return options;
}

TimeOrigin time_origin_of(const Arguments& arguments) {
  TimeOrigin origin = TimeOrigin::player;
  arguments.choose("time_origin", origin,
                   {{"player", TimeOrigin::player},
                    {"first_frame", TimeOrigin::first_frame},
                    {"file_clock", TimeOrigin::file_clock}});
  return origin;
}

Rational rate_of(const Arguments& arguments, const char* name) {
  const auto rate = arguments.get<std::pair<int, int>>(name);
  return rate ? Rational{rate->first, rate->second} : Rational{};
}

std::string path_of(const nb::bytes& encoded) {
  std::string path(encoded.c_str(), encoded.size());
  if (path.find('\0') != std::string::npos) {
    throw Error(ErrorCode::invalid_argument, "a file's name cannot have a null character");
  }
  return path;
}

}  // namespace cuvio::python
