#include <vector>

#include "kernels/deinterlace.hpp"
#include "kernels/nv12_to_rgb.hpp"
#include "kernels/resample.hpp"
#include "kernels/runner.hpp"

namespace cuvio::detail::kernels {

template <class Job>
void run_on_host(const Job& job) {
  std::vector<Float4> memory(job.shared_bytes / sizeof(Float4));
  for (int index = 0; index < job.blocks; ++index) {
    run_block({index, reinterpret_cast<std::uint8_t*>(memory.data())}, job);
  }
}

template void run_on_host(const ResampleJob&);
template void run_on_host(const RgbJob&);
template void run_on_host(const DeinterlaceJob&);

}  // namespace cuvio::detail::kernels
