#pragma once

#include "context/application.hpp"
#include "cuvio/stream.hpp"
#include "support/contexts.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {

/// What surrounds a test on the double of libcuda.
struct DoubleRig {
  void (*start)();
  void (*verify)();
};

/// A fresh double with two devices. At the end nothing may be left alive, and no rule broken.
extern const DoubleRig strict_double;

/// The same, but for FFmpeg, which spins and uses the default stream.
extern const DoubleRig lenient_double;

/// A test that one program runs on GPU 0, with a null parameter, and another on the double.
class OnADriver : public GpuTest, public testing::WithParamInterface<const DoubleRig*> {
 protected:
  void SetUp() override {
    if (GetParam() == nullptr) {
      use_gpu();
      gpu_ = context();
    } else {
      GetParam()->start();
      gpu_ = Context::primary(0);
    }
  }

  void TearDown() override {
    gpu_ = Context::cpu();
    if (GetParam() != nullptr) GetParam()->verify();
  }

  const Context& gpu() const { return gpu_; }

 private:
  Context gpu_ = Context::cpu();
};

inline constexpr std::chrono::milliseconds a_while{100};

/// A small nv12 frame of noise.
inline Frame noise(const Context& context, unsigned seed) {
  return frame_from(context, formats::nv12, 66, 50, random_bytes(66 * 75, seed));
}

inline Frame blank_like(const Frame& frame, const Context& context, Memory memory = Memory::device) {
  return {context, frame.format(), frame.width(), frame.height(), memory};
}

/// Queues a copy that happens only after a while: whoever does not wait for it sees the old pixels.
inline void copy_late(const Frame& source, Frame& target, const Stream& stream) {
  keep_busy(stream.context(), stream, a_while);
  copy(source, target, stream);
}

}  // namespace cuvio::test
