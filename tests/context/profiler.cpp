// Stands in for a profiler: NVTX loads it through NVTX_INJECTION64_PATH, and it prints each range's name.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

namespace {

int print_range(nvtxDomainHandle_t, const nvtxEventAttributes_t* range) {
  std::printf("range %s\n", range->message.ascii);
  return 0;
}

}  // namespace

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* const callbacks = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable functions = nullptr;
  unsigned count = 0;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &functions, &count);
  *functions[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(print_range);
  return 1;
}
