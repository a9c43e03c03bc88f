#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace cuvio::cli {

enum ExitStatus { done = 0, failed = 1, wrong_usage = 2, interrupted = 130 };

/// One of the program's commands, to which arguments are added. It keeps CLI11, which is slow to compile,
/// in one file. What the handlers refer to must live as long as the function given to on_run().
class Command {
 public:
  /// Throws cuvio::Error for a value that it does not understand.
  using ValueHandler = std::function<void(const std::string& value)>;

  Command(CLI::App& app, std::function<ExitStatus()>& chosen) : app_(&app), chosen_(&chosen) {}

  Command add_command(const std::string& name, const std::string& help);

  void argument(const std::string& name, const std::string& help, std::string& value, bool required = true);
  void arguments(const std::string& name, const std::string& help, std::vector<std::string>& values);

  /// `names` is like "-o,--output". The handler is called for each time that the option is given.
  void option(const std::string& names, const std::string& value_name, const std::string& help,
              ValueHandler handle);
  void flag(const std::string& names, const std::string& help, std::function<void()> handle);

  /// Lists the options that are added from now on under this heading.
  void heading(std::string title) { heading_ = std::move(title); }

  void on_run(std::function<ExitStatus()> run);

 private:
  CLI::App* app_;
  std::function<ExitStatus()>* chosen_;
  std::string heading_ = "Options";
};

/// Parses the command line, for the commands that `add_commands` adds, and runs the chosen one.
ExitStatus run_program(int argc, char** argv, const std::function<void(Command& program)>& add_commands);

void add_info(Command& program);
void add_decode(Command& program);
void add_thumbnails(Command& program);
void add_transcode(Command& program);
void add_batch(Command& program);
void add_selftest(Command& program);

}  // namespace cuvio::cli
