#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {

/// How the ffmpeg program shows a video. Nothing of the library has a part in it.
struct Look {
  int width = 0;  ///< Upright.
  int height = 0;
  double pixel_aspect = 1;
  std::string pixel_format;
  std::string fields;  ///< P, T or B.
  std::string range;
  std::string matrix;
  std::string primaries;
  std::string transfer;
  std::string hdr;                ///< Its lines on the mastering display and the light level.
  std::vector<Bytes> thumbnails;  ///< In RGB.
};

struct LookRequest {
  std::string path;
  std::string filter = "null";  ///< For what a player does and this ffmpeg may not.
  std::string track = "v:0";
};

/// Of the first frames of each video, from one process.
std::vector<Look> looks_of(const std::vector<LookRequest>& videos, int most_frames = 1000);

bool plays_everywhere(const Look& look);

/// Whether `output` shows the same. HDR may have become SDR, and a side may be up to two pixels off.
testing::AssertionResult looks_like(const Look& output, const Look& source);

/// Checks the first frames of what default options have made of a file of the corpus.
void expect_the_look_of(const CorpusFile& file, const std::vector<std::string>& outputs);

}  // namespace cuvio::test
