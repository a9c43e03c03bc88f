#include "support/files.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace cuvio::test {
namespace {

std::vector<CorpusFile> read_corpus() {
  const char* const folder = std::getenv("CUVIO_CORPUS");
  if (folder == nullptr || *folder == '\0') return {};
  std::vector<CorpusFile> files;
  const std::vector<std::string> lines = split(read_file(std::string(folder) + "/SOURCES.tsv"), '\n');
  for (std::size_t line = 1; line < lines.size(); ++line) {
    const std::vector<std::string> cells = split(lines[line], '\t');
    const std::vector<std::string> size = split(cells.at(6), 'x');
    files.push_back({cells[0], std::string(folder) + "/" + cells[0], cells[4], cells[5],
                     std::stoi(size.at(0)), std::stoi(size.at(1)), std::stoi(cells.at(7))});
  }
  return files;
}

}  // namespace

std::string media(const std::string& name) {
  const char* const folder = std::getenv("CUVIO_MEDIA");
  return std::string(folder != nullptr ? folder : CUVIO_MEDIA_DIR) + "/" + name;
}

const std::vector<CorpusFile>& corpus() {
  static const std::vector<CorpusFile> files = read_corpus();
  return files;
}

std::optional<std::string> corpus_path(const std::string& name) {
  for (const CorpusFile& file : corpus()) {
    if (file.name == name) return file.path;
  }
  return std::nullopt;
}

ScratchFolder::ScratchFolder() : path_((std::filesystem::temp_directory_path() / "cuvio-XXXXXX").string()) {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

void write_file(const std::string& path, const std::string& contents) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << contents).flush()) throw std::runtime_error("cannot write " + path);
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

}  // namespace cuvio::test
