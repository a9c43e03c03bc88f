#pragma once

#include <fmt/format.h>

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

/// Does the work, and puts `subject` in front of the message of an Error that does not begin with it yet.
template <class Work>
decltype(auto) naming(std::string_view subject, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(fmt::format("{}: ", subject))) throw;
    throw about(subject, error);
  }
}

}  // namespace cuvio::detail
