#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "base/descriptor.hpp"
#include "io/removed_at_exit.hpp"

namespace cuvio::detail {

/// The folder of an HLS output's segments and media playlists. It is filled under a temporary name, and
/// removed unless it is published.
class HlsFolder {
 public:
  /// An earlier folder is replaced only with `overwrite`, and only if all that it holds is an HLS output's.
  HlsFolder(const std::string& master_playlist, bool overwrite);
  ~HlsFolder();
  HlsFolder(const HlsFolder&) = delete;
  HlsFolder& operator=(const HlsFolder&) = delete;

  /// "videos/out.hls" for "videos/out.m3u8".
  static std::filesystem::path beside(const std::string& master_playlist);

  /// Its final name, without a path.
  std::string name() const { return target_.filename(); }

  /// Where to write a file of that name, before or after publish().
  std::string draft_of(const std::string& file) const { return (is_published_ ? target_ : draft_) / file; }

  /// Gives it its name and then calls `publish_master`. If that throws, the earlier folder is put back.
  void publish(const std::function<void()>& publish_master);

  /// Gives it its name while it is empty, and removes the earlier one.
  void publish_now();

 private:
  bool check_earlier() const;
  void swap_with_earlier() const;

  std::filesystem::path target_;
  std::filesystem::path draft_;
  RemovedAtExit removed_at_exit_{draft_};
  Descriptor held_open_;  // See temporary_name().
  bool overwrite_;
  bool is_published_ = false;
};

}  // namespace cuvio::detail
