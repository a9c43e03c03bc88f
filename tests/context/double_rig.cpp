#include "context/on_a_driver.hpp"
#include "cuda/cuda_double.hpp"

namespace cuvio::test {
namespace {

namespace cuda = doubles::cuda;

void verify() {
  EXPECT_EQ(cuda::monitor().violations(), doubles::Lines{});
  EXPECT_EQ(cuda::monitor().live(), doubles::Census{});
  EXPECT_EQ(cuda::context_stack().size(), 0);
}

}  // namespace

const DoubleRig strict_double{[] { cuda::reset({.devices = 2}); }, verify};
const DoubleRig lenient_double{[] { cuda::reset({.devices = 2, .guest_rules = false}); }, verify};

}  // namespace cuvio::test
