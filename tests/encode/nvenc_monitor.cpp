// Fails any test of the program, whatever it is about, in which the double of NVENC saw a breach or a leak.

#include <gtest/gtest.h>

#include "context/context_state.hpp"
#include "driver/nvenc_library.hpp"
#include "nvenc/nvenc_double.hpp"

namespace cuvio::doubles {
namespace {

class NvencWatcher : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    // The tests share one context, and each has a new card behind it.
    nvenc::reset();
    detail::ContextState::of(Context::automatic()).resource<detail::NvencAbsence>().status = 0;
  }

  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    EXPECT_EQ(nvenc::monitor().violations(), Lines{});
    EXPECT_EQ(nvenc::monitor().live(), Census{});
  }
};

const bool watching = (testing::UnitTest::GetInstance()->listeners().Append(new NvencWatcher), true);

}  // namespace
}  // namespace cuvio::doubles
