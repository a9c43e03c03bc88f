#pragma once

namespace cuvio::detail {

/// A named range in a profiler's timeline, in the NVTX domain "cuvio", for as long as this object lives.
/// With no profiler attached it costs a few nanoseconds. Without NVTX's headers it does nothing.
class TraceRange {
 public:
  explicit TraceRange(const char* name) noexcept;
  ~TraceRange();

  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
};

}  // namespace cuvio::detail
