#pragma once

#include "context/on_a_driver.hpp"
#include "cuvio/ffmpeg.hpp"

namespace cuvio::test {

class CudaBridge : public OnADriver {};

/// Every property away from its default.
inline FrameProperties unusual_properties() {
  const MasteringDisplay display{{{{0.5, 0.25}, {0.25, 0.5}, {0.125, 0.0625}}}, {0.3125, 0.375}, 0.5, 1000};
  return {.pts = 3003,
          .duration = 1001,
          .time_base = {1, 30000},
          .appearance = {.color = {ColorMatrix::bt2020, ColorPrimaries::bt2020, ColorTransfer::pq,
                                   ColorRange::full, ChromaSiting::top_left},
                         .pixel_aspect = {4, 3},
                         .orientation = {90, true},
                         .field_order = FieldOrder::bottom_first,
                         .hdr = {display, ContentLight{900, 400}}},
          .key_frame = true,
          .damaged = true,
          .captions = {0xfc, 0x94, 0x2c, 0xfd, 0x80, 0x80},
          .user_data = {{{1, 2, 3}, {4, 5}}, {{6}, {}}}};
}

}  // namespace cuvio::test
