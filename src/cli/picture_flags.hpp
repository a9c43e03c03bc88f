#pragma once

#include <string>

#include "command.hpp"
#include "cuvio/video_reader.hpp"

namespace cuvio::cli {

/// The options that change the picture. They write into the ReaderOptions given to add_to().
class PictureFlags {
 public:
  void add_to(Command& command, ReaderOptions& reader);

  /// Reads the overlay's file, once the command line is known to be right.
  void complete(ReaderOptions& reader) const;

  /// Empty without an overlay.
  const std::string& overlay_path() const noexcept { return overlay_path_; }

 private:
  void add_overlay_flags(Command& command);

  std::string overlay_path_;
  std::optional<Overlay> overlay_;
};

}  // namespace cuvio::cli
