#include "checks/ffmpeg_on_doubles.hpp"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/files.hpp"

namespace cuvio::doubles {
namespace {

void add_report(const std::string& path, FfmpegRun& run) {
  std::ifstream report(path);
  for (std::string line; std::getline(report, line);) {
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

bool FfmpegRun::unsuited() const {
  const auto says = [&](const char* words) { return outcome.err.find(words) != std::string::npos; };
  const bool newer = says("does not support the required nvenc API version");
  const bool older =
      calls.contains("NvEncodeAPICreateInstance") && !calls.contains("nvEncOpenEncodeSessionEx");
  return says("Unknown encoder") || says("Unknown decoder") || newer || older;
}

FfmpegRun ffmpeg_on_doubles(const test::Arguments& arguments) {
  const test::ScratchFolder folder;
  const std::string doubles = test::built_program("../doubles/");
  test::Arguments environment{
      "LD_LIBRARY_PATH=" + doubles + "cuda:" + doubles + "nvcuvid:" + doubles + "nvenc",
      "CUDA_DOUBLE_GUEST_RULES=0", "NVENC_DOUBLE_DUMP=" + folder / "dump"};
  if (const char* path = std::getenv("LD_LIBRARY_PATH")) environment[0].append(":").append(path);
  const Lines reports{"CUDA_DOUBLE_REPORT", "NVCUVID_DOUBLE_REPORT", "NVENC_DOUBLE_REPORT"};
  for (const std::string& name : reports) environment.push_back(name + '=' + folder / name);
  test::Arguments command{"ffmpeg", "-nostdin", "-y", "-v", "error"};
  command.insert(command.end(), arguments.begin(), arguments.end());

  FfmpegRun run{.outcome = test::run(command, environment)};
  for (const std::string& name : reports) add_report(folder / name, run);
  run.fields = nvenc::read_dump(folder / "dump");
  return run;
}

}  // namespace cuvio::doubles
