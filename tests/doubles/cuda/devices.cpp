#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "cuda/driver.hpp"

using namespace cuvio::doubles;
using namespace cuvio::doubles::cuda;

namespace {

// An H100's. Attributes that are not listed are 0.
const std::map<CUdevice_attribute, int> attributes = {
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
    {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 227 << 10},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 228 << 10},
    {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
    {CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 512},
    {CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, 32},
    {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
};

#define STATUS(name) \
  { CUDA_##name, "CUDA_" #name }
const std::map<CUresult, const char*> status_names = {
    STATUS(SUCCESS),
    STATUS(ERROR_INVALID_VALUE),
    STATUS(ERROR_OUT_OF_MEMORY),
    STATUS(ERROR_NOT_INITIALIZED),
    STATUS(ERROR_DEINITIALIZED),
    STATUS(ERROR_NO_DEVICE),
    STATUS(ERROR_INVALID_DEVICE),
    STATUS(ERROR_INVALID_IMAGE),
    STATUS(ERROR_INVALID_CONTEXT),
    STATUS(ERROR_NO_BINARY_FOR_GPU),
    STATUS(ERROR_MAP_FAILED),
    STATUS(ERROR_PEER_ACCESS_UNSUPPORTED),
    STATUS(ERROR_INVALID_HANDLE),
    STATUS(ERROR_NOT_FOUND),
    STATUS(ERROR_NOT_READY),
    STATUS(ERROR_ILLEGAL_ADDRESS),
    STATUS(ERROR_PEER_ACCESS_ALREADY_ENABLED),
    STATUS(ERROR_PEER_ACCESS_NOT_ENABLED),
    STATUS(ERROR_CONTEXT_IS_DESTROYED),
    STATUS(ERROR_NOT_SUPPORTED),
    STATUS(ERROR_SYSTEM_DRIVER_MISMATCH),
    STATUS(ERROR_UNKNOWN),
};
#undef STATUS

CUresult device_call(const char* name, CUdevice device, const Body& body) {
  return call(name, [&](Driver& self) {
    self.check_device(device);
    body(self);
  });
}

}  // namespace

CUresult cuInit(unsigned flags) {
  return early_call(__func__, [&](Driver& self) {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    if (self.settings.devices == 0) throw Refusal{CUDA_ERROR_NO_DEVICE};
    self.initialized_in = getpid();
  });
}

CUresult cuDriverGetVersion(int* version) {
  return early_call(__func__, [&](Driver& self) { *version = self.settings.driver_version; });
}

CUresult cuGetErrorName(CUresult status, const char** text) {
  const auto found = status_names.find(status);
  *text = found != status_names.end() ? found->second : nullptr;
  return *text != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult status, const char** text) { return cuGetErrorName(status, text); }

CUresult cuDeviceGetCount(int* count) {
  return call(__func__, [&](Driver& self) { *count = self.settings.devices; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return device_call(__func__, ordinal, [&](Driver&) { *device = ordinal; });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return device_call(__func__, device, [&](Driver&) {
    std::snprintf(name, static_cast<std::size_t>(size), "Test double %d", device);
  });
}

CUresult cuDeviceGetPCIBusId(char* id, int size, CUdevice device) {
  return device_call(__func__, device, [&](Driver&) {
    std::snprintf(id, static_cast<std::size_t>(size), "0000:%02x:00.0", device + 1);
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return device_call(__func__, device, [&](Driver&) { std::memset(uuid, device + 1, sizeof *uuid); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return device_call(__func__, device, [&](Driver& self) { *bytes = self.settings.memory_bytes; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return device_call(__func__, device, [&](Driver&) {
    const auto found = attributes.find(attribute);
    *value = found != attributes.end() ? found->second : 0;
  });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  return device_call(__func__, device, [&](Driver&) {
    *major = attributes.at(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    *minor = 0;
  });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return device_call(__func__, device, [&](Driver& self) {
    self.check_device(peer);
    *can = self.settings.peer_access && device != peer ? 1 : 0;
  });
}
