#include "reading.hpp"

#include <dlfcn.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <limits>

#include "console.hpp"
#include "cuvio/error.hpp"
#include "interrupt.hpp"
#include "values.hpp"

namespace cuvio::cli {
namespace {

Context start(std::optional<int> device, Backend backend) {
  if (device) return *device < 0 ? Context::cpu() : Context::primary(*device);
  return backend == Backend::hardware ? Context::primary() : Context::automatic();
}

RtspTransport parse_transport(const std::string& text) {
  const std::string word = lower_case(text);
  if (word == "auto") return RtspTransport::automatic;
  if (word == "tcp") return RtspTransport::tcp;
  if (word == "udp") return RtspTransport::udp;
  reject(text, "auto, tcp or udp");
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

void NetworkFlags::add_to(Command& command) {
  command.heading("Network");
  command.option("--timeout", "TIME",
                 "Give up on a URL that is silent for so long; 10s by default, 0 for never",
                 [this](const std::string& text) { url.timeout_seconds = parse_seconds(text); });
  command.option("--reconnect", "TIME|forever", "Try for so long to get a live input back that is lost",
                 [this](const std::string& text) {
                   url.reconnect_seconds = lower_case(text) == "forever" ? INFINITY : parse_seconds(text);
                 });
  command.option("--rtsp-transport", "auto|tcp|udp", "By default TCP, or UDP if the server has nothing else",
                 [this](const std::string& text) { url.rtsp_transport = parse_transport(text); });
  command.option("--ca-file", "FILE", "Trust the certificates in this PEM file, instead of the system's",
                 [this](const std::string& text) { url.ca_file = text; });
  command.flag("--insecure", "Do not verify the server's certificate",
               [this] { url.verify_certificate = false; });
}

Input NetworkFlags::input(const std::string& text) const {
  if (!looks_like_url(text)) return text;
  try {
    return Input::from_url(text, url);
  } catch (const Error&) {
    std::error_code ignored;
    if (std::filesystem::exists(text, ignored)) return text;
    throw;
  }
}

Demuxer ReadingFlags::open(const std::string& text) const {
  return Demuxer(network.input(text), {.low_latency = reader.low_latency, .stop = interrupt_token()});
}

void ReadingFlags::add_to(Command& command) {
  network.add_to(command);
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
  command.flag("--low-latency", "Pass each frame on as soon as it has come in, at some cost in speed",
               [this] { reader.low_latency = true; });
  command.flag("--no-fallback", "Fail where the GPU cannot do the job, instead of using the CPU",
               [this] { reader.backend = Backend::hardware; });
  command.flag("--strict", "Fail at the first damage in the input, instead of reading what is left",
               [this] { reader.strict = true; });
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
