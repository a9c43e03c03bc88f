#pragma once

#include <gtest/gtest.h>

#include <ostream>
#include <string>
#include <vector>

#include "cuvio/video_reader.hpp"

namespace cuvio::test {

/// All that a frame is, but for its pixels' place.
struct Fingerprint {
  FrameProperties properties;
  int width = 0;
  int height = 0;
  PixelFormat format;
  std::string md5;

  friend bool operator==(const Fingerprint&, const Fingerprint&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Fingerprint& frame);
};

using Fingerprints = std::vector<Fingerprint>;

Fingerprint fingerprint(const Frame& frame, const Track& track);

/// Options that leave the pictures as they are stored.
ReaderOptions as_stored(const Context& context, int engines = 0);

Fingerprints read_all(VideoReader& reader);
Fingerprints read_all(const Input& input, const ReaderOptions& options);

/// Names the first frame that differs.
testing::AssertionResult same_frames(const Fingerprints& actual, const Fingerprints& expected);

/// Checks one decoder's frames against those of the ffmpeg program's software decoder, and returns them.
/// NVDEC's may differ from them down to 45 dB where the standard leaves the inverse DCT open.
Fingerprints expect_frames_of_ffmpeg(const std::string& path, const Context& context);

/// Checks seeded random requests of every kind against the frames that reading through gave.
void expect_exact_random_access(const std::string& path, const ReaderOptions& options,
                                const Fingerprints& all);

}  // namespace cuvio::test
