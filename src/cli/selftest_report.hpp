#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "values.hpp"

namespace cuvio::cli {

/// One of the self-test's results.
struct Check {
  std::string name;        ///< A round trip has that of its codec.
  std::string fault = {};  ///< Empty if it passed.

  // Of a round trip, as far as it came.
  std::string format = {};
  std::string encoder = {};
  std::string decoder = {};
  double encoder_fps = 0;
  double decoder_fps = 0;
  double worst_psnr = INFINITY;
};

struct SelftestReport {
  Size size;
  int frames;
  std::string device = {};
  std::vector<Check> checks = {};

  bool passed() const;
  std::string heading() const;

  /// With the machine's description.
  std::string json() const;
};

/// A line of the table under heading().
std::string line_of(const Check& check);

}  // namespace cuvio::cli
