#include "reading.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <limits>

#include "console.hpp"
#include "cuvio/error.hpp"
#include "values.hpp"

namespace cuvio::cli {
namespace {

Context start(std::optional<int> device, Backend backend) {
  if (device) return *device < 0 ? Context::cpu() : Context::primary(*device);
  return backend == Backend::hardware ? Context::primary() : Context::automatic();
}

}  // namespace

int parse_device(const std::string& text) {
  std::string name = lower_case(text);
  if (name == "cpu") return -1;
  if (name == "cuda" || name == "gpu") return 0;
  if (name.starts_with("cuda:")) name.erase(0, 5);
  if (name.empty() || name.find_first_not_of("0123456789") != std::string::npos)
    reject(text, "a GPU's number or cpu");
  return static_cast<int>(parse_integer(name, 0, 1023));
}

void ReadingFlags::add_to(Command& command) {
  command.heading("Reading");
  command.option("--device", "N|cpu", "The GPU to use; by default the first, or the CPU if there is none",
                 [this](const std::string& text) { device = parse_device(text); });
  command.option(
      "--engines", "N", "The most decoders to run side by side; by default enough for every NVDEC engine",
      [this](const std::string& text) { reader.engines = static_cast<int>(parse_integer(text, 1, 64)); });
  command.option("--track", "N", "The video track, as `cuvio info FILE` numbers it",
                 [this](const std::string& text) {
                   reader.track = static_cast<int>(parse_integer(text, 0, std::numeric_limits<int>::max()));
                 });
  command.flag("--no-fallback", "Fail where the GPU cannot do the job, instead of using the CPU",
               [this] { reader.backend = Backend::hardware; });
  command.flag("-q,--quiet", "Print errors only", [] { set_verbosity(Verbosity::quiet); });
  command.flag("-v,--verbose", "Print FFmpeg's warnings and other details too",
               [] { set_verbosity(Verbosity::verbose); });
}

ContextStart::ContextStart(const ReadingFlags& flags, int work_queues) {
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", std::to_string(work_queues).c_str(), 0);
  context_ = std::async(std::launch::async, start, flags.device, flags.reader.backend);
  // The library would load this after the context has started. If it is missing, the library says so.
  if (flags.device != -1) nvdec_loaded_ = std::async(std::launch::async, dlopen, "libnvcuvid.so.1", RTLD_NOW);
}

Context ContextStart::get() {
  // Kept to the end: the process's exit frees everything at once, faster than the driver's calls would.
  static const Context* const context = new Context(context_.get());
  if (!context->fallback_reason().empty()) print_notice("working on the CPU: " + context->fallback_reason());
  return *context;
}

}  // namespace cuvio::cli
