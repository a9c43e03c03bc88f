#pragma once

#include <cstdint>
#include <vector>

#include "command.hpp"
#include "cuvio/transcode.hpp"
#include "values.hpp"

namespace cuvio::cli {

/// The options for several sizes, and for segments.
class RenditionFlags {
 public:
  void add_to(Command& command, WriterOptions& writer);

  /// `common` is what the other options ask for, which is known only once all are read.
  std::vector<Rendition> renditions(const Compression& common) const;

  /// Whether segments are asked for, and the output's name has a place for their number.
  bool asks_for_numbered_files(const std::string& output) const;

 private:
  struct Rung {
    Size size;
    std::int64_t bitrate = 0;
  };

  std::vector<Rung> rungs_;
  bool has_segments_ = false;
};

}  // namespace cuvio::cli
