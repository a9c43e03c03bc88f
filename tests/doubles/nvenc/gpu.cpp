#include "nvenc/gpu.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "nvenc/api.hpp"

namespace cuvio::doubles::nvenc {
namespace {

template <class Function>
Function* find_in_libcuda(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

/// Calls libcuda. Its double is told that the call is not the client's.
template <class Function, class... Arguments>
CUresult call_libcuda(const char* name, Arguments... arguments) {
  static auto* const unwatch = find_in_libcuda<void(int)>("cuda_double_unwatch");
  auto* const function = find_in_libcuda<Function>(name);
  if (function == nullptr) return CUDA_ERROR_NOT_FOUND;
  if (unwatch != nullptr) unwatch(1);
  const CUresult status = function(arguments...);
  if (unwatch != nullptr) unwatch(-1);
  return status;
}

// The second step lets cuda.h's macros turn a name into its versioned one.
#define LIBCUDA(name, ...) LIBCUDA_VERSIONED(name, __VA_ARGS__)
#define LIBCUDA_VERSIONED(name, ...) call_libcuda<decltype(name)>(#name, __VA_ARGS__)

std::optional<unsigned long long> id_of(CUcontext context) {
  unsigned long long id = 0;
  return LIBCUDA(cuCtxGetId, context, &id) == CUDA_SUCCESS ? std::optional(id) : std::nullopt;
}

template <class T>
T attribute(CUpointer_attribute which, CUdeviceptr address) {
  T value{};
  require(LIBCUDA(cuPointerGetAttribute, &value, which, address) == CUDA_SUCCESS,
          NV_ENC_ERR_RESOURCE_REGISTER_FAILED, "the input is freed or is not CUDA memory");
  return value;
}

bool is_mapped(const void* pointer) {
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  unsigned char resident = 0;
  return mincore(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(pointer) / page * page), 1,
                 &resident) == 0;
}

}  // namespace

Gpu::Gpu(CUcontext context) : context_(context), context_id_(id_of(context)) {}

void Gpu::check_current() const {
  CUcontext current = nullptr;
  LIBCUDA(cuCtxGetCurrent, &current);
  require(current == context_, NV_ENC_ERR_INVALID_DEVICE, "the session's context is not current");
  if (id_of(context_) != context_id_) throw Refusal{NV_ENC_ERR_DEVICE_NOT_EXIST};
}

unsigned long long Gpu::confirm(CUdeviceptr address, std::size_t size) const {
  constexpr int status = NV_ENC_ERR_RESOURCE_REGISTER_FAILED;
  require(attribute<CUcontext>(CU_POINTER_ATTRIBUTE_CONTEXT, address) == context_, status,
          "the input belongs to another context");
  require(attribute<unsigned>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CU_MEMORYTYPE_DEVICE, status,
          "the input is not device memory");
  const CUdeviceptr end = attribute<CUdeviceptr>(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address) +
                          attribute<std::size_t>(CU_POINTER_ATTRIBUTE_RANGE_SIZE, address);
  require(address + size <= end, status, "the input reaches past its allocation");
  return attribute<unsigned long long>(CU_POINTER_ATTRIBUTE_BUFFER_ID, address);
}

bool Gpu::starts_allocation(CUdeviceptr address) {
  return attribute<CUdeviceptr>(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address) == address;
}

void Gpu::set_streams(void* input, void* output) {
  stream_at(input);
  stream_at(output);
  input_stream_ = input;
}

CUstream Gpu::stream_at(const void* pointer) const {
  if (pointer == nullptr) return nullptr;
  require(is_mapped(pointer), NV_ENC_ERR_INVALID_PTR, "it takes pointers to CUstream");
  CUstream stream = *static_cast<const CUstream*>(pointer);
  CUcontext owner = nullptr;
  LIBCUDA(cuStreamGetCtx, stream, &owner);
  valid(owner == context_, "the stream is destroyed or belongs to another context");
  return stream;
}

std::vector<std::uint8_t> Gpu::read(CUdeviceptr address, const std::vector<Plane>& planes) const {
  CUstream stream = stream_at(input_stream_);
  std::vector<std::uint8_t> bytes;
  for (const Plane& plane : planes) {
    const std::size_t start = bytes.size();
    bytes.resize(start + plane.row_bytes * plane.rows);
    CUDA_MEMCPY2D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = address + plane.offset;
    copy.srcPitch = plane.pitch;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = bytes.data() + start;
    copy.dstPitch = copy.WidthInBytes = plane.row_bytes;
    copy.Height = plane.rows;
    require(LIBCUDA(cuMemcpy2DAsync, &copy, stream) == CUDA_SUCCESS &&
                LIBCUDA(cuStreamSynchronize, stream) == CUDA_SUCCESS,
            NV_ENC_ERR_GENERIC, "the input cannot be read");
  }
  return bytes;
}

}  // namespace cuvio::doubles::nvenc
