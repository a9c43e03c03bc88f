#include "encoding.hpp"

#include <climits>

#include "values.hpp"

namespace cuvio::cli {
namespace {

using Text = const std::string&;

std::string encoder_choices() {
  std::string choices;
  for (const std::string& name : encoder_names()) choices += name + '|';
  return choices + "NAME";
}

Tuning parse_tuning(Text text) {
  const std::string word = lower_case(text);
  if (word == "quality" || word == "hq") return Tuning::quality;
  if (word == "low-latency" || word == "ll" || word == "zerolatency") return Tuning::low_latency;
  if (word == "ultra-low-latency" || word == "ull") return Tuning::ultra_low_latency;
  reject(text, "quality, low-latency or ultra-low-latency");
}

bool parse_switch(Text text) {
  const std::string word = lower_case(text);
  if (word != "on" && word != "off" && word != "1" && word != "0") reject(text, "on or off");
  return word == "on" || word == "1";
}

int parse_count(Text text, int least, int most) { return static_cast<int>(parse_integer(text, least, most)); }

void add_libavcodec_option(Text text, Compression& compression) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) reject(text, "NAME=VALUE, such as tune=film");
  const std::string name = text.substr(0, equals);
  std::string& value = compression.libavcodec_options[name];
  // A list, such as x264-params, grows with each mention.
  value = (name.ends_with("-params") && !value.empty() ? value + ":" : "") + text.substr(equals + 1);
}

void add_rate_flags(Command& command, Compression& compression) {
  command.option("--quality", "N", "Constant quality from 1, the best, to 51; by default 23",
                 [&](Text text) { compression.quality = parse_number(text, 1, 51); });
  command.option("--bitrate", "RATE", "The average bitrate, in place of a quality: 5M or 800k",
                 [&](Text text) { compression.bitrate = parse_bitrate(text); });
  command.flag("--cbr", "Hold --bitrate throughout, not on average",
               [&] { compression.constant_bitrate = true; });
  command.option("--max-bitrate", "RATE", "A cap on --quality or --bitrate",
                 [&](Text text) { compression.max_bitrate = parse_bitrate(text); });
  command.option("--buffer-size", "BITS", "The buffer over which the rate is held: 10M",
                 [&](Text text) { compression.buffer_bits = parse_bitrate(text); });
  command.option("--qp", "N", "A constant quantiser from 0 to 51, in place of a quality",
                 [&](Text text) { compression.qp = parse_count(text, 0, 51); });
  command.flag("--lossless", "Keep every sample exactly", [&] { compression.lossless = true; });
}

void add_structure_flags(Command& command, Compression& compression) {
  command.option("--tune", "T", "quality; or low-latency or ultra-low-latency, which hold no frame back",
                 [&](Text text) { compression.tuning = parse_tuning(text); });
  command.option("--gop", "N", "The most frames between key frames; by default 250",
                 [&](Text text) { compression.gop = parse_count(text, 1, INT_MAX); });
  command.option("--b-frames", "N", "The most B-frames in a row",
                 [&](Text text) { compression.b_frames = parse_count(text, 0, 16); });
  command.option("--lookahead", "N", "Frames to look ahead",
                 [&](Text text) { compression.lookahead = parse_count(text, 0, 250); });
  command.option("--aq", "on|off", "Adaptive quantisation",
                 [&](Text text) { compression.adaptive_quantization = parse_switch(text); });
}

}  // namespace

void add_encoding_flags(Command& command, WriterOptions& writer) {
  Compression& compression = writer.compression;
  command.heading("Encoding");
  command.option("--codec", "h264|hevc|av1|vp9", "By default H.264, if the container holds it",
                 [&](Text text) { writer.codec = parse_codec(text); });
  command.option("--encoder", encoder_choices(),
                 "By default the first that can do the job; NAME is libavcodec's",
                 [&](Text text) { writer.encoder = lower_case(text); });
  command.option("--preset", "P", "From p1, the fastest, to p7, the best; or x264's names",
                 [&](Text text) { compression.preset = text; });
  add_rate_flags(command, compression);
  add_structure_flags(command, compression);
  command.option("--encoder-option", "NAME=VALUE", "An option of the libavcodec encoder; may be repeated",
                 [&](Text text) { add_libavcodec_option(text, compression); });
  command.option("--container", "NAME", "In place of OUT's extension: mp4, mkv, ts",
                 [&](Text text) { writer.container = text; });
  command.flag("--fragmented", "Write MP4 or MOV in fragments, as a pipe gets it",
               [&] { writer.fragmented = true; });
}

}  // namespace cuvio::cli
