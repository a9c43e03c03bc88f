#include "transform_npp.hpp"

#include <cuda.h>

#include <string>

#include "transform_loading.hpp"

namespace cuvio::bench {
namespace {

// The layouts of NppiSize, NppiRect and NppStreamContext, so that building needs none of NPP.
struct Size {
  int width;
  int height;
};

struct Rect {
  int x;
  int y;
  Size size;
};

struct StreamContext {
  CUstream stream;
  int device;
  int multiprocessors;
  int threads_per_multiprocessor;
  int threads_per_block;
  std::size_t shared_bytes_per_block;
  int major;
  int minor;
  unsigned stream_flags;
  int reserved;
};

Library npp_library(const std::string& name) {
  return Library({name + ".so.13", name + ".so.12", name + ".so"});
}

StreamContext describe(int device, CUstream stream) {
  const auto get = Library({"libcuda.so.1"}).find("cuDeviceGetAttribute");
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    get(&value, which, device);
    return value;
  };
  return {stream,
          device,
          attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)),
          attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
          attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          CU_STREAM_NON_BLOCKING,
          0};
}

}  // namespace

struct Npp::Impl {
  StreamContext stream;
  Frame scratch;
  std::uint8_t* memory = scratch.access().plane(0).data;

  Library core = npp_library("libnppc");
  Library colors = npp_library("libnppicc");
  Library exchange = npp_library("libnppidei");
  Function convert = colors.find("nppiNV12ToRGB_709CSC_8u_P2C3R_Ctx");
  Function resize = npp_library("libnppig").find("nppiResize_8u_C3R_Ctx");
  Function widen = exchange.find("nppiConvert_8u32f_C3R_Ctx");
  Function normalize = colors.find("nppiColorTwist_32f_C3IR_Ctx");
  Function split = exchange.find("nppiCopy_32f_C3P3R_Ctx");
  Function narrow = exchange.find("nppiConvert_32f16f_C1R_Ctx");
};

Npp::Npp(const Context& context, CUstream stream)
    : impl_(new Impl{describe(context.device(), stream), Frame(context, formats::gray, 8192, 4096)}) {}

Npp::~Npp() = default;

void Npp::to_rgb(const Frame& source, std::uint8_t* rgb) const {
  const FrameAccess pixels = source.access(impl_->stream.stream);
  const std::uint8_t* const planes[] = {pixels.plane(0).data, pixels.plane(1).data};
  impl_->convert(planes, static_cast<int>(pixels.plane(0).pitch), rgb, 3 * source.width(),
                 Size{source.width(), source.height()}, impl_->stream);
}

void Npp::to_tensor(const Frame& source, int side, const float* mean, const float* deviation,
                    std::uint8_t* tensor) const {
  const Size whole{source.width(), source.height()};
  const Size small{side, side};
  const std::ptrdiff_t plane_bytes = 4 * side * side;
  std::uint8_t* const packed = impl_->memory;
  std::uint8_t* const planar = packed + 3 * plane_bytes;
  std::uint8_t* const shrunk = planar + 3 * plane_bytes;
  std::uint8_t* const rgb = shrunk + plane_bytes;
  std::uint8_t* const planes[] = {planar, planar + plane_bytes, planar + 2 * plane_bytes};
  float twist[3][4] = {};
  for (int channel = 0; channel < 3; ++channel) {
    twist[channel][channel] = 1 / (255 * deviation[channel]);
    twist[channel][3] = -mean[channel] / deviation[channel];
  }
  constexpr int super_sampling = 8;
  constexpr int round_to_nearest = 0;
  const StreamContext& stream = impl_->stream;
  to_rgb(source, rgb);
  impl_->resize(rgb, 3 * whole.width, whole, Rect{0, 0, whole}, shrunk, 3 * side, small, Rect{0, 0, small},
                super_sampling, stream);
  impl_->widen(shrunk, 3 * side, packed, 12 * side, small, stream);
  impl_->normalize(packed, 12 * side, small, twist, stream);
  impl_->split(packed, 12 * side, planes, 4 * side, small, stream);
  impl_->narrow(planar, 4 * side, tensor, 2 * side, Size{side, 3 * side}, round_to_nearest, stream);
}

}  // namespace cuvio::bench
