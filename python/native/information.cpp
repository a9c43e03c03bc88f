#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <array>

#include "bindings.hpp"
#include "contexts.hpp"
#include "cuvio/decoder.hpp"
#include "cuvio/devices.hpp"
#include "cuvio/resources.hpp"
#include "cuvio/version.hpp"
#include "encode/compression_options.hpp"
#include "input.hpp"
#include "records.hpp"

namespace cuvio::python {
namespace {

template <class Values, class Convert>
nb::tuple tuple_of(const Values& values, Convert convert) {
  nb::list converted;
  for (const auto& value : values) converted.append(convert(value));
  return nb::tuple(converted);
}

nb::object fraction_of(Rational value) {
  return value.known() ? nb::module_::import_("fractions").attr("Fraction")(value.num, value.den)
                       : nb::none();
}

nb::dict dict_of(const Tags& tags) {
  nb::dict dict;
  for (const auto& [name, value] : tags) dict[text(name)] = text(value);
  return dict;
}

nb::object backend_record(const BackendInfo& backend) {
  return record_type("BackendInfo")("name"_a = backend.name, "hardware"_a = backend.hardware,
                                    "fallback_reason"_a = text(backend.fallback_reason));
}

nb::object video_record(const VideoDescription& video) {
  constexpr std::array field_orders{"progressive", "top_first", "bottom_first"};
  const Appearance& look = video.appearance;
  return record_type("VideoDescription")(
      "width"_a = video.width, "height"_a = video.height, "pixel_format"_a = to_string(video.format),
      "frame_rate"_a = fraction_of(video.frame_rate),
      "pixel_aspect"_a = fraction_of(look.pixel_aspect.known() ? look.pixel_aspect : Rational{1, 1}),
      "rotation"_a = look.orientation.rotation, "mirror"_a = look.orientation.mirror,
      "field_order"_a = field_orders.at(static_cast<std::size_t>(look.field_order)),
      "color_matrix"_a = to_string(look.color.matrix), "color_primaries"_a = to_string(look.color.primaries),
      "color_transfer"_a = to_string(look.color.transfer), "color_range"_a = to_string(look.color.range));
}

nb::object chapter_record(const Chapter& chapter) {
  const auto title = chapter.tags.find("title");
  return record_type("Chapter")(chapter.start_seconds, chapter.end_seconds,
                                text(title == chapter.tags.end() ? "" : title->second));
}

nb::dict compression_help() {
  nb::dict help;
  for (const CompressionOption& option : compression_options()) help[text(option.name)] = help_of(option);
  return help;
}

nb::object probe(const Source& source) {
  struct Found {
    std::string container;
    std::optional<double> duration_seconds;
    Tags tags;
    std::vector<Track> tracks;
    std::vector<Chapter> chapters;
  };
  const auto open = [source] {
    const Demuxer demuxer(source.input, {.stop = source.stop.get_token()});
    return Found{demuxer.container(), demuxer.duration_seconds(), demuxer.tags(), demuxer.tracks(),
                 demuxer.chapters()};
  };
  const Found found = result_of(open, source.canceller());
  return record_type("FileInfo")(
      "container"_a = found.container, "duration_seconds"_a = found.duration_seconds,
      "tags"_a = dict_of(found.tags),
      "tracks"_a = tuple_of(found.tracks, [](const Track& track) { return record_of(track); }),
      "chapters"_a = tuple_of(found.chapters, chapter_record));
}

nb::tuple device_records() {
  return tuple_of(result_of(list_devices), [](const DeviceInfo& device) {
    return record_type("DeviceInfo")(
        "device"_a = device.device, "name"_a = text(device.name),
        "compute_capability"_a = nb::make_tuple(device.compute_major, device.compute_minor),
        "memory_bytes"_a = device.memory_bytes);
  });
}

std::vector<PixelFormat> formats_of(const DecoderCapability& codec) { return codec.formats; }

std::vector<PixelFormat> formats_of(const EncoderCapability& codec) {
  std::vector<PixelFormat> coded{formats::nv12};
  if (codec.ten_bit) coded.push_back(formats::p010);
  if (codec.yuv422) coded.push_back(formats::yuv422p);
  if (codec.yuv444) coded.push_back(formats::yuv444p);
  return coded;
}

std::string codec_name(const DecoderCapability& codec) { return codec.codec; }
std::string codec_name(const EncoderCapability& codec) { return to_string(codec.codec); }

template <auto ask>
nb::object capabilities_record(const std::optional<std::string>& device) {
  const auto found = result_of([context = context_for(device)] { return ask(context); });
  const auto codec_record = [](const auto& codec) {
    return record_type("CodecCapability")(
        "codec"_a = codec_name(codec), "min_width"_a = codec.min_width, "min_height"_a = codec.min_height,
        "max_width"_a = codec.max_width, "max_height"_a = codec.max_height,
        "pixel_formats"_a =
            tuple_of(formats_of(codec), [](PixelFormat format) { return to_string(format); }));
  };
  return record_type("Capabilities")("engines"_a = found.engines,
                                     "codecs"_a = tuple_of(found.codecs, codec_record),
                                     "unavailable_reason"_a = text(found.unavailable_reason));
}

int count_decoder_engines(const std::optional<std::string>& device) {
  return result_of([context = context_for(device)] { return decoder_engines(context); });
}

void trim_device(const std::optional<std::string>& device) {
  interruptibly([context = context_for(device)] { trim(context); });
}

}  // namespace

nb::object record_type(const char* name) { return nb::module_::import_("cuvio._records").attr(name); }

nb::object record_of(const Track& track) {
  constexpr std::array kinds{"video", "audio", "subtitle", "cover_art", "data", "attachment"};
  const bool has_pictures = track.kind == TrackKind::video || track.kind == TrackKind::cover_art;
  return record_type("Track")(
      "index"_a = track.index, "kind"_a = kinds.at(static_cast<std::size_t>(track.kind)),
      "codec"_a = track.codec, "start_seconds"_a = track.start_seconds,
      "duration_seconds"_a = track.duration_seconds, "frame_count"_a = track.frame_count,
      "tags"_a = dict_of(track.tags), "video"_a = has_pictures ? video_record(track.video) : nb::none(),
      "stored_pixel_format"_a = track.stored_pixel_format(), "has_alpha"_a = track.has_alpha(),
      "sample_rate"_a = track.sample_rate(), "channels"_a = track.channels());
}

nb::object record_of(const ReaderStatus& status) {
  return record_type("ReaderStatus")(
      "decoder"_a = backend_record(status.decoder), "engines"_a = status.engines, "frames"_a = status.frames,
      "damaged_frames"_a = status.damaged_frames, "lost_frames"_a = status.lost_frames,
      "truncated"_a = status.truncated, "holes"_a = status.holes, "outages"_a = status.outages,
      "outage_seconds"_a = status.outage_seconds);
}

nb::object record_of(const WriterStatus& status) {
  return record_type("WriterStatus")(
      "name"_a = text(status.name), "encoder"_a = backend_record(status.encoder),
      "video"_a = status.encoder.name.empty() ? nb::none() : video_record(status.video),
      "frames"_a = status.frames, "bytes"_a = status.bytes, "dropped_frames"_a = status.dropped_frames);
}

void bind_information(nb::module_& module) {
  module.def("version", [] { return text(version()); });
  module.def("compression_help", compression_help);
  module.def("probe", probe);
  module.def("list_devices", device_records);
  module.def("decoder_capabilities", capabilities_record<decoder_capabilities>, nb::arg().none());
  module.def("decoder_engines", count_decoder_engines, nb::arg().none());
  module.def("encoder_capabilities", capabilities_record<encoder_capabilities>, nb::arg().none());
  module.def("cuda_encoder_capabilities", capabilities_record<cuda_encoder_capabilities>, nb::arg().none());
  module.def("trim", trim_device, nb::arg().none());
}

}  // namespace cuvio::python
