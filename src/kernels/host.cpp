#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include "kernels/deinterlace.hpp"
#include "kernels/matrix_resample.hpp"
#include "kernels/nv12_to_rgb.hpp"
#include "kernels/resample.hpp"
#include "kernels/runner.hpp"

namespace cuvio::detail::kernels {

template <class Job>
void run_on_host(const Job& job) {
  std::atomic<int> next{0};
  const auto work = [&] {
    std::vector<Float4> memory(job.shared_bytes / sizeof(Float4));
    for (int index = next++; index < job.blocks; index = next++) {
      run_block({index, reinterpret_cast<std::uint8_t*>(memory.data())}, job);
    }
  };
  constexpr int blocks_worth_a_thread = 64;
  static const int cores = static_cast<int>(std::thread::hardware_concurrency());
  std::vector<std::future<void>> helpers(
      std::max(0, std::min(cores, job.blocks / blocks_worth_a_thread) - 1));
  for (std::future<void>& helper : helpers) helper = std::async(std::launch::async, work);
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

template void run_on_host(const ResampleJob&);
template void run_on_host(const MatrixJob&);
template void run_on_host(const RgbJob&);
template void run_on_host(const DeinterlaceJob&);

}  // namespace cuvio::detail::kernels
