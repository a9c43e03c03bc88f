#include <cstdio>
#include <cstdlib>
#include <exception>

#include "command.hpp"
#include "console.hpp"
#include "interrupt.hpp"
#include "process.hpp"

int main(int argc, char** argv) {
  using namespace cuvio::cli;
  try {
    occupy_closed_streams();
    explain_crashes_at_memory_limit();
    watch_for_interrupts();
    print_library_log();
    const ExitStatus status = run_program(argc, argv, [](Command& program) {
      add_info(program);
      add_decode(program);
      add_thumbnails(program);
      add_transcode(program);
      add_batch(program);
      add_selftest(program);
    });
    finish_output();
    // All files are closed. The driver's exit handlers would only free what the system frees anyway.
    std::_Exit(status);
  } catch (...) {
    const ExitStatus status = report_failure(std::current_exception());
    std::fflush(stdout);
    std::_Exit(status);
  }
}
