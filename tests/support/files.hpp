#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cuvio::test {

/// The path of a clip in media/, or in CUVIO_MEDIA where the tests run away from their sources.
std::string media(const std::string& name);

/// A video of the folder that CUVIO_CORPUS names, as its SOURCES.tsv lists it.
struct CorpusFile {
  std::string name;
  std::string path;
  std::string codec;
  std::string pixel_format;
  int width = 0;
  int height = 0;
  int frames = 0;
};

/// Empty without CUVIO_CORPUS.
const std::vector<CorpusFile>& corpus();

/// Nothing without CUVIO_CORPUS, or if the corpus lacks the file.
std::optional<std::string> corpus_path(const std::string& name);

/// A folder that is removed with all in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& contents);

std::vector<std::string> split(const std::string& text, char separator);

}  // namespace cuvio::test
