#include <cstring>

#include "cuda/driver.hpp"

using namespace cuvio::doubles;
using namespace cuvio::doubles::cuda;

namespace {

bool is_module_image(const void* image) {
  const auto* text = static_cast<const char*>(image);
  if (text == nullptr) return false;
  const bool fatbin = std::strncmp(text, "\x50\xed\x55\xba", 4) == 0;
  const bool cubin = std::strncmp(text, "\177ELF", 4) == 0;
  return fatbin || cubin || std::strstr(text, ".version") != nullptr;
}

CUresult load_module(const char* name, CUmodule* module, const void* image) {
  return call(name, [&](Driver& self) {
    require(is_module_image(image), CUDA_ERROR_INVALID_IMAGE, "not a fatbin, a cubin or PTX");
    *module = static_cast<CUmodule>(self.add(self.objects, {self.current(), "module"}));
  });
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return load_module(__func__, module, image);
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return load_module(__func__, module, image);
}

CUresult cuModuleUnload(CUmodule module) {
  return release_call(__func__, [&](Driver& self) {
    self.destroy(self.objects, module);
    std::erase_if(self.functions, [&](const auto& entry) { return entry.second.module == module; });
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  bool found = true;
  const CUresult status = call(__func__, [&](Driver& self) {
    Function made{.context = self.own(self.objects, module).context, .module = module};
    if (self.kernels.contains(name)) made.kernel = self.kernels[name];
    found = made.kernel.body || !std::string_view(name).starts_with("cuvio_h264_");
    if (found) *function = self.add(self.functions, made);
  });
  return found ? status : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  return call(__func__, [&](Driver& self) {
    Function& function = self.own(self.functions, handle);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) function.shared_bytes_limit = value;
  });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  return call(__func__, [&](Driver& self) {
    const Function& function = self.own(self.functions, handle);
    const auto in_range = [](std::uint64_t value, std::uint64_t most) { return value >= 1 && value <= most; };
    require(in_range(grid_x, INT32_MAX) && in_range(grid_y, 65535) && in_range(grid_z, 65535),
            CUDA_ERROR_INVALID_VALUE, "the grid is empty or too large");
    require(in_range(std::uint64_t{block_x} * block_y * block_z, 1024) && block_z <= 64,
            CUDA_ERROR_INVALID_VALUE, "the block is empty or too large");
    require(shared_bytes <= static_cast<unsigned>(function.shared_bytes_limit), CUDA_ERROR_INVALID_VALUE,
            "too much shared memory");
    require(parameters == nullptr || extra == nullptr, CUDA_ERROR_INVALID_VALUE,
            "parameters are given twice");
    if (!function.kernel.body) return self.enqueue(stream);
    std::vector<std::max_align_t> argument(function.kernel.argument_bytes / sizeof(std::max_align_t) + 1);
    std::memcpy(argument.data(), parameters[0], function.kernel.argument_bytes);
    self.timeline.defer(self.queue(stream).advance(self.timeline.host()), [=, body = function.kernel.body] {
      body(argument.data(), static_cast<int>(grid_x), static_cast<int>(grid_y));
    });
  });
}

CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC*, const CUDA_TEXTURE_DESC*,
                           const CUDA_RESOURCE_VIEW_DESC*) {
  return call(__func__, [&](Driver& self) {
    *texture = reinterpret_cast<CUtexObject>(self.add(self.objects, {self.current(), "texture"}));
  });
}

CUresult cuTexObjectDestroy(CUtexObject texture) {
  return release_call(__func__,
                      [&](Driver& self) { self.destroy(self.objects, reinterpret_cast<void*>(texture)); });
}
