#pragma once

#include <mutex>
#include <vector>

#include "cuvio/frame_pool.hpp"
#include "ffmpeg/av.hpp"
#include "frame/frame_buffer.hpp"
#include "transform/plan.hpp"

namespace cuvio::detail {

/// Carries out a plan on host frames with libswscale and plain copies. Safe from several threads at once.
class SoftwareScaler {
 public:
  /// False where libswscale lacks a step, or would be less exact than the kernels' code is on the host.
  static bool can_do(const Plan& plan);

  /// `scratch` is a pool of host frames.
  SoftwareScaler(const Plan& plan, const std::array<float, 3>& background, FramePool scratch);

  void run(const Planes& source, const Planes& target) const;

 private:
  Frame scale(const Frame& window) const;

  Plan plan_;
  std::array<float, 3> background_;
  FramePool scratch_;
  mutable std::mutex mutex_;
  mutable std::vector<AvScaler> idle_scalers_;
};

}  // namespace cuvio::detail
