// FFmpeg refuses a libcuda that lacks any of these, though it calls none of them in the tests.

#include "cuda/driver.hpp"

using namespace cuvio::doubles;

// The assembler name sidesteps cuda.h's own declarations and macros.
#define UNSUPPORTED(name)                                                            \
  extern "C" CUresult unsupported_##name() __asm__(#name);                           \
  CUresult unsupported_##name() {                                                    \
    return cuda::call(#name, [](cuda::Driver&) {                                     \
      throw Refusal{CUDA_ERROR_NOT_SUPPORTED, "the double does not have this call"}; \
    });                                                                              \
  }

UNSUPPORTED(cuArray3DCreate_v2)
UNSUPPORTED(cuArrayCreate_v2)
UNSUPPORTED(cuArrayDestroy)
UNSUPPORTED(cuGLGetDevices_v2)
UNSUPPORTED(cuGraphicsGLRegisterImage)
UNSUPPORTED(cuGraphicsMapResources)
UNSUPPORTED(cuGraphicsResourceGetMappedPointer_v2)
UNSUPPORTED(cuGraphicsSubResourceGetMappedArray)
UNSUPPORTED(cuGraphicsUnmapResources)
UNSUPPORTED(cuGraphicsUnregisterResource)
UNSUPPORTED(cuLinkAddData)
UNSUPPORTED(cuLinkComplete)
UNSUPPORTED(cuLinkCreate)
UNSUPPORTED(cuLinkDestroy)
UNSUPPORTED(cuMemAllocManaged)
UNSUPPORTED(cuModuleGetGlobal)
