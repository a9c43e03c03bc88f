#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "cuvio/picture_writer.hpp"
#include "cuvio/video_reader.hpp"

namespace cuvio::cli {

/// The -o option of `decode`.
struct OutputFlags {
  std::optional<std::string> path;
  bool overwrite = false;

  void add_to(Command& command);

  /// Throws ErrorCode::invalid_argument for what does not go with an output.
  void validate(const std::vector<std::string>& inputs, bool prints_hashes) const;

  /// Nothing without -o. No input is replaced. `rate` is that of the frames picked, where it is not the
  /// track's. Where the reader can make the file's format in its own pass, `reading` is told to.
  std::optional<PictureWriter> open(const std::vector<std::string>& inputs, const Demuxer& demuxer,
                                    std::optional<double> rate, ReaderOptions& reading) const;
};

/// "; wrote 1280x720 yuv420p", which a raw file does not say itself.
std::string finish(PictureWriter& writer);

}  // namespace cuvio::cli
