#include "io/draft.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <cstdio>
#include <random>

namespace cuvio::detail {
namespace {

constexpr std::string_view creating = "create the file";
constexpr std::string_view writing = "write the file";
constexpr std::string_view naming_it = "give the file its name";

/// The one name by which a nameless file can be linked without privileges.
std::string path_of(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

struct stat status_of(const Descriptor& file) {
  struct stat status {};
  if (fstat(file.number(), &status) != 0) fail_with_errno("examine the file");
  return status;
}

/// As far as this user and this file system allow.
void take_over_access(const Descriptor& file, const struct stat& replaced) {
  const bool has_group = fchown(file.number(), replaced.st_uid, replaced.st_gid) == 0 ||
                         fchown(file.number(), static_cast<uid_t>(-1), replaced.st_gid) == 0;
  // Another group gets no more than everyone had.
  const mode_t lost = has_group ? 0 : S_IRWXG & ~(replaced.st_mode << 3);
  fchmod(file.number(), replaced.st_mode & ACCESSPERMS & ~lost);
}

}  // namespace

std::string temporary_name() {
  std::random_device random;
  return fmt::format(".{:08x}{:08x}.cuvio-part", random(), random());
}

void fail_as_existing() {
  fail(ErrorCode::already_exists, "the file exists already, and replacing it was not asked for");
}

Draft::Draft(std::filesystem::path target, Durability durability)
    : target_(std::move(target)),
      durability_(durability),
      folder_(open(target_.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC), creating) {
  const int nameless = openat(folder_.number(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, DEFFILEMODE);
  if (nameless >= 0) file_ = {nameless, creating};
  if (nameless < 0 || access(path_of(file_.number()).c_str(), F_OK) != 0) create_with_a_name();
  struct stat replaced {};
  if (fstatat(folder_.number(), target_.filename().c_str(), &replaced, 0) != 0) return;
  take_over_access(file_, replaced);
  durability_ = Durability::always;
}

Draft::~Draft() {
  if (!temporary_name_.empty()) unlinkat(folder_.number(), temporary_name_.c_str(), 0);
}

void Draft::create_with_a_name() {
  std::string name = temporary_name();
  file_ = {openat(folder_.number(), name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE),
           creating};
  removed_at_exit_.emplace(target_.parent_path() / name);
  temporary_name_ = std::move(name);
}

std::int64_t Draft::size() const { return status_of(file_).st_size; }
std::int64_t Draft::block_bytes() const { return status_of(file_).st_blksize; }

std::string Draft::read(std::int64_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  std::size_t done = 0;
  while (done < count) {
    const ssize_t more = TEMP_FAILURE_RETRY(pread(file_.number(), &bytes[done], count - done, offset + done));
    if (more < 0) fail_with_errno("read the file back");
    if (more == 0) break;
    done += more;
  }
  bytes.resize(done);
  return bytes;
}

void Draft::write(std::int64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(file_.number(), bytes.data(), bytes.size(), offset));
    if (count < 0) fail_with_errno(writing);
    bytes.remove_prefix(count);
    offset += count;
    unflushed_bytes_ += count;
  }
  if (durability_ == Durability::always && unflushed_bytes_ >= 8 << 20) start_flushing();
}

/// Keeps the disk in step, so that publish() has little left to wait for.
void Draft::start_flushing() {
  unflushed_bytes_ = 0;
  const int status =
      sync_file_range(file_.number(), 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
  // The system reports a failed write only once.
  if (status != 0 && (errno == EIO || errno == ENOSPC || errno == EDQUOT)) fail_with_errno(writing);
}

void Draft::truncate(std::int64_t size) {
  if (ftruncate(file_.number(), size) != 0) fail_with_errno(writing);
}

bool Draft::insert_in_front(std::int64_t count) {
  const std::int64_t before = size();
  if (fallocate(file_.number(), FALLOC_FL_INSERT_RANGE, 0, count) == 0) return true;
  const int error = errno;
  if (size() != before) fail_with_errno(writing, error);
  return false;
}

/// False if the target is anything but an empty file.
bool Draft::fill_placeholder() const {
  const std::string name = target_.filename();
  struct stat found {};
  if (fstatat(folder_.number(), name.c_str(), &found, 0) != 0 || !S_ISREG(found.st_mode) ||
      found.st_size != 0 || found.st_nlink != 1) {
    return false;
  }
  const Descriptor placeholder(openat(folder_.number(), name.c_str(), O_WRONLY | O_CLOEXEC), writing);
  constexpr std::size_t most_bytes = 1 << 30;
  off_t copied = 0;
  ssize_t count = 1;
  while (count > 0)
    count = TEMP_FAILURE_RETRY(sendfile(placeholder.number(), file_.number(), &copied, most_bytes));
  if (count == 0 && (fsync(placeholder.number()) == 0 || errno == EINVAL)) return true;
  // With no room for a copy, the draft can still take its name.
  if (ftruncate(placeholder.number(), 0) != 0) fail_with_errno(writing);
  return false;
}

bool Draft::link_as(const std::string& name) const {
  return linkat(AT_FDCWD, path_of(file_.number()).c_str(), folder_.number(), name.c_str(),
                AT_SYMLINK_FOLLOW) == 0;
}

void Draft::rename_to_target(bool overwrite) {
  const int folder = folder_.number();
  const std::string name = target_.filename();
  const char* const from = temporary_name_.c_str();
  if (overwrite || renameat2(folder, from, folder, name.c_str(), RENAME_NOREPLACE) != 0) {
    // Not every file system can check and rename in one step.
    if (!overwrite && faccessat(folder, name.c_str(), F_OK, 0) == 0) fail_as_existing();
    if (renameat(folder, from, folder, name.c_str()) != 0) fail_with_errno(naming_it);
  }
  temporary_name_.clear();
}

void Draft::publish(bool overwrite) {
  if (overwrite && fill_placeholder()) return;
  const bool durable = durability_ == Durability::always;
  if (durable && fsync(file_.number()) != 0 && errno != EINVAL) fail_with_errno(writing);
  // A network file system reports a full disk when a descriptor is closed.
  if (const int copy = dup(file_.number()); copy >= 0 && close(copy) != 0) fail_with_errno(writing);
  if (temporary_name_.empty() && !link_as(target_.filename())) {
    // A link cannot replace a file.
    std::string name = temporary_name();
    if (!link_as(name)) fail_with_errno(naming_it);
    temporary_name_ = std::move(name);
  }
  if (!temporary_name_.empty()) rename_to_target(overwrite);
  // A folder may be writable and yet not readable.
  const int folder = durable ? openat(folder_.number(), ".", O_RDONLY | O_CLOEXEC) : -1;
  if (folder >= 0) fsync(Descriptor(folder, naming_it).number());
}

}  // namespace cuvio::detail
