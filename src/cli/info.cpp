#include "info.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <fstream>
#include <memory>

#include "console.hpp"
#include "cuvio/build_info.hpp"
#include "cuvio/decoder.hpp"
#include "cuvio/demuxer.hpp"
#include "cuvio/devices.hpp"
#include "cuvio/encoder.hpp"
#include "cuvio/error.hpp"
#include "cuvio/version.hpp"
#include "reading.hpp"

namespace cuvio::cli {
namespace {

// Each report is made as JSON, and the text is a rendering of that.

std::string text_of(const Json& value) {
  return value.is_string() ? printable(value.get<std::string>()) : value.dump();
}

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <class Capability>
Json size_limits(const std::string& codec, const Capability& limits) {
  return {{"codec", codec},
          {"min_width", limits.min_width},
          {"min_height", limits.min_height},
          {"max_width", limits.max_width},
          {"max_height", limits.max_height}};
}

Json describe(const DecoderCapability& decoder) {
  Json json = size_limits(decoder.codec, decoder);
  for (const PixelFormat format : decoder.formats) json["formats"].push_back(to_string(format));
  return json;
}

Json describe(const EncoderCapability& encoder) {
  Json json = size_limits(to_string(encoder.codec), encoder);
  json["formats"].push_back(to_string(formats::nv12));
  if (encoder.ten_bit) json["formats"].push_back(to_string(formats::p010));
  if (encoder.yuv422) json["formats"].push_back(to_string(formats::yuv422p));
  if (encoder.yuv444) json["formats"].push_back(to_string(formats::yuv444p));
  json["max_b_frames"] = encoder.max_b_frames;
  json["lossless"] = encoder.lossless;
  return json;
}

template <class Capabilities>
Json describe_engines(const Capabilities& capabilities) {
  Json json{{"engines", capabilities.engines}, {"codecs", Json::array()}};
  for (const auto& codec : capabilities.codecs) json["codecs"].push_back(describe(codec));
  if (capabilities.codecs.empty()) json["unavailable"] = capabilities.unavailable_reason;
  return json;
}

Json describe(const DeviceInfo& device) {
  Json json{{"device", device.device},
            {"name", device.name},
            {"compute_capability", fmt::format("{}.{}", device.compute_major, device.compute_minor)},
            {"memory_bytes", device.memory_bytes}};
  try {
    const Context context = Context::primary(device.device);
    json["nvdec"] = describe_engines(decoder_capabilities(context));
    json["nvenc"] = describe_engines(encoder_capabilities(context));
    json["cuda_encoder"] = describe_engines(cuda_encoder_capabilities(context));
  } catch (const Error& error) {
    json["nvdec"] = json["nvenc"] = json["cuda_encoder"] =
        describe_engines(DecoderCapabilities{.unavailable_reason = error.what()});
  }
  return json;
}

std::string system_name() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {} {}", system.sysname, system.release, system.machine);
}

/// That of the kernel module, such as "580.65.06"; null if none is loaded.
Json driver_version() {
  // A container may have only the second file.
  for (const char* path : {"/sys/module/nvidia/version", "/proc/driver/nvidia/version"}) {
    std::ifstream file(path);
    for (std::string word; file >> word;) {
      if (word.find('.') != std::string::npos && word.find_first_not_of("0123456789.") == std::string::npos)
        return word;
    }
  }
  return {};
}

std::string engines_text(const char* title, const Json& json) {
  if (json.contains("unavailable"))
    return fmt::format("  {}: none: {}\n", title, text_of(json["unavailable"]));
  std::string text = json["engines"] == 0
                         ? fmt::format("  {}:\n", title)
                         : fmt::format("  {}: {} engine{}\n", title, text_of(json["engines"]),
                                       json["engines"] == 1 ? "" : "s");
  for (const Json& codec : json["codecs"]) {
    const std::string sizes =
        fmt::format("{}x{} to {}x{}", text_of(codec["min_width"]), text_of(codec["min_height"]),
                    text_of(codec["max_width"]), text_of(codec["max_height"]));
    text += fmt::format("    {:<11} {:<21}", text_of(codec["codec"]), sizes);
    for (const Json& format : codec["formats"]) text += " " + text_of(format);
    text += '\n';
  }
  return text;
}

std::string machine_text(const Json& json) {
  std::string text = fmt::format("cuvio {}\n", text_of(json["version"]));
  if (json.contains("unavailable")) {
    return text + fmt::format("No GPU: {}\nDecoding, resizing and encoding run on the CPU.\n",
                              text_of(json["unavailable"]));
  }
  text += fmt::format("The driver supports CUDA {}\n", text_of(json["driver_cuda_version"]));
  for (const Json& gpu : json["gpus"]) {
    text += fmt::format("GPU {}: {}, compute capability {}, {} MiB\n", text_of(gpu["device"]),
                        text_of(gpu["name"]), text_of(gpu["compute_capability"]),
                        gpu["memory_bytes"].get<std::size_t>() >> 20);
    text += engines_text("NVDEC", gpu["nvdec"]) + engines_text("NVENC", gpu["nvenc"]) +
            engines_text("CUDA encoder", gpu["cuda_encoder"]);
  }
  return text;
}

Json describe(const VideoDescription& video) {
  constexpr std::array<const char*, 3> field_orders{"progressive", "top_first", "bottom_first"};
  const Appearance& look = video.appearance;
  const auto fraction = [](Rational value, char bar) {
    return fmt::format("{}{}{}", value.num, bar, value.den);
  };
  Json json{{"width", video.width},
            {"height", video.height},
            {"pixel_format", to_string(video.format)},
            {"frame_rate", video.frame_rate.known() ? Json(fraction(video.frame_rate, '/')) : Json()},
            {"pixel_aspect", fraction(look.pixel_aspect, ':')},
            {"rotation", look.orientation.rotation},
            {"mirror", look.orientation.mirror},
            {"field_order", field_orders.at(static_cast<std::size_t>(look.field_order))},
            {"color",
             {{"matrix", to_string(look.color.matrix)},
              {"primaries", to_string(look.color.primaries)},
              {"transfer", to_string(look.color.transfer)},
              {"range", to_string(look.color.range)}}}};
  if (const Margins& crop = look.margins; crop != Margins{}) {
    json["margins"] = {
        {"left", crop.left}, {"top", crop.top}, {"right", crop.right}, {"bottom", crop.bottom}};
  }
  if (look.sphere) json["spherical"] = true;
  if (look.stereo) json["stereoscopic"] = true;
  if (look.hdr.mastering_display) json["mastering_max_nits"] = look.hdr.mastering_display->max_nits;
  if (look.hdr.content_light) json["content_max_nits"] = look.hdr.content_light->max_nits;
  return json;
}

Json describe_file(const Input& input) {
  constexpr std::array<const char*, 6> kinds{"video", "audio", "subtitle", "cover_art", "data", "attachment"};
  const Demuxer demuxer(input);
  Json json{{"file", demuxer.name()},
            {"container", demuxer.container()},
            {"duration_seconds", or_null(demuxer.duration_seconds())},
            {"tags", demuxer.tags()},
            {"tracks", Json::array()}};
  for (const Track& track : demuxer.tracks()) {
    Json entry{{"index", track.index},
               {"kind", kinds.at(static_cast<std::size_t>(track.kind))},
               {"codec", track.codec},
               {"start_seconds", or_null(track.start_seconds)},
               {"duration_seconds", or_null(track.duration_seconds)},
               {"tags", track.tags}};
    if (track.kind == TrackKind::video || track.kind == TrackKind::cover_art) {
      entry["video"] = describe(track.video);
      entry["video"]["stored_pixel_format"] = track.stored_pixel_format();
    }
    if (track.kind == TrackKind::audio)
      entry["audio"] = {{"sample_rate", track.sample_rate()}, {"channels", track.channels()}};
    json["tracks"].push_back(entry);
  }
  return json;
}

std::string video_text(const Json& video) {
  const std::string stored = text_of(video["stored_pixel_format"]);
  const std::string decoded = text_of(video["pixel_format"]);
  std::string text =
      fmt::format(", {}x{}, {}", text_of(video["width"]), text_of(video["height"]),
                  stored.empty() || stored == decoded ? decoded : stored + " decoded as " + decoded);
  if (!video["frame_rate"].is_null()) text += fmt::format(", {} fps", text_of(video["frame_rate"]));
  if (video["pixel_aspect"] != "1:1") text += ", pixel aspect " + text_of(video["pixel_aspect"]);
  if (video.contains("margins")) {
    const Json& cut = video["margins"];
    text += fmt::format(", cropped to {}x{}",
                        video["width"].get<int>() - cut["left"].get<int>() - cut["right"].get<int>(),
                        video["height"].get<int>() - cut["top"].get<int>() - cut["bottom"].get<int>());
  }
  if (video["rotation"] != 0) text += fmt::format(", turned {} degrees", text_of(video["rotation"]));
  if (video["mirror"] == true) text += ", mirrored";
  if (video.contains("spherical")) text += ", 360-degree";
  if (video.contains("stereoscopic")) text += ", stereoscopic";
  if (video["field_order"] != "progressive") text += ", interlaced " + text_of(video["field_order"]);
  for (const auto& tag : video["color"].items()) {
    if (tag.value() != "unspecified") text += fmt::format(", {} {}", tag.key(), text_of(tag.value()));
  }
  return text;
}

std::string audio_text(const Json& audio) {
  const int rate = audio["sample_rate"];
  const int channels = audio["channels"];
  if (rate == 0 || channels == 0) return "";
  return fmt::format(", {} Hz, {}", rate, counted(channels, "channel"));
}

std::string file_text(const Json& json) {
  std::string text = fmt::format("{}: {}", text_of(json["file"]), text_of(json["container"]));
  if (!json["duration_seconds"].is_null())
    text += fmt::format(", {:.3f} s", json["duration_seconds"].get<double>());
  for (const Json& track : json["tracks"]) {
    text += fmt::format("\n  track {}: {}, {}", text_of(track["index"]), text_of(track["kind"]),
                        text_of(track["codec"]));
    if (track.contains("video")) text += video_text(track["video"]);
    if (track.contains("audio")) text += audio_text(track["audio"]);
    const Json language = track["tags"].value("language", "und");
    if (language != "und") text += ", language " + text_of(language);
  }
  return text + "\n";
}

}  // namespace

