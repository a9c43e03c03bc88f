// The values of all the program's options. This file stands in for command.cpp, and so gets their handlers.

#include <utility>

#include "cli/command.hpp"
#include "cuvio/error.hpp"
#include "fuzzing.hpp"

class CLI::App {
 public:
  std::vector<cuvio::cli::Command::ValueHandler> handlers;
  std::vector<std::function<cuvio::cli::ExitStatus()>> owners;  // Of what the handlers write to.
};

namespace cuvio::cli {

Command Command::add_command(const std::string&, const std::string&) { return {*app_, *chosen_}; }
void Command::argument(const std::string&, const std::string&, std::string&, bool) {}
void Command::arguments(const std::string&, const std::string&, std::vector<std::string>&) {}
void Command::flag(const std::string&, const std::string&, std::function<void()>) {}  // NOLINT(performance-*)
void Command::on_run(std::function<ExitStatus()> run) { app_->owners.push_back(std::move(run)); }

void Command::option(const std::string&, const std::string&, const std::string&, ValueHandler handle) {
  app_->handlers.push_back(std::move(handle));
}

/// The first byte picks an option, and the rest is its value.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  CLI::App app;
  std::function<ExitStatus()> chosen;
  Command program(app, chosen);
  add_decode(program);
  add_thumbnails(program);
  add_transcode(program);
  add_batch(program);
  fuzz::require(app.handlers.size() <= 256, "a byte can pick every option");
  try {
    app.handlers[data[0] % app.handlers.size()](std::string(data + 1, data + size));
  } catch (const Error& error) {
    fuzz::require(error.code() == ErrorCode::invalid_argument, "a bad value is a usage error");
  }
  return 0;
}

}  // namespace cuvio::cli
