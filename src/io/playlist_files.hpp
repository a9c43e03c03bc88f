#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cuvio::detail {

/// The file that a playlist's entry means. Entries are URLs, so a name that is not there is tried unescaped.
std::filesystem::path unescaped_file(const std::filesystem::path& named);

/// The files, and those that the HLS playlists, DASH manifests and concat lists among them name at any depth.
std::vector<std::string> with_listed_files(std::vector<std::string> files);

}  // namespace cuvio::detail
