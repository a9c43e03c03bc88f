#pragma once

#include <array>
#include <optional>
#include <string>

#include "cuvio/stream.hpp"
#include "cuvio/transform.hpp"

namespace cuvio::detail {

/// Warns, once, if floating-point frames have many values outside their stated range. It looks at a coarse
/// grid of a frame now and then.
class ValueWatch {
 public:
  ValueWatch(std::string output, std::array<float, 2> range) : output_(std::move(output)), range_(range) {}

  void look_at(const Frame& frame, const Context& context);

 private:
  std::string output_;
  std::array<float, 2> range_;
  std::optional<Stream> stream_;
  std::optional<Transform> sampler_;
  std::int64_t frames_ = 0;
  bool has_warned_ = false;
};

}  // namespace cuvio::detail
