#pragma once

#include <cuda.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace cuvio::doubles::nvenc {

/// Rows of one plane of a picture.
struct Plane {
  std::size_t offset = 0;
  std::size_t pitch = 0;
  std::size_t row_bytes = 0;
  std::size_t rows = 0;
};

/// A session's view of whichever libcuda.so.1 is loaded. The client's mistakes are thrown as a `Refusal`.
class Gpu {
 public:
  explicit Gpu(CUcontext context);

  /// Refuses, with no violation, once the context was reset.
  void check_current() const;
  /// Confirms that `size` bytes are device memory of the context. Returns what identifies the allocation.
  unsigned long long confirm(CUdeviceptr address, std::size_t size) const;
  static bool starts_allocation(CUdeviceptr address);
  void set_streams(void* input, void* output);
  /// Reads the planes, packed, after the work that is queued on the input stream.
  std::vector<std::uint8_t> read(CUdeviceptr address, const std::vector<Plane>& planes) const;

 private:
  CUstream stream_at(const void* pointer) const;

  CUcontext context_;
  std::optional<unsigned long long> context_id_;
  const void* input_stream_ = nullptr;
};

}  // namespace cuvio::doubles::nvenc
