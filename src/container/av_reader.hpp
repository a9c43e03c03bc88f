#pragma once

#include <atomic>
#include <exception>
#include <memory>

#include "container/byte_source.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Presents a ByteSource to libavformat, and keeps what it throws from crossing FFmpeg's C code.
class AvReader {
 public:
  explicit AvReader(std::unique_ptr<ByteSource> source);

  AvReader(const AvReader&) = delete;
  AvReader& operator=(const AvReader&) = delete;

  AVIOContext* io() const noexcept { return io_.get(); }
  const ByteSource& source() const noexcept { return *source_; }
  AVIOInterruptCB interrupt_callback() noexcept;

  /// Goes back to the first byte, with a new io().
  void restart();

  /// Throws what the source threw, if it did, or that it was interrupted.
  void rethrow_failure() const;

  /// Whether the source has ended without giving a byte.
  bool is_empty() const noexcept { return ended_ && !has_bytes_; }

  void interrupt() noexcept;

 private:
  struct Closer {
    void operator()(AVIOContext* io) const noexcept;
  };

  void make_io();
  static int read(void* self, std::uint8_t* buffer, int size) noexcept;
  static std::int64_t seek(void* self, std::int64_t offset, int whence) noexcept;

  std::unique_ptr<ByteSource> source_;
  std::unique_ptr<AVIOContext, Closer> io_;
  std::exception_ptr failure_;
  std::atomic<bool> interrupted_{false};
  bool ended_ = false;
  bool has_bytes_ = false;
};

}  // namespace cuvio::detail
