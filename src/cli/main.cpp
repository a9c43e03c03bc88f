#include <exception>

#include "command.hpp"
#include "console.hpp"
#include "interrupt.hpp"

int main(int argc, char** argv) {
  using namespace cuvio::cli;
  try {
    watch_for_interrupts();
    print_library_log();
    const ExitStatus status = run_program(argc, argv, [](Command& program) {
      add_info(program);
      add_decode(program);
      add_transcode(program);
    });
    finish_output();
    return status;
  } catch (...) {
    return report_failure(std::current_exception());
  }
}
