#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <vector>

#include "cuvio/clip_loader.hpp"

namespace cuvio::detail {

/// What came of one place in a batch.
struct ClipOutcome {
  std::optional<LoadedClip> clip = {};  ///< Unset if its source was skipped.
  std::vector<FrameProperties> properties = {};
  std::vector<FailedClip> failures = {};
};

/// Reads single clips into memory, as a ClipLoader's options say. Safe from several threads at once.
class ClipReading {
 public:
  /// The memory for one clip, and the stream on which it is written.
  struct Place {
    void* data;
    CUstream stream;
  };

  /// Throws ErrorCode::invalid_argument for what no video could satisfy.
  ClipReading(std::vector<ClipSource> sources, ClipLoaderOptions options);

  std::size_t source_count() const noexcept { return sources_.size(); }

  /// Their context and their format are set.
  const ClipLoaderOptions& options() const noexcept { return options_; }
  std::size_t clip_bytes() const;

  /// Work on the place may be queued when this returns or throws.
  ClipOutcome read(std::size_t source, std::int64_t epoch, Place place, const std::stop_token& stop) const;

 private:
  void read_source(std::size_t number, std::int64_t epoch, Place place, const std::stop_token& stop,
                   ClipOutcome& outcome) const;

  std::vector<ClipSource> sources_;
  ClipLoaderOptions options_;
};

}  // namespace cuvio::detail
