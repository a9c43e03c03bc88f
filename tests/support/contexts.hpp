#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "cuvio/context.hpp"
#include "cuvio/error.hpp"

namespace cuvio::test {

/// A test on GPU 0. With none it is skipped, or fails if CUVIO_REQUIRE_GPU is set.
/// The names of its suites start with "Gpu", by which the GPU tests are picked.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override { use_gpu(); }
  const Context& context() const { return context_; }
  void use_gpu();

 private:
  Context context_ = Context::cpu();
};

enum class Place { cpu, gpu };

/// A test that runs once on the CPU and once on the GPU. See CUVIO_ON_EACH_CONTEXT.
class OnEachContext : public GpuTest, public testing::WithParamInterface<Place> {
 protected:
  void SetUp() override {
    if (GetParam() == Place::gpu) use_gpu();
  }
};

#define CUVIO_ON_EACH_CONTEXT(Suite)                                              \
  INSTANTIATE_TEST_SUITE_P(Cpu, Suite, testing::Values(cuvio::test::Place::cpu)); \
  INSTANTIATE_TEST_SUITE_P(Gpu, Suite, testing::Values(cuvio::test::Place::gpu))

/// Whether `work` throws an Error with this code and with `words` in its message.
template <class Work>
testing::AssertionResult throws(ErrorCode code, const std::string& words, Work&& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == code && std::string(error.what()).find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "threw code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "threw nothing";
}

}  // namespace cuvio::test
