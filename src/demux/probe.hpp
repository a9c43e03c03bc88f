#pragma once

#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Makes probe() stop as soon as it knows the streams, for an input whose packets come in real time.
/// With `low_latency` it does not wait for the few frames that tell the frame rate either.
void shorten_probing(AVFormatContext& container, bool low_latency);

/// Finds the streams' formats, but for those of which headers_suffice(). A stream may stay unclear, which
/// matters only to whoever decodes it.
void probe(AVFormatContext& container);

}  // namespace cuvio::detail
