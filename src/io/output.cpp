#include "io/output.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

namespace cuvio::detail {
namespace {

namespace fs = std::filesystem;

/// Such a name can lead to a regular file, which whoever opened the descriptor expects to be filled.
bool names_a_descriptor(std::string_view path) {
  return path == "/dev/stdout" || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
}

/// Whether the path is to be written as it is. Throws if it is a file that may not be made or replaced.
bool is_direct(const std::string& path, bool overwrite) {
  if (!names_a_file(path)) return true;
  struct stat existing {};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (!exists && (errno != ENOENT || path.empty())) fail_with_errno("create the file");
  if ((exists && S_ISDIR(existing.st_mode)) || path.ends_with('/'))
    fail_with_errno("create the file", EISDIR);
  if (exists && !overwrite) fail_as_existing();
  if (exists && access(path.c_str(), W_OK) != 0) fail_with_errno("replace the file");
  return false;
}

/// The file behind any symbolic links, which need not exist yet. Renaming onto a link would replace the link.
fs::path link_target(fs::path path) {
  std::error_code error;
  for (fs::path next; next = fs::read_symlink(path, error), !error;) path = path.parent_path() / next;
  // The process may change its folder before the file is whole.
  return fs::absolute(path, error);
}

/// A regular file's device and inode, which all of its names share.
std::optional<std::pair<dev_t, ino_t>> identity_of(const std::string& path, int standard_stream) {
  struct stat file {};
  const int status = path == "-" ? fstat(standard_stream, &file) : stat(path.c_str(), &file);
  if (status != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
  return std::pair(file.st_dev, file.st_ino);
}

}  // namespace

bool names_a_file(const std::string& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  return path != "-" && !fs::is_other(status) && !(fs::exists(status) && names_a_descriptor(path));
}

void require_distinct(const std::vector<std::string>& inputs, const std::string& output) {
  const auto identity = identity_of(output, STDOUT_FILENO);
  const auto is_output = [&](const std::string& input) {
    return identity_of(input, STDIN_FILENO) == identity;
  };
  if (identity && std::ranges::any_of(inputs, is_output)) {
    fail(ErrorCode::io, "{}: the output is the input file itself; give it another name",
         output == "-" ? "standard output" : output);
  }
}

OutputFile::OutputFile(const std::string& path, bool overwrite, Durability durability,
                       const std::stop_token& stop)
    : overwrite_(overwrite) {
  if (is_direct(path, overwrite)) {
    pipe_.emplace(path, stop);
  } else {
    draft_ = std::make_unique<Draft>(link_target(path), durability);
  }
  open_io();
}

OutputFile::OutputFile(OutputCallbacks callbacks) : callbacks_(std::in_place, std::move(callbacks)) {
  open_io();
}

void OutputFile::open_io() {
  constexpr int buffer_bytes = 256 << 10;
  io_ = make_av_io(buffer_bytes, AvIoUse::write, this);
  // The bytes are const from FFmpeg 7 on.
  io_->write_packet = [](void* self, auto* bytes, int count) {
    return static_cast<OutputFile*>(self)->take({reinterpret_cast<const char*>(bytes), std::size_t(count)});
  };
  if (direct()) return;
  io_->seek = [](void* self, std::int64_t offset, int whence) {
    return static_cast<OutputFile*>(self)->seek(offset, whence);
  };
  io_->seekable = AVIO_SEEKABLE_NORMAL;
  io_->min_packet_size = buffer_bytes;  // Nobody is waiting for each packet.
}

int OutputFile::take(std::string_view bytes) noexcept {
  try {
    if (failure_) return AVERROR(EIO);
    pipe_        ? pipe_->write(bytes)
    : callbacks_ ? callbacks_->write(position_, bytes)
                 : draft_->write(position_, bytes);
    position_ += std::ssize(bytes);
    size_ = std::max(size_, position_);
    return static_cast<int>(bytes.size());
  } catch (...) {
    failure_ = std::current_exception();
    return AVERROR(EIO);
  }
}

std::int64_t OutputFile::seek(std::int64_t offset, int whence) noexcept {
  if ((whence & AVSEEK_SIZE) != 0) return size_;
  if ((whence & ~AVSEEK_FORCE) != SEEK_SET) return AVERROR(EINVAL);
  return position_ = offset;
}

void OutputFile::check(int status, std::string_view action) const {
  if (failure_) std::rethrow_exception(failure_);
  check_av(status, action);
}

void OutputFile::write(std::span<const std::uint8_t> bytes) {
  avio_write(io(), bytes.data(), static_cast<int>(bytes.size()));
  check(io_->error, "write");
}

void OutputFile::write(std::string_view text) {
  write({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
}

void OutputFile::flush() {
  avio_flush(io());
  check(io_->error, "write");
}

std::unique_ptr<Draft>& OutputFile::draft() {
  flush();
  return draft_;
}

Editable* OutputFile::editable() {
  if (draft()) return draft_.get();
  return callbacks_ && callbacks_->can_read() ? &*callbacks_ : nullptr;
}

void OutputFile::commit() {
  if (draft()) draft_->publish(overwrite_);
  // A pipe's reader sees its end now, and a file can be opened by those who wait for its writer to leave.
  draft_.reset();
  if (pipe_) pipe_->close();
  if (callbacks_) callbacks_->move_to_end();
}

}  // namespace cuvio::detail
