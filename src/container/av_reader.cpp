#include "container/av_reader.hpp"

#include "base/fail.hpp"

namespace cuvio::detail {

AvReader::AvReader(std::unique_ptr<ByteSource> source) : source_(std::move(source)) { make_io(); }

void AvReader::Closer::operator()(AVIOContext* io) const noexcept {
  av_freep(static_cast<void*>(&io->buffer));
  avio_context_free(&io);
}

void AvReader::make_io() {
  constexpr int buffer_bytes = 64 << 10;
  std::unique_ptr<void, void (*)(void*)> buffer(allocated(av_malloc(buffer_bytes)), av_free);
  io_.reset(allocated(avio_alloc_context(static_cast<std::uint8_t*>(buffer.get()), buffer_bytes, 0, this,
                                         read, nullptr, source_->seekable() ? seek : nullptr)));
  static_cast<void>(buffer.release());
}

void AvReader::restart() {
  failure_ = nullptr;
  source_->seek(0);
  make_io();
}

int AvReader::read(void* self, std::uint8_t* buffer, int size) noexcept {
  auto& reader = *static_cast<AvReader*>(self);
  try {
    const std::size_t count = reader.source_->read({buffer, static_cast<std::size_t>(size)});
    (count > 0 ? reader.has_bytes_ : reader.ended_) = true;
    return count > 0 ? static_cast<int>(count) : AVERROR_EOF;
  } catch (...) {
    reader.failure_ = std::current_exception();
    return AVERROR(EIO);
  }
}

std::int64_t AvReader::seek(void* self, std::int64_t offset, int whence) noexcept {
  auto& reader = *static_cast<AvReader*>(self);
  try {
    if ((whence & AVSEEK_SIZE) != 0) return reader.source_->size().value_or(AVERROR(ENOSYS));
    // Damaged files name offsets that no file can have; that is no failure of the source.
    if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0 || offset > std::int64_t{1} << 43)
      return AVERROR(EINVAL);
    reader.source_->seek(offset);
    return offset;
  } catch (...) {
    reader.failure_ = std::current_exception();
    return AVERROR(EIO);
  }
}

AVIOInterruptCB AvReader::interrupt_callback() noexcept {
  return {[](void* self) { return static_cast<AvReader*>(self)->interrupted_ ? 1 : 0; }, this};
}

void AvReader::interrupt() noexcept {
  interrupted_ = true;
  source_->interrupt();
}

void AvReader::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
  if (interrupted_) fail(ErrorCode::cancelled, "reading was interrupted");
}

}  // namespace cuvio::detail
