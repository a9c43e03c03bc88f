#include "frame_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "cuvio/error.hpp"
#include "values.hpp"

namespace cuvio::cli {
namespace {

std::vector<FrameChoice::Range> parse_ranges(const std::string& text) {
  constexpr std::int64_t max = std::numeric_limits<std::int64_t>::max() - 1;
  std::vector<FrameChoice::Range> ranges;
  for (const std::string& item : split(text, ",")) {
    const std::vector<std::string> ends = split(item, "-");
    if (ends.size() > 2 || ends[0].empty() || item.find_first_not_of("0123456789-") != std::string::npos) {
      reject(text, "a list of frame numbers such as 0,17,5 or 100-199");
    }
    const std::int64_t first = parse_integer(ends[0], 0, max);
    ranges.push_back(
        {first, ends.back().empty() ? std::nullopt : std::optional(parse_integer(ends.back(), first, max))});
  }
  return ranges;
}

}  // namespace

void FrameChoice::add_to(Command& command) {
  command.heading("Which frames");
  command.option("--frames", "LIST", "These frames, in this order, from 0: 0,17,5 or 100-199",
                 [this](const std::string& text) {
                   for (const Range& range : parse_ranges(text)) frames.push_back(range);
                 });
  command.option("--start", "TIME", "From this time after the first frame: 90.5 or 1:30.5",
                 [this](const std::string& text) { start = parse_seconds(text); });
  command.option("--end", "TIME", "Until just before this time",
                 [this](const std::string& text) { end = parse_seconds(text); });
  command.option("--time-origin", "ORIGIN",
                 "Count those times from: first-frame (the default), player or file-clock",
                 [this](const std::string& text) { time_origin = parse_time_origin(text); });
  command.option("--fps", "RATE", "Sample at this rate",
                 [this](const std::string& text) { fps = parse_rate(text); });
  command.flag("--key-frames", "Key frames only", [this] { key_frames = true; });
}

void FrameChoice::validate() const {
  const auto refuse = [](const char* message) { throw Error(ErrorCode::invalid_argument, message); };
  if (!frames.empty() && (start || end || fps || key_frames)) {
    refuse("--frames does not go with --start, --end, --fps or --key-frames");
  }
  if (fps && key_frames) refuse("--fps does not go with --key-frames");
  if (end && *end <= start.value_or(0)) refuse("--end must be later than --start");
}

FrameNumbers FrameChoice::pick(const FrameIndex& index, double origin) const {
  FrameNumbers numbers;
  for (const Range& range : frames) {
    if (range.last) index[*range.last];
    const FrameNumbers part = index.range(range.first, range.last.value_or(index.size()) + 1);
    numbers.insert(numbers.end(), part.begin(), part.end());
  }
  if (!frames.empty()) return numbers;

  const double from = std::max(start ? origin + *start : -INFINITY, index.seconds(0));
  const double until = origin + end.value_or(std::numeric_limits<double>::infinity());
  if (from >= index.end_seconds()) {
    throw Error(ErrorCode::out_of_range, fmt::format("--start {} is past the end: the video lasts {:.3f} s",
                                                     *start, index.end_seconds() - origin));
  }
  if (until <= from) {
    throw Error(ErrorCode::out_of_range,
                fmt::format("--end {} is before the first frame, which is at {:.3f} s", *end, from - origin));
  }
  numbers = fps ? index.at_rate(*fps, from, until) : index.between(from, until);
  if (key_frames) std::erase_if(numbers, [&](std::int64_t number) { return !index[number].key_frame; });
  return numbers;
}

}  // namespace cuvio::cli
