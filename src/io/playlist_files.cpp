#include "io/playlist_files.hpp"

#include <fstream>
#include <set>
#include <string_view>

#include "base/url.hpp"
#include "ffmpeg/av.hpp"

extern "C" {
#include <libavutil/avstring.h>
}

namespace cuvio::detail {
namespace {

namespace fs = std::filesystem;

/// What stands between `opening` and the next `closing`; empty if there is no such thing.
std::string enclosed(const std::string& line, std::string_view opening, char closing) {
  const std::size_t found = line.find(opening);
  if (found == std::string::npos) return "";
  const std::size_t start = found + opening.size();
  return line.substr(start, line.find(closing, start) - start);
}

// These three return the file that a line names, or nothing.

std::string hls_entry(const std::string& line) {
  return line.starts_with('#') ? enclosed(line, "URI=\"", '"') : line;
}

std::string dash_entry(const std::string& line) { return enclosed(line, "<BaseURL>", '<'); }

std::string concat_entry(const std::string& line) {
  const char* rest = line.c_str();
  const auto next_word = [&] {
    const std::unique_ptr<char, decltype(&av_free)> word(allocated(av_get_token(&rest, " \t")), av_free);
    return std::string(word.get());
  };
  return next_word() == "file" ? next_word() : "";
}

void add_entries(const fs::path& playlist, std::vector<std::string>& files) {
  std::ifstream text(playlist, std::ios::binary);
  std::string head(256, '\0');
  text.read(head.data(), std::ssize(head));
  const auto entry_of = head.starts_with("#EXTM3U")                                       ? hls_entry
                        : head.starts_with("ffconcat")                                    ? concat_entry
                        : head.starts_with('<') && head.find("<MPD") != std::string::npos ? dash_entry
                                                                                          : nullptr;
  if (entry_of == nullptr) return;
  text.clear();
  text.seekg(0);
  for (std::string line; std::getline(text, line);) {
    if (line.ends_with('\r')) line.pop_back();
    const std::string entry = entry_of(line);
    if (!entry.empty()) files.push_back(unescaped_file(playlist.parent_path() / entry));
  }
}

}  // namespace

fs::path unescaped_file(const fs::path& named) {
  std::error_code ignored;
  if (fs::exists(named, ignored)) return named;
  fs::path file;
  for (const fs::path& part : named)
    file /= fs::exists(file / part, ignored) ? part.string() : unescaped(part.string(), "/");
  return file;
}

std::vector<std::string> with_listed_files(std::vector<std::string> files) {
  std::set<fs::path> seen;
  for (std::size_t next = 0; next < files.size(); ++next) {
    const fs::path file = files[next];
    std::error_code error;
    if (fs::is_regular_file(file, error) && seen.insert(fs::canonical(file, error)).second)
      add_entries(file, files);
  }
  return files;
}

}  // namespace cuvio::detail
