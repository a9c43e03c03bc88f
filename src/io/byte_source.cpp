#include "io/byte_source.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/descriptor.hpp"
#include "base/fail.hpp"

namespace cuvio {
namespace {

using detail::ByteSource;
using detail::Descriptor;
using detail::fail;
using detail::fail_with_errno;

/// FFmpeg's own file protocol would take a colon for a scheme, and cannot be woken from a pipe, or from
/// the wait for its writer.
class FileSource : public ByteSource {
 public:
  explicit FileSource(const std::string& path)
      : path_(path == "-" ? "" : path),
        file_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK),
              "open it") {
    const struct stat status = stat();
    if (S_ISDIR(status.st_mode)) fail(ErrorCode::io, "it is a folder, not a video");
    if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)) {
      start_ = lseek(file_.number(), 0, SEEK_CUR);
    } else {
      wake_.emplace(eventfd(0, EFD_CLOEXEC), "wait for it");
    }
  }

  std::size_t read(std::span<std::uint8_t> buffer) override {
    for (;;) {
      if (wake_) wait_for_bytes();
      const ssize_t count = ::read(file_.number(), buffer.data(), buffer.size());
      if (count >= 0) return count;
      if (errno != EINTR && errno != EAGAIN) fail_with_errno("read it");
    }
  }

  bool seekable() const override { return !wake_; }

  void seek(std::int64_t offset) override {
    if (lseek(file_.number(), start_ + offset, SEEK_SET) < 0) fail_with_errno("seek in it");
  }

  std::optional<std::int64_t> size() const override {
    const struct stat status = stat();
    return S_ISREG(status.st_mode) ? std::optional(status.st_size - start_) : std::nullopt;
  }

  void interrupt() noexcept override {
    if (wake_) eventfd_write(wake_->number(), 1);
  }

  std::string path() const override { return path_; }

 private:
  struct stat stat() const {
    struct stat status {};
    if (fstat(file_.number(), &status) != 0) fail_with_errno("examine it");
    return status;
  }

  void wait_for_bytes() const {
    std::array<pollfd, 2> waits{{{file_.number(), POLLIN, 0}, {wake_->number(), POLLIN, 0}}};
    while (poll(waits.data(), waits.size(), -1) < 0) {
      if (errno != EINTR) fail_with_errno("wait for it");
    }
    if (waits[1].revents != 0) fail(ErrorCode::cancelled, "reading was interrupted");
  }

  std::string path_;
  Descriptor file_;
  std::int64_t start_ = 0;          // Standard input may be a file that was read from before.
  std::optional<Descriptor> wake_;  // For pipes.
};

class MemorySource : public ByteSource {
 public:
  MemorySource(std::span<const std::uint8_t> bytes, std::shared_ptr<const void> owner)
      : bytes_(bytes), owner_(std::move(owner)) {}

  std::size_t read(std::span<std::uint8_t> buffer) override {
    const std::size_t count = std::min(buffer.size(), bytes_.size() - position_);
    std::copy_n(bytes_.data() + position_, count, buffer.data());
    position_ += count;
    return count;
  }

  bool seekable() const override { return true; }
  void seek(std::int64_t offset) override { position_ = std::min<std::size_t>(offset, bytes_.size()); }
  std::optional<std::int64_t> size() const override { return bytes_.size(); }

 private:
  std::span<const std::uint8_t> bytes_;
  std::shared_ptr<const void> owner_;
  std::size_t position_ = 0;
};

class CallbackSource : public ByteSource {
 public:
  explicit CallbackSource(InputCallbacks callbacks) : callbacks_(std::move(callbacks)) {}

  std::size_t read(std::span<std::uint8_t> buffer) override {
    const std::size_t count = callbacks_.read(buffer);
    if (count > buffer.size()) {
      fail(ErrorCode::invalid_argument, "the read callback returned {} for a buffer of {} bytes", count,
           buffer.size());
    }
    return count;
  }

  bool seekable() const override { return callbacks_.seek != nullptr; }
  void seek(std::int64_t offset) override { callbacks_.seek(offset); }
  std::optional<std::int64_t> size() const override { return callbacks_.size; }

 private:
  InputCallbacks callbacks_;
};

}  // namespace

Input::Input(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      path_(path),
      open_([path] { return std::make_unique<FileSource>(path); }) {}

Input Input::from_memory(std::span<const std::uint8_t> bytes, std::shared_ptr<const void> owner) {
  Input input;
  input.name_ = "the input in memory";
  input.open_ = [bytes, owner = std::move(owner)] { return std::make_unique<MemorySource>(bytes, owner); };
  return input;
}

Input Input::from_callbacks(InputCallbacks callbacks, std::string name) {
  if (!callbacks.read) fail(ErrorCode::invalid_argument, "InputCallbacks needs a read function");
  Input input;
  input.name_ = std::move(name);
  input.open_ = [callbacks = std::move(callbacks)] { return std::make_unique<CallbackSource>(callbacks); };
  return input;
}

}  // namespace cuvio
