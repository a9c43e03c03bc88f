#pragma once

// What the library keeps on a context, and the limits on it. All of these are safe from any thread. The
// settings last as long as a copy of the Context does.

#include <cstddef>
#include <cstdint>

#include "cuvio/context.hpp"

namespace cuvio {

/// The GPU memory that the library holds on one context, in bytes.
struct ResourceUse {
  std::size_t frame_bytes = 0;    ///< Pools and single frames.
  std::size_t decoder_bytes = 0;  ///< NVDEC decoders, idle ones too. An estimate: the driver does not tell.
  std::size_t spare_bytes = 0;    ///< Given up by pools, and kept for the next one.

  /// The frames that wait their turn in readers. On a GPU they are part of `frame_bytes`.
  std::size_t waiting_bytes = 0;

  int decoders = 0;                   ///< NVDEC decoders, idle ones too.
  std::int64_t decoders_created = 0;  ///< Since the context started. The rest of the work reused them.

  /// What counts against the budget.
  std::size_t total_bytes() const noexcept { return frame_bytes + decoder_bytes + spare_bytes; }
};

struct ResourceLimits {
  /// A budget for ResourceUse::total_bytes(); 0 means none. As it is neared, readers run less far ahead and
  /// idle memory is freed. What still does not fit throws ErrorCode::out_of_memory: nothing waits for memory.
  std::size_t memory_bytes = 0;

  /// How many idle NVDEC decoders are kept for the next clip, which saves some 50 ms each. 0 keeps none.
  int idle_decoders = 24;

  /// While this many decoders are in use, a video waits up to 0.1 s for one of them before it gets a new one.
  /// That spares a brief process the opening and closing of decoders. Videos wait in turn, so their waits add
  /// up. 0 never waits.
  int busy_decoders = 0;
};

CUVIO_API ResourceUse resource_use(const Context& context);

CUVIO_API ResourceLimits resource_limits(const Context& context);
CUVIO_API void set_resource_limits(const Context& context, const ResourceLimits& limits);

/// Frees all that is idle: decoders, streams, events, spare memory, and the memory of pools that no frame
/// uses.
CUVIO_API void trim(const Context& context);

}  // namespace cuvio