Json describe_machine() {
  Json json{{"version", version()},
            {"build", build_info()},
            {"system", system_name()},
            {"driver_version", driver_version()},
            {"gpus", Json::array()}};
  try {
    json["driver_cuda_version"] = driver_cuda_version();
    for (const DeviceInfo& device : list_devices()) json["gpus"].push_back(describe(device));
  } catch (const Error& error) {
    json.erase("driver_cuda_version");
    json["unavailable"] = error.what();
  }
  return json;
}

std::string json_text(const Json& json) {
  // Names and tags need not be UTF-8, which JSON must be.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

void add_info(Command& program) {
  struct Flags {
    std::string path;
    bool json = false;
    NetworkFlags network;
  };
  const auto flags = std::make_shared<Flags>();
  Command command = program.add_command("info", "Describe the GPUs and their engines, or a file");
  command.argument("FILE", "A video to describe: a file or a URL", flags->path, false);
  command.flag("--json", "Print JSON", [flags] { flags->json = true; });
  flags->network.add_to(command);
  command.on_run([flags] {
    const Json json =
        flags->path.empty() ? describe_machine() : describe_file(flags->network.input(flags->path));
    print_output(flags->json ? json_text(json) : flags->path.empty() ? machine_text(json) : file_text(json));
    return done;
  });
}

}  // namespace cuvio::cli
