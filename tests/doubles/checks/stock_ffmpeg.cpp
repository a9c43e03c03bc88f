#include "checks/stock_ffmpeg.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace cuvio::doubles {
namespace {

std::string take_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  std::filesystem::remove(path);
  return text.str();
}

void add_report(const std::string& report, FfmpegRun& run) {
  std::istringstream lines(report);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string kind;
    std::string name;
    words >> kind >> name;
    if (kind == "calls") {
      words >> run.calls[name];
    } else {
      run.complaints.push_back(line);
    }
  }
}

}  // namespace

StockFfmpeg::StockFfmpeg() {
  std::string name = std::filesystem::temp_directory_path() / "cuvio-doubles-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  folder_ = name;
}

StockFfmpeg::~StockFfmpeg() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

bool StockFfmpeg::installed() { return std::filesystem::exists(FFMPEG_PROGRAM); }

bool StockFfmpeg::lacks_this_nvenc(const FfmpegRun& run) {
  const auto says = [&](const char* words) { return run.errors.find(words) != std::string::npos; };
  const bool newer = says("does not support the required nvenc API version");
  const bool older =
      run.calls.contains("NvEncodeAPICreateInstance") && !run.calls.contains("nvEncOpenEncodeSessionEx");
  return says("Unknown encoder") || newer || older;
}

FfmpegRun StockFfmpeg::run(const std::string& arguments) const {
  const std::string command =
      "cd '" + folder_.string() +
      "' && LD_LIBRARY_PATH='" DOUBLES_DIRECTORY "/cuda:" DOUBLES_DIRECTORY "/nvcuvid:" DOUBLES_DIRECTORY
      "/nvenc' CUDA_DOUBLE_GUEST_RULES=0 CUDA_DOUBLE_REPORT=cuda.txt NVCUVID_DOUBLE_REPORT=nvcuvid.txt "
      "NVENC_DOUBLE_REPORT=nvenc.txt NVENC_DOUBLE_DUMP=dump.txt timeout -s KILL 60 '" FFMPEG_PROGRAM
      "' -nostdin -y -v error " +
      arguments + " >output.txt 2>errors.txt";
  FfmpegRun run{.succeeded = std::system(command.c_str()) == 0, .nvenc_dump = folder_ / "dump.txt"};
  run.output = take_file(folder_ / "output.txt");
  run.errors = take_file(folder_ / "errors.txt");
  for (const char* report : {"cuda.txt", "nvcuvid.txt", "nvenc.txt"})
    add_report(take_file(folder_ / report), run);
  return run;
}

}  // namespace cuvio::doubles
