#include "base/trace.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

namespace cuvio::detail {
namespace {

nvtxDomainHandle_t domain() {
  static auto* const handle = nvtxDomainCreateA("cuvio");
  return handle;
}

}  // namespace

TraceRange::TraceRange(const char* name) noexcept {
  nvtxEventAttributes_t range{};
  range.version = NVTX_VERSION;
  range.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  range.messageType = NVTX_MESSAGE_TYPE_ASCII;
  range.message.ascii = name;
  nvtxDomainRangePushEx(domain(), &range);
}

TraceRange::~TraceRange() { nvtxDomainRangePop(domain()); }

}  // namespace cuvio::detail

#else

cuvio::detail::TraceRange::TraceRange(const char*) noexcept {}
cuvio::detail::TraceRange::~TraceRange() = default;

#endif
