#pragma once

#include <fmt/core.h>

#include <utility>

#include "cuvio/error.hpp"

namespace cuvio::detail {

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(code, fmt::format(message, std::forward<Args>(args)...));
}

/// The same error with `subject`, usually a file's name, in front of its message.
inline Error about(std::string_view subject, const Error& error) {
  return {error.code(), fmt::format("{}: {}", subject, error.what()), error.status()};
}

}  // namespace cuvio::detail
