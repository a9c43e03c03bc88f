#include "support/contexts.hpp"

#include <cstdlib>

namespace cuvio::test {

void GpuTest::use_gpu() {
  // Held for the whole run, so that the context starts once.
  static const auto* const gpu = new Context(Context::automatic());
  context_ = *gpu;
  if (gpu->is_gpu()) return;
  const char* const required = std::getenv("CUVIO_REQUIRE_GPU");
  if (required != nullptr && *required != '\0' && *required != '0') {
    FAIL() << "CUVIO_REQUIRE_GPU is set: " << gpu->fallback_reason();
  }
  GTEST_SKIP() << gpu->fallback_reason();
}

}  // namespace cuvio::test
