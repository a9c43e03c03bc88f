#pragma once

// Option values as people type them. Each parser throws ErrorCode::invalid_argument with an example.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cuvio/video_reader.hpp"

namespace cuvio::cli {

struct Size {
  int width = 0;  ///< 0 where it follows from the other side.
  int height = 0;
};

/// "1280x720", "1280X720", "1280:720", "1280x", "x720", "1280x-2", "720p", "4k".
Size parse_size(const std::string& text);

/// "5M", "5000k", "2.5Mbps", "800000".
std::int64_t parse_bitrate(const std::string& text);

/// "90.5", "1:30.5", "0:01:30.5", "90s", "500ms".
double parse_seconds(const std::string& text);

/// "30", "29.97", "30000/1001".
double parse_rate(const std::string& text);

/// "player", "first-frame", "file-clock".
TimeOrigin parse_time_origin(const std::string& text);

double parse_number(const std::string& text, double min, double max);
std::int64_t parse_integer(const std::string& text, std::int64_t min, std::int64_t max);

/// Whether it begins like "rtsp://".
bool looks_like_url(const std::string& text);

bool parse_switch(const std::string& text);

std::vector<std::string> split(const std::string& text, std::string_view separators);
std::string lower_case(std::string text);

[[noreturn]] void reject(const std::string& text, std::string_view expected);

}  // namespace cuvio::cli
