#include "mux/hls/folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>

#include "base/fail.hpp"
#include "io/draft.hpp"
#include "mux/hls/tracks.hpp"

namespace cuvio::detail {
namespace {

namespace fs = std::filesystem;

void rename_folder(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail_with_errno("give the folder of segments its name");
}

}  // namespace

fs::path HlsFolder::beside(const std::string& master_playlist) {
  fs::path folder = fs::absolute(master_playlist);
  return folder.extension() == ".hls" ? folder += ".hls" : folder.replace_extension(".hls");
}

HlsFolder::HlsFolder(const std::string& master_playlist, bool overwrite)
    : target_(beside(master_playlist)),
      draft_(target_.parent_path() / temporary_name()),
      overwrite_(overwrite) {
  check_earlier();
  if (mkdir(draft_.c_str(), 0777) != 0) fail_with_errno("create the folder of segments");
  const int opened = open(draft_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (opened >= 0) held_open_ = {opened, "open the folder of segments"};
}

HlsFolder::~HlsFolder() {
  std::error_code ignored;
  fs::remove_all(draft_, ignored);
}

/// Whether there is one.
bool HlsFolder::check_earlier() const {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(target_, error);
  if (!fs::exists(status)) return false;
  if (!overwrite_)
    fail(ErrorCode::already_exists, "{} exists already, and replacing it was not asked for", name());
  if (!fs::is_directory(status)) fail(ErrorCode::io, "{} is in the way of the folder of segments", name());
  for (fs::directory_iterator entry(target_, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string file = entry->path().filename();
    if (!is_hls_file_name(file) || entry->is_directory(error)) {
      fail(ErrorCode::io, "the folder {} holds {}, which replacing it would remove; move that first", name(),
           file);
    }
  }
  if (error) fail(ErrorCode::io, "cannot read the folder {}: {}", name(), error.message());
  return true;
}

void HlsFolder::swap_with_earlier() const {
  if (renameat2(AT_FDCWD, draft_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0) return;
  // Network file systems cannot do it in one step.
  const fs::path aside = target_.parent_path() / temporary_name();
  rename_folder(target_, aside);
  try {
    rename_folder(draft_, target_);
  } catch (const Error&) {
    rename_folder(aside, target_);
    throw;
  }
  rename_folder(aside, draft_);
}

void HlsFolder::publish(const std::function<void()>& publish_master) {
  const bool replaces = check_earlier();
  replaces ? swap_with_earlier() : rename_folder(draft_, target_);
  try {
    publish_master();
  } catch (...) {
    replaces ? swap_with_earlier() : rename_folder(target_, draft_);
    throw;
  }
  is_published_ = true;
}

void HlsFolder::publish_now() {
  publish([] {});
  std::error_code ignored;
  fs::remove_all(draft_, ignored);
}

}  // namespace cuvio::detail
