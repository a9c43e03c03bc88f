#include "container/mux_output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>
#include <random>
#include <utility>

#include "base/fail.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with(int error_number, std::string_view action) {
  const int status = AVERROR(error_number);
  throw Error(ErrorCode::io, fmt::format("cannot {}: {}", action, av_error_text(status)), status);
}

[[noreturn]] void fail_as_existing() {
  fail(ErrorCode::already_exists, "the file exists already, and replacing it was not asked for");
}

/// Such a name can lead to a regular file, which whoever opened the descriptor expects to be filled.
bool names_a_descriptor(std::string_view path) {
  return path == "/dev/stdout" || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
}

/// The file behind any symbolic links, which need not exist yet. Renaming onto a link would replace the link.
fs::path link_target(fs::path path) {
  std::error_code error;
  for (fs::path next; next = fs::read_symlink(path, error), !error;) path = path.parent_path() / next;
  // The process may change its folder before the file is whole.
  return fs::absolute(path, error);
}

/// Creates an empty file beside `target`, with the permissions of the file that it will replace.
fs::path create_beside(const fs::path& target, const struct stat* replaced) {
  constexpr std::size_t longest_stem = 200;  // Leaves room for the suffix within NAME_MAX.
  const std::string name = target.filename();
  std::random_device random;
  while (true) {
    fs::path path = target.parent_path() /
                    fmt::format("{}.{:08x}.part", name.size() <= longest_stem ? name : "cuvio", random());
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 && errno == EEXIST) continue;
    if (file < 0) fail_with(errno, "create the file");
    if (replaced != nullptr) fchmod(file, (replaced->st_mode & 0777) | S_IRUSR | S_IWUSR);
    close(file);
    return path;
  }
}

/// Keeps a crash from leaving the new name with the old bytes gone and the new ones not yet on disk.
void flush_to_disk(const fs::path& path) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) fail_with(errno, "complete the file");
  const int error = fdatasync(file) == 0 ? 0 : errno;
  close(file);
  if (error != 0 && error != EINVAL) fail_with(error, "complete the file");
}

/// A regular file's device and inode, which all of its names share.
std::optional<std::pair<dev_t, ino_t>> identity_of(const std::string& path, int standard_stream) {
  struct stat file {};
  const int status = path == "-" ? fstat(standard_stream, &file) : stat(path.c_str(), &file);
  if (status != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
  return std::pair(file.st_dev, file.st_ino);
}

}  // namespace

void require_distinct(const std::string& input, const std::string& output) {
  const auto identity = identity_of(input, STDIN_FILENO);
  if (identity && identity == identity_of(output, STDOUT_FILENO)) {
    fail(ErrorCode::io, "{}: the output is the input file itself; give it another name",
         output == "-" ? "standard output" : output);
  }
}

OutputFile::OutputFile(const std::string& path, bool overwrite) : overwrite_(overwrite) {
  if (path == "-") {
    url_ = "pipe:1";
    return;
  }
  struct stat existing {};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (!exists && (errno != ENOENT || path.empty())) fail_with(errno, "create the file");
  if ((exists && S_ISDIR(existing.st_mode)) || path.ends_with('/')) fail_with(EISDIR, "create the file");
  if (exists && (!S_ISREG(existing.st_mode) || names_a_descriptor(path))) {
    url_ = "file:" + path;
    return;
  }
  if (exists && !overwrite) fail_as_existing();
  if (exists && access(path.c_str(), W_OK) != 0) fail_with(errno, "replace the file");
  target_ = link_target(path);
  temporary_ = create_beside(target_, exists ? &existing : nullptr);
  url_ = "file:" + temporary_.string();
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::commit() {
  if (direct()) return;
  if (access(target_.c_str(), F_OK) == 0) {
    if (!overwrite_) fail_as_existing();
    flush_to_disk(temporary_);
  }
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_with(errno, "give the file its name");
  temporary_.clear();
}

}  // namespace cuvio::detail
