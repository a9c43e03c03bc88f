#pragma once

#include "cuvio/appearance.hpp"
#include "cuvio/packet.hpp"
#include "decode/hardware_decoder.hpp"
#include "decode/session.hpp"

namespace cuvio::detail {

/// What a sequence header says of the pictures that follow it.
struct Sequence {
  StreamKind kind;
  Capacity needed;  ///< With no surfaces to spare.
  PixelFormat format;

  // The most that its pictures may grow to. Only AV1 says so beforehand.
  unsigned max_width = 0;
  unsigned max_height = 0;

  // The part of the coded picture that is shown.
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  bool progressive = true;
  Appearance appearance;

  /// From the parser's report, made while it parses `packet`.
  /// Throws ErrorCode::unsupported for what NVDEC would get wrong.
  static Sequence read(const CUVIDEOFORMAT& reported, const SessionSetup& setup, const Packet& packet);
};

}  // namespace cuvio::detail
