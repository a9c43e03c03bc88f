#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <initializer_list>
#include <string>
#include <utility>

#include "arrays.hpp"
#include "cuvio/error.hpp"
#include "cuvio/video_reader.hpp"
#include "cuvio/video_writer.hpp"
#include "interpreter.hpp"

namespace cuvio::python {

/// Keyword arguments by name. One that is missing or None leaves its field as it is.
class Arguments {
 public:
  explicit Arguments(nb::dict arguments) : arguments_(std::move(arguments)) {}

  template <class Value>
  bool take(const char* name, Value& field) const {
    const nb::object given = find(name);
    if (given.is_none()) return false;
    if (!nb::try_cast(given, field)) reject(name);
    return true;
  }

  template <class Value>
  std::optional<Value> get(const char* name) const {
    Value value{};
    return take(name, value) ? std::optional(std::move(value)) : std::nullopt;
  }

  /// For an argument that is one of some words.
  template <class Value>
  void choose(const char* name, Value& field,
              std::initializer_list<std::pair<const char*, Value>> choices) const {
    const std::optional<std::string> given = get<std::string>(name);
    if (!given) return;
    std::string words;
    for (const auto& [word, value] : choices) {
      if (*given == word) return static_cast<void>(field = value);
      words += std::string(words.empty() ? "'" : ", '") + word + "'";
    }
    throw Error(ErrorCode::invalid_argument, name + (" must be one of " + words + ", not '" + *given + "'"));
  }

  nb::object find(const char* name) const;

  /// Raises a TypeError that shows the value.
  [[noreturn]] void reject(const char* name) const;

 private:
  nb::dict arguments_;
};

/// From the arguments "format", "dtype" and "channels_first".
PixelFormat array_format(const Arguments& arguments);
const char* dtype_name(Sample sample);

/// From one of the results of pictures_in() in cuvio/_arrays.py.
StridedPicture picture_of(const Arguments& arguments);

void take_size(const Arguments& arguments, TransformOptions& transform);
std::optional<Rect> crop_of(const Arguments& arguments);

/// What VideoReader and transcode() have in common.
ReaderOptions reader_options(const Arguments& arguments);

/// The same for frames that become arrays.
ReaderOptions array_reader_options(const Arguments& arguments);

/// What VideoWriter and transcode() have in common.
WriterOptions writer_options(const Arguments& arguments);

/// From the argument "time_origin".
TimeOrigin time_origin_of(const Arguments& arguments);

/// A frame rate that comes as a numerator and a denominator; unknown if it is None.
Rational rate_of(const Arguments& arguments, const char* name);

/// A name from os.fsencode().
std::string path_of(const nb::bytes& encoded);

}  // namespace cuvio::python
