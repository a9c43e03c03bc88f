#include "values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "cuvio/error.hpp"
#include "cuvio/limits.hpp"

namespace cuvio::cli {
namespace {

using limits::max_side;

template <class Number>
std::optional<Number> read(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

bool remove_suffix(std::string& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.resize(text.size() - suffix.size());
  return true;
}

/// FFmpeg's users write -1 or -2 for a side that follows from the other.
std::optional<int> read_side(const std::string& text) {
  if (text.empty() || text == "-1" || text == "-2") return 0;
  const std::optional<int> side = read<int>(text);
  return side && *side >= 1 && *side <= max_side ? side : std::nullopt;
}

}  // namespace

void reject(const std::string& text, std::string_view expected) {
  throw Error(ErrorCode::invalid_argument, fmt::format("'{}' is not {}", text, expected));
}

std::string lower_case(std::string text) {
  std::transform(text.begin(), text.end(), text.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

bool looks_like_url(const std::string& text) {
  const std::size_t slash = text.find('/');
  return slash != 0 && slash != std::string::npos && text.compare(slash - 1, 3, "://") == 0;
}

bool parse_switch(const std::string& text) {
  const std::string word = lower_case(text);
  if (word != "on" && word != "off" && word != "1" && word != "0") reject(text, "on or off");
  return word == "on" || word == "1";
}

std::vector<std::string> split(const std::string& text, std::string_view separators) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (separators.find(letter) != std::string_view::npos) {
      parts.emplace_back();
    } else if (letter != ' ') {
      parts.back() += letter;
    }
  }
  return parts;
}

Size parse_size(const std::string& text) {
  std::string lower = lower_case(text);
  if (const std::size_t times = lower.find("×"); times != std::string::npos) lower.replace(times, 2, "x");
  if (lower == "4k") return {0, 2160};
  if (lower == "8k") return {0, 4320};
  if (remove_suffix(lower, "p")) lower.insert(0, "x");
  const std::vector<std::string> sides = split(lower, "x:*");
  if (sides.size() == 2) {
    const std::optional<int> width = read_side(sides[0]);
    const std::optional<int> height = read_side(sides[1]);
    if (width && height && *width + *height > 0) return {*width, *height};
  }
  reject(text, fmt::format("a size such as 1280x720, 1280x or 720p, with sides from 1 to {}", max_side));
}

std::int64_t parse_bitrate(const std::string& text) {
  std::string lower = split(lower_case(text), "").front();
  for (const std::string_view unit : {"bit/s", "b/s", "bps", "bit", "b"}) {
    if (remove_suffix(lower, unit)) break;
  }
  const double scale = remove_suffix(lower, "k")   ? 1e3
                       : remove_suffix(lower, "m") ? 1e6
                       : remove_suffix(lower, "g") ? 1e9
                                                   : 1;
  const double bits = read<double>(lower).value_or(0) * scale;
  if (bits < 1e3 || bits > 4e9) reject(text, "a bitrate from 1k to 4G, such as 5M or 800k");
  return std::llround(bits);
}

double parse_seconds(const std::string& text) {
  std::string lower = lower_case(text);
  const bool milliseconds = remove_suffix(lower, "ms");
  remove_suffix(lower, "s");
  const std::vector<std::string> parts = split(lower, ":");
  double seconds = 0;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const double part = read<double>(parts[index]).value_or(-1);
    if (part < 0 || (index > 0 && part >= 60) || parts.size() > 3)
      reject(text, "a time such as 90.5 or 1:30.5");
    seconds = seconds * 60 + part;
  }
  return milliseconds ? seconds / 1000 : seconds;
}

TimeOrigin parse_time_origin(const std::string& text) {
  const std::string word = lower_case(text);
  if (word == "player") return TimeOrigin::player;
  if (word == "first-frame" || word == "first_frame") return TimeOrigin::first_frame;
  if (word == "file-clock" || word == "file_clock") return TimeOrigin::file_clock;
  reject(text, "player, first-frame or file-clock");
}

double parse_rate(const std::string& text) {
  const std::vector<std::string> parts = split(text, "/");
  const double denominator = parts.size() == 1 ? 1 : read<double>(parts[1]).value_or(0);
  const double rate = denominator > 0 ? read<double>(parts[0]).value_or(0) / denominator : 0;
  if (parts.size() > 2 || rate < 1e-6 || rate > 1e4)
    reject(text, "a frame rate such as 30, 0.5 or 30000/1001");
  return rate;
}

double parse_number(const std::string& text, double min, double max) {
  const std::optional<double> number = read<double>(text);
  if (!number || *number < min || *number > max)
    reject(text, fmt::format("a number from {} to {}", min, max));
  return *number;
}

std::int64_t parse_integer(const std::string& text, std::int64_t min, std::int64_t max) {
  const auto number = read<std::int64_t>(text);
  if (!number || *number < min || *number > max)
    reject(text, fmt::format("a whole number from {} to {}", min, max));
  return *number;
}

}  // namespace cuvio::cli
