#include "side_by_side.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "console.hpp"
#include "cuvio/decoder.hpp"
#include "cuvio/error.hpp"
#include "cuvio/resources.hpp"
#include "interrupt.hpp"

namespace cuvio::cli {

int prepare_for_many_files(const Context& context) {
  const int engines = decoder_engines(context);
  ResourceLimits limits = resource_limits(context);
  limits.busy_decoders = engines + std::max(1, engines / 2);
  set_resource_limits(context, limits);
  return std::max(2, 5 * engines / 2);
}

int run_side_by_side(std::size_t count, int threads, const std::function<void(std::size_t job)>& work) {
  const std::stop_token stop = interrupt_token();
  std::atomic<std::size_t> next{0};
  std::atomic<int> failures{0};
  const auto serve = [&] {
    for (std::size_t job = next++; job < count && !stop.stop_requested(); job = next++) {
      try {
        work(job);
      } catch (...) {
        if (!stop.stop_requested()) report_failure(std::current_exception());
        ++failures;
      }
    }
  };
  std::vector<std::jthread> pool(std::min<std::size_t>(threads, count));
  for (std::jthread& thread : pool) thread = std::jthread(serve);
  pool.clear();
  if (stop.stop_requested()) throw Error(ErrorCode::cancelled, "interrupted");
  return failures;
}

}  // namespace cuvio::cli
