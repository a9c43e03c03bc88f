#pragma once

#include <fmt/format.h>

#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

#include "cuvio/context.hpp"

namespace cuvio::bench {

/// A benchmark's main(): calls `run` with GPU 0 and the arguments. With no GPU it reports itself skipped, or
/// fails if CUVIO_REQUIRE_GPU is set.
template <class Run>
int gpu_main(int argc, char** argv, int min_arguments, const char* usage, Run run) {
  try {
    if (argc - 1 < min_arguments) {
      fmt::print(stderr, "usage: {} {}\n", argv[0], usage);
      return 2;
    }
    const Context gpu = Context::automatic();
    if (!gpu.is_gpu()) {
      fmt::print("skipped: {}\n", gpu.fallback_reason());
      const char* const required = std::getenv("CUVIO_REQUIRE_GPU");
      return required != nullptr && *required != '\0' && *required != '0' ? 1 : 0;
    }
    run(gpu, std::vector<std::string>(argv + 1, argv + argc));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace cuvio::bench
