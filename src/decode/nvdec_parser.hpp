#pragma once

#include <memory>

#include "driver/cuda.hpp"
#include "driver/nvcuvid.hpp"

namespace cuvio::detail {

struct ParserCloser {
  void operator()(CUvideoparser parser) const noexcept { nvcuvid().cuvidDestroyVideoParser(parser); }
};

using NvdecParser = std::unique_ptr<void, ParserCloser>;

/// The sequence callback's answer sets the number of surfaces.
inline NvdecParser open_nvdec_parser(CUVIDPARSERPARAMS settings) {
  settings.ulMaxNumDecodeSurfaces = 1;
  CUvideoparser parser = nullptr;
  check(nvcuvid().cuvidCreateVideoParser(&parser, &settings), "create NVDEC's parser");
  return NvdecParser(parser);
}

}  // namespace cuvio::detail
