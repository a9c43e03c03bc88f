#include "cuvio/devices.hpp"

#include <fmt/format.h>

#include <array>

#include "driver/cuda.hpp"

namespace cuvio {

using detail::check;
using detail::cuda;

std::vector<DeviceInfo> list_devices() {
  constexpr std::string_view action = "describe the GPUs";
  int count = 0;
  check(cuda().cuDeviceGetCount(&count), action);
  std::vector<DeviceInfo> devices(count);
  for (int number = 0; number < count; ++number) {
    DeviceInfo& info = devices[number];
    CUdevice device = 0;
    std::array<char, 256> name{};
    check(cuda().cuDeviceGet(&device, number), action);
    check(cuda().cuDeviceGetName(name.data(), name.size() - 1, device), action);
    check(cuda().cuDeviceGetAttribute(&info.compute_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                      device),
          action);
    check(cuda().cuDeviceGetAttribute(&info.compute_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                      device),
          action);
    check(cuda().cuDeviceTotalMem(&info.memory_bytes, device), action);
    info.device = number;
    info.name = name.data();
  }
  return devices;
}

std::string driver_cuda_version() {
  const int version = detail::cuda_driver_version();
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace cuvio
