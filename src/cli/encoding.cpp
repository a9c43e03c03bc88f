#include "encoding.hpp"

#include "encode/compression_options.hpp"
#include "values.hpp"

namespace cuvio::cli {
namespace {

using Text = const std::string&;
using Option = const CompressionOption&;

std::string encoder_choices() {
  std::string choices;
  for (const std::string& name : encoder_names()) choices += name + '|';
  return choices + "NAME";
}

void store(Text text, Option, bool& field) { field = parse_switch(text); }
void store(Text text, Option, std::optional<bool>& field) { field = parse_switch(text); }
void store(Text text, Option, std::int64_t& bits) { bits = parse_bitrate(text); }
void store(Text text, Option, std::string& field) { field = text; }
void store(Text text, Option, Tuning& field) { field = parse_tuning(text); }

void store(Text text, Option option, std::optional<int>& field) {
  field = static_cast<int>(parse_integer(text, option.least, option.most));
}

void store(Text text, Option option, std::optional<double>& field) {
  field = parse_number(text, static_cast<double>(option.least), static_cast<double>(option.most));
}

void store(Text text, Option, std::map<std::string, std::string>& entries) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) reject(text, "NAME=VALUE, such as tune=film");
  const std::string name = text.substr(0, equals);
  std::string& value = entries[name];
  // A list, such as x264-params, grows with each mention.
  value = (name.ends_with("-params") && !value.empty() ? value + ":" : "") + text.substr(equals + 1);
}

void add_flag(Command& command, Option option, Compression& compression) {
  const auto take = [&](Text text) {
    std::visit([&](auto field) { store(text, option, compression.*field); }, option.field);
  };
  const std::string flag(option.flag);
  if (option.value_name.empty()) return command.flag(flag, help_of(option), [take] { take("on"); });
  const bool counts_bits = std::holds_alternative<std::int64_t Compression::*>(option.field);
  command.option(flag, std::string(option.value_name), help_of(option) + (counts_bits ? ": 5M or 800k" : ""),
                 take);
}

}  // namespace

void add_encoding_flags(Command& command, WriterOptions& writer) {
  command.heading("Encoding");
  command.option("--codec", "h264|hevc|av1|vp9", "By default H.264, if the container holds it",
                 [&](Text text) { writer.codec = parse_codec(text); });
  command.option("--encoder", encoder_choices(),
                 "By default the first that can do the job; NAME is libavcodec's",
                 [&](Text text) { writer.encoder = lower_case(text); });
  for (const CompressionOption& option : compression_options()) add_flag(command, option, writer.compression);
  command.option("--container", "NAME", "In place of OUT's extension: mp4, mkv, ts",
                 [&](Text text) { writer.container = text; });
  command.flag("--fragmented", "Write MP4 or MOV in fragments, as a pipe gets it",
               [&] { writer.fragmented = true; });
}

}  // namespace cuvio::cli
