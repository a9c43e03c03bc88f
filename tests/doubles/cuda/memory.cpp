#include <sys/mman.h>

#include "cuda/driver.hpp"

using namespace cuvio::doubles;
using namespace cuvio::doubles::cuda;

namespace {

std::size_t free_bytes(Driver& self) {
  const std::size_t used = self.bytes_in_use(self.context(self.current()).device);
  return self.settings.memory_bytes - std::min(used, self.settings.memory_bytes);
}

std::uintptr_t allocate(Driver& self, CUmemorytype type, std::size_t size) {
  CUcontext context = self.current();
  require(size > 0, CUDA_ERROR_INVALID_VALUE, "allocates no bytes");
  if (type == CU_MEMORYTYPE_DEVICE && size > free_bytes(self)) throw Refusal{CUDA_ERROR_OUT_OF_MEMORY};
  // The spare byte keeps the end of one allocation from being the start of the next.
  void* memory =
      mmap(nullptr, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw Refusal{CUDA_ERROR_OUT_OF_MEMORY};
  const auto start = reinterpret_cast<std::uintptr_t>(memory);
  self.allocations[start] = {.context = context, .type = type, .start = start, .size = size};
  return start;
}

void release(Driver& self, CUmemorytype type, std::uintptr_t start, bool registered = false) {
  self.refuse_if_lost(reinterpret_cast<void*>(start));
  CUcontext context = self.current();
  if (start == 0) return;
  const Allocation* allocation = self.allocation_at(start);
  require(allocation != nullptr && allocation->start == start, CUDA_ERROR_INVALID_VALUE,
          "the memory is already freed or was never allocated");
  require(allocation->type == type && allocation->registered == registered, CUDA_ERROR_INVALID_VALUE,
          "the memory is of another kind");
  require(allocation->context == context, CUDA_ERROR_INVALID_CONTEXT, "the wrong context is current");
  self.timeline.run_all();
  self.unmap(*allocation);
  self.allocations.erase(start);
}

CUresult allocate_pinned(const char* name, void** memory, std::size_t size) {
  return call(name, [&](Driver& self) {
    *memory = reinterpret_cast<void*>(allocate(self, CU_MEMORYTYPE_HOST, size));
  });
}

// An allocation with no context stands for memory that CUDA does not know.
void read_attribute(Driver& self, const Allocation& memory, CUdeviceptr address,
                    CUpointer_attribute attribute, void* out) {
  const auto write = [out]<class T>(T value) { *static_cast<T*>(out) = value; };
  const bool known = memory.context != nullptr;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return write(memory.context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return write(known ? unsigned{memory.type} : 0U);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return write(known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return write(memory.type == CU_MEMORYTYPE_HOST ? address : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return write(false);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return write(known ? self.contexts.at(memory.context).device : int{CU_DEVICE_INVALID});
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return write(CUdeviceptr{memory.start});
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return write(memory.size);
    default:
      throw Refusal{CUDA_ERROR_NOT_SUPPORTED, "the double lacks this attribute"};
  }
}

const Allocation& known_allocation(Driver& self, CUdeviceptr address, CUresult otherwise) {
  const Allocation* allocation = self.allocation_at(address);
  if (allocation == nullptr) throw Refusal{otherwise};
  return *allocation;
}

}  // namespace

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return call(__func__, [&](Driver& self) {
    *free = free_bytes(self);
    *total = self.settings.memory_bytes;
  });
}

CUresult cuMemAlloc(CUdeviceptr* memory, size_t size) {
  return call(__func__, [&](Driver& self) { *memory = allocate(self, CU_MEMORYTYPE_DEVICE, size); });
}

CUresult cuMemAllocPitch(CUdeviceptr* memory, size_t* pitch, size_t width, size_t height, unsigned element) {
  return call(__func__, [&](Driver& self) {
    require(element == 4 || element == 8 || element == 16, CUDA_ERROR_INVALID_VALUE,
            "the element size must be 4, 8 or 16");
    *pitch = (width + 511) / 512 * 512;
    *memory = allocate(self, CU_MEMORYTYPE_DEVICE, *pitch * height);
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* memory, size_t size, CUstream stream) {
  return call(__func__, [&](Driver& self) {
    self.enqueue(stream);
    *memory = allocate(self, CU_MEMORYTYPE_DEVICE, size);
  });
}

CUresult cuMemFree(CUdeviceptr memory) {
  return release_call(__func__, [&](Driver& self) { release(self, CU_MEMORYTYPE_DEVICE, memory); });
}

CUresult cuMemFreeAsync(CUdeviceptr memory, CUstream stream) {
  return release_call(__func__, [&](Driver& self) {
    self.enqueue(stream);
    release(self, CU_MEMORYTYPE_DEVICE, memory);
  });
}

CUresult cuMemAllocHost(void** memory, size_t size) { return allocate_pinned(__func__, memory, size); }

CUresult cuMemHostAlloc(void** memory, size_t size, unsigned) {
  return allocate_pinned(__func__, memory, size);
}

CUresult cuMemFreeHost(void* memory) {
  return release_call(__func__, [&](Driver& self) {
    release(self, CU_MEMORYTYPE_HOST, reinterpret_cast<std::uintptr_t>(memory));
  });
}

CUresult cuMemHostRegister(void* memory, size_t size, unsigned) {
  return call(__func__, [&](Driver& self) {
    const auto start = reinterpret_cast<std::uintptr_t>(memory);
    if (self.allocation_at(start) != nullptr) throw Refusal{CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED};
    self.allocations[start] = {.context = self.current(),
                               .type = CU_MEMORYTYPE_HOST,
                               .start = start,
                               .size = size,
                               .registered = true};
  });
}

CUresult cuMemHostUnregister(void* memory) {
  return release_call(__func__, [&](Driver& self) {
    release(self, CU_MEMORYTYPE_HOST, reinterpret_cast<std::uintptr_t>(memory), true);
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* memory, unsigned) {
  return call(__func__, [&](Driver& self) {
    self.current();
    known_allocation(self, reinterpret_cast<CUdeviceptr>(memory), CUDA_ERROR_INVALID_VALUE);
    *address = reinterpret_cast<CUdeviceptr>(memory);
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* size, CUdeviceptr address) {
  return call(__func__, [&](Driver& self) {
    self.current();
    const Allocation& allocation = known_allocation(self, address, CUDA_ERROR_NOT_FOUND);
    if (start != nullptr) *start = allocation.start;
    if (size != nullptr) *size = allocation.size;
  });
}

CUresult cuPointerGetAttribute(void* out, CUpointer_attribute attribute, CUdeviceptr address) {
  return call(__func__, [&](Driver& self) {
    read_attribute(self, known_allocation(self, address, CUDA_ERROR_INVALID_VALUE), address, attribute, out);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** out,
                                CUdeviceptr address) {
  return call(__func__, [&](Driver& self) {
    const Allocation unknown;
    const Allocation* found = self.allocation_at(address);
    for (unsigned i = 0; i < count; ++i) {
      read_attribute(self, found != nullptr ? *found : unknown, address, attributes[i], out[i]);
    }
  });
}
