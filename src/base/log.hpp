#pragma once

#include <fmt/format.h>

#include <utility>

#include "cuvio/log.hpp"

namespace cuvio::detail {

void write_log(LogLevel level, std::string_view message) noexcept;

template <class... Args>
void log(LogLevel level, fmt::format_string<Args...> message, Args&&... args) {
  write_log(level, fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace cuvio::detail
