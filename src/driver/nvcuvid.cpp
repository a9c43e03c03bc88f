#include "driver/nvcuvid.hpp"

#include "driver/shared_library.hpp"

namespace cuvio::detail {
namespace {

NvcuvidApi load() {
  const SharedLibrary library(
      "libnvcuvid.so.1",
      "in a container, add `video` to NVIDIA_DRIVER_CAPABILITIES; elsewhere, install the "
      "driver's decode package (libnvcuvid1 or libnvidia-decode)");
  NvcuvidApi api;
#define CUVIO_BIND(name) library.bind(api.name, #name);
  CUVIO_NVCUVID_FUNCTIONS(CUVIO_BIND)
#undef CUVIO_BIND
  return api;
}

}  // namespace

const NvcuvidApi& nvcuvid() {
  static const NvcuvidApi api = load();
  return api;
}

}  // namespace cuvio::detail
